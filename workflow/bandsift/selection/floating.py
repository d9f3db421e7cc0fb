"""Exactly k bands, and the best subset of every smaller size, from one floating search."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state

from bandsift.selection.base import Labelled, SupervisedSelector
from bandsift.selection.floating_neighbours import SoftNeighbours
from bandsift.selection.floating_search import FloatingSearch
from bandsift.selection.knn_accuracy import KnnAccuracy
from bandsift.validation import Seed, cap_samples

CRITERIA = {"knn": SoftNeighbours, "svm": SoftNeighbours}
COPY_CORRELATION = 1 - 1e-10


class FloatingSelector(SupervisedSelector):
    """Pick `n_bands` bands."""

    def __init__(
        self,
        n_bands: int = 20,
        *,
        classifier: str = "knn",
        max_samples: int | None = 4000,
        random_state: Seed = None,
    ) -> None:
        self.n_bands = n_bands
        self.classifier = classifier
        self.max_samples = max_samples
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        data = self._check_training_data(X, y, groups)
        random = check_random_state(self.random_state)
        spectra = StandardScaler().fit_transform(data.spectra)
        n_bands = min(self.n_bands, spectra.shape[1])
        distinct = _distinct_bands(spectra)
        used = cap_samples(data.classes, data.groups, self.max_samples, random)
        # Shuffled, so that tied distances favour no class of a sorted table.
        rows = random.permutation(used)
        criterion = CRITERIA[self.classifier](
            Labelled(spectra[np.ix_(rows, distinct)], data.classes[rows], data.groups[rows])
        )
        search = FloatingSearch(criterion)
        self.subsets_ = np.zeros((n_bands, spectra.shape[1]), dtype=bool)
        found = search.run(min(n_bands, len(distinct)))
        for mask, subset in zip(self.subsets_, found, strict=False):
            mask[distinct[list(subset)]] = True
        for size in range(len(found), n_bands):
            self.subsets_[size:, distinct] = True
            self.subsets_[size:, self.subsets_[size].argmin()] = True
        self.support_ = self.subsets_[-1].copy()
        accuracy = KnnAccuracy(spectra[used], data.classes[used], data.groups[used])
        self.accuracies_ = accuracy(self.subsets_)
        self.n_evaluations_ = len(search.losses)
        self.n_samples_used_ = len(used)
        return self


def _distinct_bands(spectra: NDArray[np.float64], step: int = 256) -> NDArray[np.intp]:
    """The standardised bands that vary, and are no multiple of an earlier band."""
    distinct = []
    for start in range(0, spectra.shape[1], step):
        products = spectra[:, start : start + step].T @ spectra[:, : start + step]
        same = np.abs(products) > COPY_CORRELATION * len(spectra)
        bands = start + np.arange(len(same))
        distinct.append(bands[same.any(axis=1) & (same.argmax(axis=1) == bands)])
    return np.concatenate(distinct)
