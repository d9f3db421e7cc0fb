"""Constant bands, which no selector should choose."""

import numpy as np
from numpy.typing import NDArray

from bandsift.errors import InputError

ROUNDING = 1e-12


def varying_bands(spectra: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The mask of bands that differ between samples by more than rounding."""
    # Preprocessing can leave rounding noise where zero is meant, so other bands set a scale too.
    sizes = np.abs(spectra).max(axis=0)
    varies = np.ptp(spectra, axis=0) > ROUNDING * np.maximum(sizes, np.median(sizes))
    if not varies.any():
        raise InputError("All training spectra are the same, so no band can be chosen.")
    return varies
