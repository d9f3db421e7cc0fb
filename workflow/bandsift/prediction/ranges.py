"""Catching data that is nothing like what a model was trained on."""

import numpy as np
from numpy.typing import NDArray

from bandsift.errors import InputError
from bandsift.prediction.model import Description

BRIGHTER, DARKER = 3, 5
# Cloud, water or an empty tray may fill most of a scene. A wrong unit fills all of it.
REFUSED_SHARE = 0.95


def is_far(about: Description, spectra: NDArray) -> NDArray[np.bool_]:
    """Which spectra are far too bright or dark, or miss most bands' range by more than its width."""
    lowest, highest = np.array(about.lowest), np.array(about.highest)
    width = highest - lowest
    beyond = (spectra < lowest - width) | (spectra > highest + width)
    brightness = np.abs(spectra).mean(axis=1)
    darkest, brightest = about.brightness
    return (
        (2 * np.count_nonzero(beyond, axis=1) > len(width))
        | (brightness > BRIGHTER * brightest)
        | (brightness < darkest / DARKER)
    )


def check_range(about: Description, spectra: NDArray, source: object) -> None:
    if len(spectra) and is_far(about, spectra).mean() >= REFUSED_SHARE:
        low, high = np.percentile(spectra, [1, 99])
        raise InputError(
            f"{source} holds values from {low:.4g} to {high:.4g}, but the model was trained on "
            f"{min(about.lowest):.4g} to {max(about.highest):.4g}. Is it radiance, raw counts or "
            "another scale? Calibrate it (--white, --dark) or convert it. If the values are "
            "right, pass --any-range."
        )
