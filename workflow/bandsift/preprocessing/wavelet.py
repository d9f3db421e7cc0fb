"""Wavelet denoising with the universal threshold (Donoho & Johnstone 1994)."""

from typing import Annotated

import numpy as np
import pywt
from numpy.typing import ArrayLike

from bandsift.methods.declaration import EVERY_TASK, Method
from bandsift.methods.settings import Count, one_of
from bandsift.preprocessing.axis import Axis
from bandsift.preprocessing.base import Mask, Spectra, Step

# Noise levels are read from the finest details, which holds only for orthogonal wavelets.
WAVELETS = [name for family in ("haar", "db", "sym", "coif") for name in pywt.wavelist(family)]
# Deeper details are mostly absorption features, which shrinking would flatten.
DEFAULT_LEVEL = 3
MEDIAN_OF_ABSOLUTE_NORMAL = 0.6744897501960817


class WaveletDenoise(Step):
    """Shrink the details of each range of n bands towards 0 by σ √(2 ln n).

    σ is estimated for each spectrum and range, from the median of the finest details.

    Parameters
    ----------
    wavelet : str
        An orthogonal wavelet of PyWavelets: "haar", "dbN", "symN" or "coifN".
    level : int, optional
        Levels of detail, by default 3. A short range gets as many as fit; with none, it is kept.
    wavelengths : array of shape (bands,), optional
    """

    declaration = Method("wavelet", "wavelet denoising", EVERY_TASK)

    def __init__(
        self,
        wavelet: Annotated[str, one_of(WAVELETS, most=8)] = "sym4",
        level: Count | None = None,
        wavelengths: ArrayLike | None = None,
    ) -> None:
        self.wavelet = wavelet
        self.level = level
        self.wavelengths = wavelengths

    def _levels(self, axis: Axis) -> list[tuple[slice, int]]:
        """The ranges that are long enough to denoise, each with its number of levels."""
        return [
            (bands, min(most, self.level or DEFAULT_LEVEL))
            for bands in axis.ranges()
            if (most := pywt.dwt_max_level(bands.stop - bands.start, self.wavelet))
        ]

    def _transform(self, spectra: Spectra, axis: Axis) -> Spectra:
        denoised = spectra.copy()
        for bands, level in self._levels(axis):
            length = bands.stop - bands.start
            coarse, *details = pywt.wavedec(spectra[:, bands], self.wavelet, level=level)
            noise = np.median(np.abs(details[-1]), axis=1, keepdims=True)
            threshold = noise / MEDIAN_OF_ABSOLUTE_NORMAL * np.sqrt(2 * np.log(length))
            # pywt.threshold would give NaN for a flat spectrum, whose details and noise are 0.
            shrunk = [detail - detail.clip(-threshold, threshold) for detail in details]
            denoised[:, bands] = pywt.waverec([coarse, *shrunk], self.wavelet)[:, :length]
        return denoised

    def _needed_bands(self, outputs: Mask, axis: Axis) -> Mask:
        needed = outputs.copy()
        for bands, _ in self._levels(axis):
            needed[bands] = outputs[bands].any()
        return needed
