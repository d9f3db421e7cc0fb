"""What a sensor must measure for a selection, as centres and widths."""

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from bandsift.report.band_lists import WAVENUMBERS, band_positions


def positions_and_widths(samples: xr.Dataset) -> NDArray[np.float64]:
    """Of the data's own bands, in nm or else by number. A width is stated, or else the step."""
    centres = samples.get("wavelength", samples.band).values.astype(np.float64)
    steps = np.minimum(np.diff(centres, prepend=-np.inf), np.diff(centres, append=np.inf))
    widths = samples["fwhm"].values if "fwhm" in samples.coords else steps
    return np.array([centres, np.nan_to_num(widths, posinf=0)])


def is_sensor(selection: xr.Dataset) -> bool:
    return "centre" in selection and selection.n_measured == selection.sizes["channel"]


def measured_by(selection: xr.Dataset, samples: xr.Dataset) -> NDArray[np.float64]:
    """Shape (2, channels): the centres, and the widths."""
    if is_sensor(selection):
        return np.array([selection.centre, selection.width])
    return positions_and_widths(samples)[:, selection.needed.values]


def list_channels(channels: NDArray, samples: xr.Dataset) -> str:
    """As in `550 (40), 680 (20) nm`."""
    (centres, widths), unit = channels, band_positions(samples)[1]
    if unit == WAVENUMBERS:
        centres, widths = 1e7 / centres, 1e7 * widths / centres**2
    listed = ", ".join(
        f"{centre:.5g}\N{NO-BREAK SPACE}({width:.3g})"
        for centre, width in zip(centres, widths, strict=True)
    )
    return f"{listed} {unit}" if unit else f"{listed}, counted in bands"


def count_of(selection: xr.Dataset) -> str:
    """As in `6 channels`, `20 of 200 bands` or `all 200 bands`."""
    count, total = int(selection.n_measured), selection.sizes["raw_band"]
    if is_sensor(selection):
        return f"{count} channel" + "s" * (count > 1)
    return f"all {total} bands" if count == total else f"{count} of {total} bands"
