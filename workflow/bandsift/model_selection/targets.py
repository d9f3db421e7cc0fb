"""Quantities to predict, as every method takes them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bandsift.errors import InputError

USUAL_FOLDS = 5


def check_quantity(values: ArrayLike) -> NDArray[np.float64]:
    """The values as floats, if they are finite numbers that vary."""
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"A quantity to predict must be numbers: {error}.") from None
    if not np.isfinite(numbers).all():
        raise InputError("The quantity to predict holds NaN or infinity. Leave those samples out.")
    if len(numbers) == 1:
        raise InputError("There is only 1 sample to train on.")
    # Averaging replicates of a constant leaves differences in the last digits.
    if np.ptp(numbers) <= 1e-14 * abs(numbers).max():
        raise InputError(
            f"The target is {numbers[0]:g} for all {len(numbers)} training samples, so there is "
            "nothing to learn."
        )
    return numbers


def quantile_bins(values: NDArray, folds: int) -> NDArray[np.intp]:
    """Strata for a quantity: up to ten bins of equal counts, each large enough for every fold."""
    count = int(np.clip(len(values) // folds, 1, 10))
    return np.searchsorted(np.quantile(values, np.arange(1, count) / count), values)


def quantile_strata(values: NDArray[np.float64]) -> NDArray[np.intp]:
    """Bins numbered from 0, none empty, which stand in for classes when dealing inner folds."""
    return np.unique(quantile_bins(values, USUAL_FOLDS), return_inverse=True)[1]
