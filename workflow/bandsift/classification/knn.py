"""k nearest neighbours."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.neighbors import KNeighborsClassifier

from bandsift.classification.standardised import StandardisedClassifier
from bandsift.errors import InputError


class KNN(StandardisedClassifier):
    """A vote among the `neighbors` nearest training spectra, on standardised bands.

    Confidence is the winner's share of the votes.
    """

    def __init__(self, neighbors: int = 5) -> None:
        self.neighbors = neighbors

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        spectra, self.point_classes_ = self._check_training_data(X, y)
        if not 1 <= self.neighbors <= len(spectra):
            raise InputError(
                f"neighbors is {self.neighbors}, but must be from 1 to the {len(spectra)} "
                "training samples."
            )
        self.points_ = self._learn_scale(spectra)
        return self

    def _classify(self, spectra: NDArray[np.float64], **context: Any) -> tuple[NDArray, NDArray]:
        model = KNeighborsClassifier(self.neighbors).fit(self.points_, self.point_classes_)
        shares = model.predict_proba(self._standardise(spectra))
        return shares.argmax(axis=1), shares.max(axis=1)
