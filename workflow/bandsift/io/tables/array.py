"""A table's spectra as a DataArray, with its bands in nm and in order."""

from typing import Any

import numpy as np
import xarray as xr

from bandsift.errors import InputError
from bandsift.io.tables.parts import TableParts, list_some
from bandsift.io.wavelengths import (
    BandList,
    band_order,
    choose_unit,
    spectral_unit,
    to_nanometres,
    wavelength_attributes,
    widths_in_nanometres,
)


def as_array(
    parts: TableParts, listed: BandList | None, unit: str | None, on_samples: dict[str, np.ndarray]
) -> xr.DataArray:
    """`listed` and `unit` are the user's, and replace the file's. Empty bands are left out."""
    values, notes = parts.values, parts.notes
    on_bands = _band_coordinates(parts, listed, unit)
    order = band_order(values.shape[1], on_bands.get("wavelength"), notes)
    empty = np.isnan(values)
    if (unused := empty.all(axis=0)).any():
        notes.append(f"Left out, with no values: band {list_some(np.flatnonzero(unused) + 1)}.")
        order, empty = order[~unused[order]], empty[:, ~unused]
    if empty.any():
        places = parts.columns.index[empty.any(axis=1)]
        notes.append(f"Empty cells ({empty.sum()}) are read as no data: {list_some(places)}.")
    if not np.array_equal(order, np.arange(values.shape[1])):
        values = values[:, order]
    coords: dict[str, Any] = {name: ("sample", items) for name, items in on_samples.items()}
    coords["band"] = order + 1
    for name, items in on_bands.items():
        given_in = unit or (listed or parts).unit if name == "wavelength" else None
        coords[name] = ("band", items[order], wavelength_attributes(given_in))
    attrs: dict[str, Any] = {"source": parts.source, "notes": notes + parts.cautions}
    attrs |= {"dropped": parts.dropped, "cautions": parts.cautions}
    return xr.DataArray(np.ascontiguousarray(values), coords, ("sample", "band"), "spectra", attrs)


def _band_coordinates(
    parts: TableParts, listed: BandList | None, unit: str | None
) -> dict[str, np.ndarray]:
    """`wavelength` and `fwhm` in nm, as far as they are known, in the file's order."""
    positions, stated = listed[:2] if listed else (parts.positions, parts.unit)
    widths, widths_unit = parts.widths, parts.widths_unit
    if listed and listed.widths is not None:
        widths, widths_unit = listed.widths, listed.width_unit
    if positions is None:
        parts.notes.append("The file gives no wavelengths, so bands are known only by number.")
        return {}
    if len(positions) != parts.values.shape[1]:
        raise InputError(
            f"{parts.source} has {parts.values.shape[1]} bands, but `wavelengths` lists "
            f"{len(positions)}. Give one for each band."
        )
    unit = choose_unit(BandList(positions, stated, source=parts.source), unit, parts.notes)
    centres, notes = to_nanometres(positions, unit, parts.source)
    parts.notes += notes
    if widths is None or not (widths > 0).all():
        return {"wavelength": centres}
    # Widths in wavenumbers go with the bands' own wavenumbers, whatever the axis is in.
    positions = 1e7 / centres if spectral_unit(widths_unit) == "cm-1" else positions
    return {
        "wavelength": centres,
        "fwhm": widths_in_nanometres(widths, widths_unit, positions, centres),
    }
