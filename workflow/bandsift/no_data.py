"""Telling spectra from holes in the data."""

import numpy as np


def has_data(spectra: np.ndarray) -> np.ndarray:
    """Which spectra `(..., band)` hold any measurement."""
    highest, lowest = np.fmax.reduce(spectra, axis=-1), np.fmin.reduce(spectra, axis=-1)
    # Undeclared fill is one value in every band: zero, or a negative one such as -9999.
    is_fill = (highest == lowest) & ((highest == 0) | ((highest < 0) & (spectra.shape[-1] > 2)))
    return ~is_fill & ~np.isnan(highest)


def is_complete(spectra: np.ndarray) -> np.ndarray:
    """Which spectra `(..., band)` have a measurement in every band."""
    return has_data(spectra) & np.isfinite(spectra).all(axis=-1)


def find_usable(spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the bands and the samples to keep. One dead band must not cost every sample."""
    measured = has_data(spectra)
    finite = np.isfinite(spectra)
    finite &= measured[:, None]
    bands = (2 * finite.sum(axis=0) >= measured.sum()) & np.any(spectra, axis=0, where=finite)
    return bands, measured & finite.all(axis=1, where=bands) & bands.any()
