"""Compression to the Haar approximation."""

from typing import Annotated

import numpy as np
import pywt
from numpy.typing import ArrayLike
from pydantic import Field

from bandsift.methods.declaration import EVERY_TASK, Method
from bandsift.preprocessing.axis import Axis
from bandsift.preprocessing.base import Mask, Spectra, Step


class Haar(Step):
    """Replace each pair of adjacent bands by (a + b) / √2, `levels` times over.

    Pairs stop at gaps; an odd band at a range's end is paired with itself. An output's wavelength
    is the matching mean of those that it covers, and its source is the first of them.

    Parameters
    ----------
    levels : int in [1, 16]
    wavelengths : array of shape (bands,), optional
    """

    declaration = Method("haar", "Haar compression", EVERY_TASK)

    def __init__(
        self, levels: Annotated[int, Field(ge=1, le=16)] = 1, wavelengths: ArrayLike | None = None
    ) -> None:
        self.levels = levels
        self.wavelengths = wavelengths

    def _fit(self, spectra: Spectra, axis: Axis) -> Axis:
        self.sources_ = np.concatenate(
            [np.arange(bands.start, bands.stop, 2**self.levels) for bands in axis.ranges()]
        )
        centres = self._transform(axis.positions[None], axis)[0] / 2 ** (self.levels / 2)
        # Without the last digits' noise, a centre can be named in a later range of nm.
        return Axis(centres.round(8), axis.gaps_before[self.sources_], axis.in_nm)

    def _transform(self, spectra: Spectra, axis: Axis) -> Spectra:
        parts = [spectra[:, bands] for bands in axis.ranges()]
        for _ in range(self.levels):
            parts = [pywt.dwt(part, "haar", mode="symmetric")[0] for part in parts]
        return np.hstack(parts)

    def _needed_bands(self, outputs: Mask, axis: Axis) -> Mask:
        return np.repeat(outputs, np.diff(self.sources_, append=len(axis.positions)))
