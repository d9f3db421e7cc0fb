"""The control that any selector should beat."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from bandsift.errors import check_count
from bandsift.selection.base import BandSelector


class EvenSelector(BandSelector):
    """The middle band of each of `n_bands` equal stretches of the spectrum; every band if None."""

    def __init__(self, n_bands: int | None = None) -> None:
        self.n_bands = n_bands

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        total = validate_data(self, X).shape[1]
        count = total if self.n_bands is None else self.n_bands
        check_count("n_bands", count, 1)
        if count > total:
            warnings.warn(
                f"n_bands is {count}, but there are only {total}; all are kept.", stacklevel=2
            )
            count = total
        self.support_ = np.zeros(total, dtype=bool)
        self.support_[(2 * np.arange(count) + 1) * total // (2 * count)] = True
        return self
