"""Leave-one-group-out k-NN accuracy of many band subsets."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

from bandsift.validation import encode_classes, encode_groups


class KnnAccuracy:
    """Exact leave-one-group-out k-NN accuracy on `X` as given, for masks `(m, bands)`."""

    def __init__(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, k: int = 5
    ) -> None:
        self._spectra = np.array(X, dtype=np.float64)
        self._classes = encode_classes(y)[1]
        self._groups = encode_groups(groups, len(self._spectra))
        self._k = k

    def __call__(self, masks: ArrayLike, minimum: ArrayLike | None = None) -> NDArray[np.float64]:
        return np.array([self._score(mask) for mask in np.asarray(masks)])

    def _score(self, mask: NDArray[np.bool_]) -> float:
        spectra = self._spectra[:, mask]
        right = 0
        for spectrum, own, group in zip(spectra, self._classes, self._groups, strict=True):
            others = np.flatnonzero(self._groups != group)
            distances = cdist([spectrum], spectra, "sqeuclidean")[0, others]
            nearest = others[np.argsort(distances, kind="stable")[: self._k]]
            right += np.bincount(self._classes[nearest]).argmax() == own
        return right / len(spectra)
