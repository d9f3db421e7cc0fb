"""A spectrometer's file, or a folder or pattern of them, as a table of spectra."""

from collections import Counter
from collections.abc import Hashable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from bandsift.errors import InputError
from bandsift.io.instruments.formats import COLUMNS, instrument_format, is_numbered
from bandsift.io.instruments.listing import (
    SHEET_SUFFIXES,
    list_names,
    root_of,
    spectrum_names,
    suffix_of,
)
from bandsift.io.instruments.reading import COUNTS, Reading
from bandsift.io.instruments.text_block import find_block
from bandsift.io.tables.layout import NoSpectraError
from bandsift.io.tables.parts import FILE, FOLDER, TableParts, list_some, text_frame
from bandsift.io.wavelengths import are_band_numbers
from bandsift.no_data import is_marker

# Files whose axes differ are interpolated, if each covers this much of the usual axis.
LEAST_OVERLAP = 0.9


def read_collection(path: Path, variable: str | None, labels: Path | None) -> TableParts:
    """`labels` may lie among the spectra, and is not read as one."""
    root, names = (
        (path.parent, [path.name]) if path.is_file() else (root_of(path), spectrum_names(path))
    )
    if labels:
        names = [n for n in names if not (n.endswith(labels.name) and labels.samefile(root / n))]
    readings, skipped = _read_files(root, names, variable)
    if not readings:
        raise InputError(
            f"{path} holds no spectrometer's files, nor text with columns of wavelengths and "
            "values. If it holds a table or a cube, name that file."
        )
    _refuse_mixture(
        path, {name: found.quantity for name, found in readings.items() if found.quantity}
    )
    _refuse_mixture(path, {name: found.unit for name, found in readings.items() if found.unit})
    notes = _describe(list(readings.values()))
    positions = _share_one_axis(path, readings, notes)

    rows = [(name, at + 1) for name, found in readings.items() for at in range(len(found.values))]
    columns = {FILE: [name for name, _ in rows]}
    if any("/" in name for name in readings):
        columns[FOLDER] = [name.rpartition("/")[0] for name, _ in rows]
    places = columns[FILE]
    if len(rows) > len(readings):
        columns["spectrum"] = [str(number) for _, number in rows]
        places = [f"{name}, spectrum {number}" for name, number in rows]
    parts = TableParts(
        str(path),
        np.concatenate([found.values for found in readings.values()], dtype=float),
        text_frame(columns.items(), places),
        None if are_band_numbers(positions) else positions,
        next((found.unit for found in readings.values() if found.unit), None),
        notes=notes,
        is_files=not path.is_file(),
    )
    widths = {found.width for found in readings.values()}
    if len(widths) == 1 and (width := widths.pop()):
        parts.widths = np.full(len(positions), width)
    if any(found.quantity == COUNTS for found in readings.values()):
        parts.cautions.append(
            "The spectra are raw counts, which vary with the light and the instrument's settings."
        )
    if parts.is_files:
        _note_other_files(parts, path, skipped, set(names), labels)
    return parts


def list_sheets(path: Path) -> list[Path]:
    """The tables in a collection that hold no spectrum."""
    root, spectra, found = root_of(path), set(spectrum_names(path)), []
    for name in sorted(name for name in list_names(path) if suffix_of(name) in SHEET_SUFFIXES):
        if name in spectra:
            with suppress(NoSpectraError):
                find_block(root / name)
                continue
        found.append(root / name)
    return found


def _read_files(
    root: Path, names: list[str], variable: str | None
) -> tuple[dict[str, Reading], list[str]]:
    """The spectra by file name, and the text files that hold none."""
    readings, skipped = {}, []
    for name in names:
        with (path := root / name).open("rb") as file:
            start = file.read(512)
        found = instrument_format(path, start) or COLUMNS
        if found.refusal:
            raise InputError(f"{path}: {found.refusal}")
        try:
            reading = found.load("spectra")(path, variable)
        except NoSpectraError:
            if found is not COLUMNS or (is_numbered(path.suffix) and b"\0" in start):
                raise InputError(
                    f"{path} holds no spectrum. Copy it again, or remove it."
                ) from None
            skipped.append(name)
            continue
        _check_axis(path, reading.positions)
        readings[name] = reading
    return readings, skipped


