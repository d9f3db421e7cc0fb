"""Four ways in which an instrument drifts, applied to raw spectra.

Each function takes spectra `(..., bands)`, their ascending wavelengths and an amount.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


def apply_gain(spectra: NDArray, wavelengths: NDArray, amount: float) -> NDArray:
    """Every value times 1 + `amount`."""
    return spectra * (1 + amount)


def add_offset(spectra: NDArray, wavelengths: NDArray, amount: float) -> NDArray:
    """Every value plus `amount`."""
    return spectra + amount


def shift_wavelengths(spectra: NDArray, wavelengths: NDArray, amount: float) -> NDArray:
    """Every peak moved up the axis by `amount`. The band at the end keeps its value.

    It interpolates between neighbours, so shift whole spectra before taking bands or channels.
    """
    last = len(wavelengths) - 1
    places = np.interp(np.asarray(wavelengths) - amount, wavelengths, np.arange(last + 1.0))
    below = places.astype(np.intp)
    lower, upper = spectra[..., below], spectra[..., np.minimum(below + 1, last)]
    return lower + (places - below) * (upper - lower.astype(np.float64))


def add_noise(spectra: NDArray, wavelengths: NDArray, amount: float, seed: int = 0) -> NDArray:
    """Independent Gaussian noise in every value, with `amount` as its standard deviation."""
    return spectra + amount * np.random.default_rng(seed).standard_normal(spectra.shape)


class Disturbance(NamedTuple):
    """One of the functions above, with amounts that mean the same in any unit of the spectra.

    `of_level` says that an amount is a share of the spectra's level. `unit` is % or nm.
    """

    title: str
    function: Callable[[NDArray, NDArray, float], NDArray]
    unit: str
    of_level: bool

    def apply(self, spectra: NDArray, wavelengths: NDArray, amount: float, level: float) -> NDArray:
        """`amount` is in `unit`, and `level` is from `level_of`."""
        scale = (0.01 if self.unit == "%" else 1) * (level if self.of_level else 1)
        return self.function(spectra, wavelengths, amount * scale)


DISTURBANCES = {
    "gain": Disturbance("Gain", apply_gain, "%", of_level=False),
    "offset": Disturbance("Offset", add_offset, "%", of_level=True),
    "shift": Disturbance("Wavelength shift", shift_wavelengths, "nm", of_level=False),
    "noise": Disturbance("Noise", add_noise, "%", of_level=True),
}


def level_of(spectra: NDArray) -> float:
    """The mean magnitude of the values."""
    return float(np.abs(spectra, dtype=np.float64).mean())
