"""The figure of a sensor's channels."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bandsift.report.figures.keys import Key
from bandsift.report.figures.style import INK, band_axis, name_rows, spectra_over_rows


def draw_channels(
    samples: xr.Dataset, key: Key, sheet: xr.Dataset, fits: Sequence[NDArray], in_own_unit: NDArray
) -> Figure:
    """Spectra with the channels shaded; below, a row for each channel and one for each fold.

    `fits` has the centres and widths of each fold. `in_own_unit` is the axis that they refer to.
    """
    centres, widths = sheet.centre.values, sheet.width.values
    own = np.arange(len(centres))
    figure, spectra, rows = spectra_over_rows(0.145 * (len(own) + len(fits)) + 0.2)
    key.plot_spectra(spectra, samples)
    positions = band_axis(samples)[0]

    def place(values: NDArray) -> NDArray:
        return np.interp(values, in_own_unit, positions)

    def draw_bars(heights: NDArray, centres: NDArray, widths: NDArray, colour: str) -> None:
        ends = place(centres - widths / 2), place(centres + widths / 2)
        rows.hlines(heights, *ends, color=colour, linewidth=6, alpha=0.45)
        rows.plot(place(centres), heights, "|", color=colour, markersize=7)

    for low, high in zip(place(centres - widths / 2), place(centres + widths / 2), strict=True):
        spectra.axvspan(low, high, facecolor=INK, edgecolor=INK, alpha=0.1, linewidth=0.6)
    ranges = place(sheet.lowest_centre.values), place(sheet.highest_centre.values)
    rows.hlines(own, *ranges, color=INK, linewidth=0.8)
    draw_bars(own, centres, widths, INK)
    for row, fit in enumerate(fits, len(own)):
        draw_bars(np.full(fit.shape[1], row), fit[0], fit[1], "0.5")
    rows.axhline(len(own) - 0.5, color="0.85", linewidth=0.6)
    names = [*(f"Channel {n + 1}" for n in own), *(f"Fit {n + 1}" for n in range(len(fits)))]
    name_rows(spectra, rows, names)
    key.explain(figure, [spectra])
    return figure