def _check_axis(path: Path, positions: np.ndarray) -> None:
    if len(positions) < 3 or not np.isfinite(positions).all():
        raise InputError(f"{path} lacks wavelengths, or has fewer than 3. Export it again.")
    # Detectors overlap a little. A longer step back is a second spectrum, or 1,001 read as 1.001.
    steps, span = np.diff(positions), np.ptp(positions)
    if min(steps.max(), -steps.min()) > 0 and np.abs(steps).max() > span / 2:
        at = np.abs(steps).argmax()
        raise InputError(
            f"{path}: the wavelengths jump from {positions[at]:g} to {positions[at + 1]:g}. Save "
            "one spectrum in each file, without thousands separators. If this file holds the "
            "labels, name it as `labels`."
        )


def _refuse_mixture(path: Path, kinds: Mapping[str, Hashable]) -> None:
    counts = Counter(kinds.values())
    if len(counts) > 1:
        groups = (
            f"{kind} ({list_some((name for name in kinds if kinds[name] == kind), 3)})"
            for kind, _ in counts.most_common()
        )
        raise InputError(
            f"{path} mixes {' with '.join(groups)}. Move one kind to another folder, or name the "
            "files that belong together with a pattern, such as 'folder/leaf*.asd'."
        )


def _describe(readings: list[Reading]) -> list[str]:
    quantity = next((found.quantity for found in readings if found.quantity), "values")
    files = f"{len(readings):,} files are" if len(readings) > 1 else "One file is"
    return [f"{files} read as {quantity}.", *dict.fromkeys(r.note for r in readings if r.note)]


def _share_one_axis(path: Path, readings: dict[str, Reading], notes: list[str]) -> np.ndarray:
    """The axis that most files have. The others' values are interpolated to it."""
    keys = {name: hash(found.positions.tobytes()) for name, found in readings.items()}
    commonest = Counter(keys.values()).most_common(1)[0][0]
    model = next(name for name in keys if keys[name] == commonest)
    axis = readings[model].positions
    if not (odd := [name for name in keys if keys[name] != commonest]):
        return axis
    covered = np.ones(len(axis), bool)
    slack = np.ptp(axis) / len(axis) / 2
    for name in odd:
        own = readings[name].positions
        covered &= (axis >= own.min() - slack) & (axis <= own.max() + slack)
        spacing = np.ptp(own) / len(own) / (2 * slack)
        if covered.mean() < LEAST_OVERLAP or not 2 / 3 < spacing < 3 / 2:
            raise InputError(
                f"{path}: {name} has {_describe_axis(own)}, but {model} has "
                f"{_describe_axis(axis)}. If it is cut short, copy it again; if it holds the "
                "labels, name it as `labels`; if it is another instrument's, move it away."
            )
    for name, found in readings.items():
        if keys[name] == commonest:
            found.values = found.values[:, covered]
        else:
            order = np.argsort(found.positions, kind="stable")
            own, values = found.positions[order], found.values[:, order].astype(float)
            values[is_marker(values)] = np.nan
            found.values = np.array([np.interp(axis[covered], own, row) for row in values])
    notes.append(f"Interpolated to the bands of {model}, as their own differ: {list_some(odd)}.")
    if not covered.all():
        notes.append(f"{np.sum(~covered)} bands are left out, as some files do not reach them.")
    return axis[covered]


def _describe_axis(positions: np.ndarray) -> str:
    return f"{len(positions)} bands from {positions[0]:g} to {positions[-1]:g}"


def _note_other_files(
    parts: TableParts, path: Path, skipped: list[str], tried: set[str], labels: Path | None
) -> None:
    given = labels.name if labels else None
    others = skipped + sorted(n for n in list_names(path) if n not in tried and n != given)
    if others:
        parts.notes.append(f"Not read as spectra: {list_some(others)}.")
    usual = Counter(map(suffix_of, parts.columns[FILE])).most_common(1)[0][0]
    parts.sheets = [root_of(path) / name for name in others if suffix_of(name) in SHEET_SUFFIXES]
    if lost := [name for name in skipped if suffix_of(name) == usual]:
        parts.dropped.append(f"{len(lost)} files are skipped, with no spectrum: {list_some(lost)}.")
