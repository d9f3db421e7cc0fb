"""Tables of spectra: a sheet, a MAT file, a spectral library, or a folder of single spectra."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from bandsift.errors import InputError
from bandsift.io.instruments.listing import is_pattern
from bandsift.io.tables.bands import parse_band_name
from bandsift.io.tables.cells import is_workbook, sheet_names
from bandsift.io.tables.formats import read_parts
from bandsift.io.tables.join import join_labels
from bandsift.io.tables.non_samples import set_aside
from bandsift.io.tables.parts import TableParts, list_some
from bandsift.io.tables.plausibility import blank_markers, name_mixed_scales, name_spikes
from bandsift.io.tables.quantities import find_quantities, parse_values
from bandsift.io.tables.roles import (
    check_spelling,
    match_column,
    rank_labels,
    require_column,
)
from bandsift.io.tables.samples import drop_unusable_rows, fill_merged, identify_samples
from bandsift.io.wavelength_list import read_band_list
from bandsift.io.wavelengths import (
    LONGEST_ASSUMED_NM,
    BandList,
    band_order,
    spectral_unit,
    to_nanometres,
    wavelength_attributes,
    widths_in_nanometres,
)

Wavelengths = str | Path | Sequence[float] | np.ndarray


@dataclass(frozen=True)
class SpectraTable:
    """A table's spectra, and what stands beside them.

    `columns` holds every column that is not a band, as text, a row for each spectrum.
    `label_candidates` are the columns that could be the class, best first, and
    `target_candidates` those that could be a quantity. `label_column` may hold either.
    """

    spectra: xr.DataArray
    columns: pd.DataFrame
    label_column: str | None
    sample_column: str | None
    label_candidates: list[str]
    target_candidates: list[str]


def read_table(
    path: str | Path,
    *,
    label: str | None = None,
    target: str | None = None,
    sample: str | Literal[False] | None = None,
    unit: str | None = None,
    sheet: str | None = None,
    labels: str | Path | None = None,
    variable: str | None = None,
    wavelengths: Wavelengths | None = None,
) -> xr.DataArray:
    """The spectra (sample, band) of a table, with NaN for empty cells.

    The coordinates are `band` (1-based position in the file), `wavelength` (nm, ascending, if
    known), `fwhm` (nm, if stated), `label` (if there is one) and `sample_id` (equal for
    replicates). `attrs["notes"]` lists every assumption. Rows with no values, or no label where one
    is asked for, are left out, and `attrs["dropped"]` counts them by cause.

    Parameters
    ----------
    path : a file, or a folder or pattern of spectrometers' files.
    label : the column of classes.
    target : in its place, the column of a quantity. The coordinate `label` then holds numbers.
    sample : the column that identifies replicates. By default it is looked for; False says that
        every spectrum is a sample of its own.
    unit : nm, um or cm-1, where the file does not say.
    sheet : the sheet of a workbook that holds the spectra.
    variable : which values are the spectra, where a file holds several sets: a MAT file's matrix,
        a long table's column, an OPUS file's block.
    labels : a second file, or a sheet of the same workbook, that holds the labels.
    wavelengths : a list or a text file, in the order of the file's bands.
    """
    return load_table(
        path,
        label=label,
        target=target,
        sample=sample,
        unit=unit,
        sheet=sheet,
        labels=labels,
        variable=variable,
        wavelengths=wavelengths,
    ).spectra


def load_table(
    path: str | Path,
    *,
    label: str | None = None,
    target: str | None = None,
    sample: str | Literal[False] | None = None,
    unit: str | None = None,
    sheet: str | None = None,
    labels: str | Path | None = None,
    variable: str | None = None,
    wavelengths: Wavelengths | None = None,
    known_classes: Iterable[str] = (),
) -> SpectraTable:
    """As `read_table`, but also gives the table's other columns.

    Without `label`, it is the only likely column that holds one of the `known_classes`.
    """
    path = Path(path).expanduser()
    if not path.exists() and not is_pattern(path):
        raise InputError(f"{path} is not a file. Check the path.")
    if label is not None and target is not None:
        raise InputError(
            f"{path}: name a `label` for classes or a `target` for a quantity, not both."
        )
    label, is_quantity = target or label, target is not None
    if unit is not None and spectral_unit(unit) is None:
        raise InputError(f"{path}: the unit '{unit}' is not known. Use nm, um or cm-1.")
    sheets = sheet_names(path) if is_workbook(path) and path.is_file() else []
    labels_sheet = match_column(labels, sheets) if labels is not None else None
    listed = _listed_wavelengths(wavelengths)
    file = None if labels is None else path if labels_sheet else Path(labels).expanduser()
    searched = [name for name in sheets if name != labels_sheet]
    parts = read_parts(
        path,
        [sheet] if sheet or not searched else searched,
        variable,
        len(listed.positions) if listed else None,
        file,
    )
    blank_markers(parts)
    set_aside(parts, label)

    hint = ""
    if file is not None:
        if sheets and not file.is_file():
            raise InputError(f"'{labels}' is no file, nor a sheet of {path} ({list_some(sheets)}).")
        if not labels_sheet and file.resolve() == path.resolve():
            raise InputError(f"{path} is also given as `labels`. Name a sheet, or another file.")
        added = join_labels(parts, file, labels_sheet, label, sample or None)
        label = label or _sole_label(parts, added, sample)
    elif others := [name for name in sheets if name != match_column(parts.sheet, sheets)]:
        hint = f" If the labels are on another sheet ({list_some(others)}), name it as `labels`."
        parts.notes += [] if label else [hint.strip()]
    elif parts.sidecar:
        _join_sidecar(parts, parts.sidecar, label, sample or None)
    elif parts.sheets:
        hint = f" If the labels are in {list_some(parts.sheets)}, name that file as `labels`."
        parts.notes += [] if label else [hint.strip()]
    label, sample = label or parts.label, parts.sample if sample is None else sample
    label = label or _column_holding(parts, known_classes, sample)
    if target and not match_column(target, parts.columns) and parse_band_name(target):
        hint += " A target cannot be one of the bands; if it was read as one, head it with a word."
    if label is not None:
        label = require_column(label, parts.columns, parts.source, hint)
    if sample:
        sample = require_column(sample, parts.columns, parts.source)
    if label is not None and sample == label:
        raise InputError(
            f"{parts.source}: '{label}' cannot be both the label and the sample, as nothing could "
            "then be tested. Name the column that identifies one fruit or specimen as `sample`."
        )

    if is_quantity:
        # One spelling for each number, and none for NA and its like.
        values = parse_values(parts.columns[label], parts.source)
        parts.columns[label] = values.map(str).where(values.notna(), "")
    fill_merged(parts, label, sample, is_quantity)
    drop_unusable_rows(parts, label)
    name_mixed_scales(parts)
    name_spikes(parts)
    sample_column, ids = identify_samples(parts, label, sample, is_quantity)
    coords: dict[str, Any] = {"sample_id": ("sample", ids)}
    if is_quantity:
        coords["label"] = ("sample", parts.columns[label].to_numpy(float))
    elif label is not None:
        check_spelling(parts.columns[label], parts.source)
        coords["label"] = ("sample", parts.columns[label].to_numpy(str))
    spectra = _as_array(parts, _band_coordinates(parts, listed, unit), coords)
    if "wavelength" in spectra.coords:
        stated = listed.unit if listed else parts.unit
        spectra.wavelength.attrs.update(wavelength_attributes(unit or stated))
    candidates = rank_labels(
        parts.columns, None if sample_column == parts.titles else sample_column
    )
    columns = parts.columns.reset_index(drop=True)
    quantities = find_quantities(columns, sample_column)
    return SpectraTable(spectra, columns, label, sample_column, candidates, quantities)


def _join_sidecar(parts: TableParts, path: Path, label: str | None, sample: str | None) -> None:
    """Nobody asked for this file, so the spectra are read even if it does not fit."""
    try:
        join_labels(parts, path, None, label, sample)
    except InputError as error:
        parts.notes.append(f"{path.name} is not used. {error}")


def _sole_label(parts: TableParts, added: list[str], sample: object) -> str | None:
    names = [name for name in added if name != match_column(sample, added)]
    choices = names if len(names) == 1 else rank_labels(parts.columns[names], None)
    if len(choices) != 1:
        return None
    parts.notes.append(f"The labels are taken from '{choices[0]}'.")
    return choices[0]


def _column_holding(parts: TableParts, classes: Iterable[str], sample: object) -> str | None:
    if not (known := set(map(str.casefold, classes))):
        return None
    likely = rank_labels(parts.columns, match_column(sample, parts.columns) if sample else None)
    fitting = [name for name in likely if known & set(map(str.casefold, parts.columns[name]))]
    return fitting[0] if len(fitting) == 1 else None


def _listed_wavelengths(wavelengths: Wavelengths | None) -> BandList | None:
    if isinstance(wavelengths, str | Path):
        if not (path := Path(wavelengths).expanduser()).is_file():
            raise InputError(f"The list of wavelengths {path} is not a file. Check the path.")
        return read_band_list(path)
    return None if wavelengths is None else BandList(np.asarray(wavelengths).ravel())


def _band_coordinates(
    parts: TableParts, listed: BandList | None, unit: str | None
) -> dict[str, np.ndarray]:
    """`wavelength` and `fwhm` in nm, as far as they are known, in the file's order."""
    positions, stated = listed[:2] if listed else (parts.positions, parts.unit)
    if listed and listed.widths is not None:
        parts.widths, parts.widths_unit = listed.widths, listed.width_unit
    if positions is None:
        parts.notes.append("The file gives no wavelengths, so bands are known only by number.")
        return {}
    if len(positions) != parts.values.shape[1]:
        raise InputError(
            f"{parts.source} has {parts.values.shape[1]} bands, but `wavelengths` lists "
            f"{len(positions)}. Give one for each band."
        )
    if unit and stated and spectral_unit(unit) != stated:
        parts.notes.append(f"The file speaks of {stated}, but `unit` says {unit}, which is used.")
    if not (unit or stated) and positions.max() > LONGEST_ASSUMED_NM:
        raise InputError(
            f"{parts.source}: the bands run from {positions[0]:g} to {positions[-1]:g}, which may "
            "be wavenumbers or nanometres. Set `unit` to cm-1 or nm."
        )
    centres, notes = to_nanometres(positions, unit or stated, parts.source)
    parts.notes += notes
    if parts.widths is None or not (parts.widths > 0).all():
        return {"wavelength": centres}
    # Widths in wavenumbers go with the bands' own wavenumbers, whatever the axis is in.
    positions = 1e7 / centres if spectral_unit(parts.widths_unit or "") == "cm-1" else positions
    widths = widths_in_nanometres(parts.widths, parts.widths_unit, positions, centres)
    return {"wavelength": centres, "fwhm": widths}


def _as_array(
    parts: TableParts, on_bands: dict[str, np.ndarray], coords: dict[str, Any]
) -> xr.DataArray:
    values, notes = parts.values, parts.notes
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
    coords["band"] = order + 1
    coords |= {name: ("band", on_bands[name][order], {"units": "nm"}) for name in on_bands}
    attrs: dict[str, Any] = {"source": parts.source, "notes": notes + parts.cautions}
    attrs |= {"dropped": parts.dropped, "cautions": parts.cautions}
    return xr.DataArray(np.ascontiguousarray(values), coords, ("sample", "band"), "spectra", attrs)
