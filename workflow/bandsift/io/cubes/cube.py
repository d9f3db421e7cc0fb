"""Hyperspectral cubes of any supported format, opened lazily."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from xarray.core import indexing

from bandsift.errors import InputError
from bandsift.io.cubes.axes import describe_shape
from bandsift.io.cubes.lazy import PhysicalValues
from bandsift.io.cubes.open_raster import open_raster
from bandsift.io.cubes.raster import Raster
from bandsift.io.wavelength_list import read_wavelength_list
from bandsift.io.wavelengths import (
    are_band_numbers,
    band_order,
    find_unit,
    to_nanometres,
    wavelength_attributes,
    widths_in_nanometres,
)

MAX_BANDS = 100_000
MAX_SIDE = 10_000_000
MAX_ROW_VALUES = 2**28


def open_cube(
    path: str | PathLike[str],
    *,
    variable: str | None = None,
    wavelengths: Sequence[float] | np.ndarray | str | PathLike[str] | None = None,
) -> xr.DataArray:
    """Open a cube as a lazy array (y, x, band) of physical values, with NaN for no data.

    `variable` names the array in a MAT, netCDF, HDF5 or npz file that holds several.
    `wavelengths`, a list or a text file in the file's band order, replaces the file's own.

    On `band` are the file's 1-based numbers, `wavelength` (nm, ascending; absent if unknown) and
    `good` (False for listed bad bands). `attrs` hold `source`, `stored_dtype`, `notes` (every
    assumption made) and, where they apply, `crs` (WKT), `transform` (affine a to f) and `kind`.
    """
    path = Path(path)
    listed, unit, listed_in = None, None, "`wavelengths`"
    if isinstance(wavelengths, str | PathLike):
        listed, unit = read_wavelength_list(Path(wavelengths))
        listed_in = str(wavelengths)
    elif wavelengths is not None:
        listed = np.ravel(wavelengths)
    raster = open_raster(path, variable, 3, None if listed is None else len(listed))
    _check_size(raster)
    bands = raster.shape[2]
    notes = raster.notes + _describe_values(raster)
    if listed is None:
        centres = _own_wavelengths(raster, notes)
    elif len(listed) != bands:
        raise InputError(
            f"{listed_in} lists {len(listed)} wavelengths, but {path} "
            f"({describe_shape(raster.shape)}) has {bands} bands. Give one for each band."
        )
    elif are_band_numbers(listed):
        centres = None
        notes.append(f"{listed_in} only counts the bands, so they are known only by number.")
    else:
        centres, assumed = to_nanometres(listed, unit, listed_in)
        notes += assumed
    order = band_order(bands, centres, notes)
    good = np.ones(bands, bool) if raster.good is None else raster.good
    if not good.all():
        notes.append(f"The file lists {(~good).sum()} of its {bands} bands as bad.")
    coords: dict[str, Any] = {"band": order + 1, "good": ("band", good[order])}
    if centres is not None:
        stated = raster.wavelength_unit if listed is None else unit
        coords["wavelength"] = ("band", centres[order], wavelength_attributes(stated))
        if listed is None and (widths := raster.fwhm) is not None and len(widths) == bands:
            own = centres if raster.wavelengths is None else raster.wavelengths
            widths = widths_in_nanometres(widths, raster.fwhm_unit, own, centres)
            if (widths > 0).all():
                coords["fwhm"] = ("band", widths[order], {"units": "nm"})
    attrs: dict[str, Any] = {"source": str(path), "stored_dtype": raster.dtype.name, "notes": notes}
    optional = {"crs": raster.crs, "transform": raster.transform, "kind": raster.kind}
    attrs |= {name: value for name, value in optional.items() if value}
    values = PhysicalValues(raster, order)
    lazy = xr.Variable(("y", "x", "band"), indexing.LazilyIndexedArray(values))
    cube = xr.DataArray(lazy, coords, name="cube", attrs=attrs)
    cube.encoding["preferred_chunks"] = {"y": values.slab_rows}
    if np.any(raster.gain != 1) or np.any(raster.offset != 0):
        # By the file's band, from 0. Calibration needs the stored counts to find saturation.
        scaling = (np.broadcast_to(factors, bands) for factors in (raster.gain, raster.offset))
        cube.encoding["gain_and_offset"] = np.array(list(scaling), dtype=float)
    return cube


def _check_size(raster: Raster) -> None:
    rows, columns, bands = raster.shape
    if bands > MAX_BANDS or max(rows, columns) > MAX_SIDE or columns * bands > MAX_ROW_VALUES:
        raise InputError(
            f"{raster.path} is {describe_shape(raster.shape)}. The limits are {MAX_SIDE:,} rows "
            f"or columns, {MAX_BANDS:,} bands and {MAX_ROW_VALUES:,} values in a row: crop it."
        )
    for name, factors in (("scale", raster.gain), ("offset", raster.offset)):
        if np.size(factors) not in (1, bands) or not np.isfinite(factors).all():
            raise InputError(
                f"{raster.path}: the {name} is not one finite number, or one for each of the "
                f"{bands} bands. Correct it."
            )


def _describe_values(raster: Raster) -> list[str]:
    notes = []
    for factors, neutral, verb in ((raster.gain, 1, "multiplied"), (raster.offset, 0, "shifted")):
        if np.any(factors != neutral):
            amount = f"{np.max(factors):g}" if np.ptp(factors) == 0 else "a figure for each band"
            notes.append(f"Stored values are {verb} by {amount}, as the file says.")
    notes += [f"The value {value:g} means no data." for value in raster.no_data if value == value]
    if raster.valid_range:
        low, high = raster.valid_range
        notes.append(f"Stored values outside {low:g} to {high:g} are no data.")
    return notes


def _own_wavelengths(raster: Raster, notes: list[str]) -> np.ndarray | None:
    values, unit = raster.wavelengths, raster.wavelength_unit
    if values is None and (values := _numbers_in_names(raster)) is not None:
        unit = unit if find_unit(unit) else raster.band_names[0]
        notes.append("The wavelengths are read from the band names.")
    if values is not None and len(values) != raster.shape[2]:
        raise InputError(
            f"{raster.path}: the header lists {len(values)} wavelengths for {raster.shape[2]} "
            "bands. Correct it, or give the right list as `wavelengths`."
        )
    if values is None or not values.any() or are_band_numbers(values) or find_unit(unit) == "index":
        notes.append("The file gives no wavelengths, so bands are known only by number.")
        return None
    centres, assumed = to_nanometres(values, unit, raster.path)
    notes += assumed
    return centres


def _numbers_in_names(raster: Raster) -> np.ndarray | None:
    """Wavelengths from names such as '560.84', 'X560.84' or 'band 1 (418.24 Nanometers)'."""
    number = r"(\d+(?:[.,]\d+)?)"
    with_unit = rf"(?i){number}\s*(?:nm|nanomet|[uµμ]m|micro|cm-1)"
    for pattern in (with_unit, rf"^X?{number}$", r"\((\d+\.\d+)\)$"):
        found = [re.search(pattern, str(name).strip()) for name in raster.band_names]
        values = np.array([float(match[1].replace(",", ".")) for match in found if match])
        if len(values) == raster.shape[2] and (values.min() >= 100 or (values % 1).any()):
            return values
    return None
