"""Recognising the same band in two files."""

import numpy as np
from numpy.typing import NDArray

# Headers round their centres, and a sensor's calibration drifts a little between flights.
SHARE_OF_SPACING = 0.1
LEAST_TOLERANCE_NM = 0.051
MOST_TOLERANCE_NM = 1.0


def match_wavelengths(wanted: NDArray, offered: NDArray) -> NDArray[np.intp]:
    """For each wanted wavelength, the index of the offered one that is the same; −1 if none is."""
    if np.array_equal(wanted, offered):
        return np.arange(len(offered))
    spacing = np.median(np.diff(offered)) if len(offered) > 1 else np.inf
    tolerance = np.clip(SHARE_OF_SPACING * spacing, LEAST_TOLERANCE_NM, MOST_TOLERANCE_NM)
    above = np.searchsorted(offered, wanted).clip(max=len(offered) - 1)
    below = (above - 1).clip(min=0)
    nearest = np.where(wanted - offered[below] <= abs(offered[above] - wanted), below, above)
    return np.where(abs(offered[nearest] - wanted) <= tolerance, nearest, -1)
