"""The first half of both scatter corrections."""

import numpy as np

from bandsift.preprocessing.base import Spectra

# A spread below this share of the mean is rounding error, not signal.
FLAT = 1e-12


def centre_spectra(spectra: Spectra) -> tuple[Spectra, Spectra]:
    """Each spectrum less its mean, and a column of their sds. Both are exactly 0 if it is flat."""
    level = spectra.mean(axis=1, keepdims=True)
    centred = spectra - level
    spread = np.sqrt(np.square(centred).mean(axis=1, keepdims=True))
    flat = (spread <= FLAT * np.abs(level))[:, 0]
    centred[flat] = spread[flat] = 0
    return centred, spread
