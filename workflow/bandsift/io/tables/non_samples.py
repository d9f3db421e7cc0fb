"""Rows or columns that stand among a table's spectra and are none: axes, widths and references."""

import re

import numpy as np
import pandas as pd

from bandsift.io.tables.parts import FILE, TableParts, list_some
from bandsift.io.tables.words import WIDTHS, names_the_axis, result_named, spectral_unit, words_of

# What follows the word: a counter, a unit or a file's suffix.
_TAIL = (
    r"(?:[\W_]*(?:scan|spectrum|signal|counts?|dn|intensity|raw))*[\W_\d]*(?:\(.*\)|\[.*\]|\.\w+)?"
)
_KIND = r"[\W_]*(?:ref(?:erence)?|current|panel|standard|tile|frame)"
# No sample is called this.
REFERENCE = re.compile(
    rf"(?i)(?:(?:dark|white|black){_KIND}|spectralon|ref(?:erence)?[\W_]*panel){_TAIL}"
)
# Chocolate is also dark, and wine white.
DARK = re.compile(rf"(?i)(?:dark|black){_TAIL}")
WHITE = re.compile(
    rf"(?i)(?:white|ref(?:erence)?|blank|background|lamp){_TAIL}|(?:.*_)?WR(?:_.*|{_TAIL})"
)
RAW = re.compile(
    rf"(?i)(?:sample|target|raw|scope|counts?|intensity){_TAIL}|.*\((?:target|ref)\.?\)"
)
COUNTER = re.compile(r"(?i)\b(pixel|index|channel|energy|ev|frequency)\b")


def set_aside(parts: TableParts) -> None:
    """Take them out of the spectra, and keep the widths."""
    for cause, find in (
        ("the bands' widths", _take_widths),
        ("another form of the wavelengths", _find_axes),
        ("dark or white references, which are not applied", _find_references),
        ("the signals from which the spectrum was computed", _find_raw_signals),
    ):
        if (found := find(parts)).any() and not found.all():
            parts.notes.append(f"No samples, but {cause}: {list_some(parts.columns.index[found])}.")
            parts.values, parts.columns = parts.values[~found], parts.columns[~found]


def _named(parts: TableParts, pattern: re.Pattern[str], *, once: bool = False) -> np.ndarray:
    """The spectra with a cell of this kind; with `once`, the only such cell in its column."""
    found = np.zeros(len(parts.values), bool)
    for name, cells in parts.columns.items():
        cells = cells.str.rpartition("/")[2] if name == FILE and parts.is_files else cells
        if matches := [cell for cell in cells.unique().tolist() if pattern.fullmatch(cell)]:
            rows = cells.isin(matches).to_numpy()
            found |= rows & (not once or rows.sum() == 1)
    return found


def _text_of(parts: TableParts, row: int) -> str:
    return " ".join(parts.columns.iloc[row])


def _take_widths(parts: TableParts) -> np.ndarray:
    found = _named(parts, WIDTHS, once=True)
    for row in np.flatnonzero(found).tolist():
        parts.widths, parts.widths_unit = parts.values[row], spectral_unit(_text_of(parts, row))
    return found


def _find_axes(parts: TableParts) -> np.ndarray:
    """Values that are the wavelengths again, in any unit, or that count the bands."""
    values, found = parts.values, np.zeros(len(parts.values), bool)
    numbers = np.arange(1.0, values.shape[1] + 1)
    positions = numbers if parts.positions is None else parts.positions
    probes = [0, len(positions) // 2, -1]
    with np.errstate(all="ignore"):
        forms = (positions, 1 / positions, numbers, numbers - 1)
        for form in forms:
            for row in np.flatnonzero(_is_multiple(values[:, probes], form[probes])).tolist():
                if not _is_multiple(values[row], form):
                    continue
                text, factor = _text_of(parts, row), values[row, -1] / form[-1]
                is_reciprocal = form is forms[1] and np.isclose(factor, 1e7, rtol=0.01)
                is_copy = len(form) > 8 and form is forms[0] and np.isclose(factor, 1, rtol=1e-3)
                found[row] |= bool(
                    is_reciprocal or is_copy or names_the_axis(text) or COUNTER.search(text)
                )
                if is_reciprocal and not parts.unit:
                    is_wavelength = spectral_unit(text) == "nm" or "wavelength" in words_of(text)
                    parts.unit = "cm-1" if is_wavelength else spectral_unit(text) and "nm"
    return found


def _is_multiple(values: np.ndarray, form: np.ndarray) -> np.ndarray:
    """Whether each row is `form` times a factor, to the three digits that a sheet may show."""
    expected = values[..., -1:] / form[-1] * form
    return (np.abs(values - expected) <= 0.011 * np.abs(expected)).all(axis=-1) & (
        values[..., -1] > 0
    )


def _find_references(parts: TableParts) -> np.ndarray:
    """A name that a sample could have counts only where the values bear it out."""
    found, dark, white = (_named(parts, pattern) for pattern in (REFERENCE, DARK, WHITE))
    if not (dark | white).any() or (others := ~(found | dark | white)).sum() == 0:
        return found
    level = pd.DataFrame(parts.values).median(axis=1).to_numpy()
    lowest, highest = np.nanmin(level[others]), np.nanmax(level[others])
    is_dark = dark & (level < lowest)
    if not np.array_equal(is_dark, dark) or not (
        dark.sum() == 1 or (level[dark] < lowest / 4).all()
    ):
        is_dark[:] = False
    # Against itself, a reference has a reflectance of 1, or 100%, and an absorbance of 0.
    quartiles = pd.DataFrame(parts.values[white]).quantile([0.25, 0.75], axis=1).to_numpy()
    is_flat = any((np.abs(quartiles - one) <= 0.05 * one + 0.005).all() for one in (0, 1, 100))
    is_bright = (level[white] > highest).all() and (white.sum() == 1 or is_dark.any())
    return (
        found | is_dark | (white & (is_flat or is_bright or (is_dark.any() and white.sum() == 1)))
    )


def _find_raw_signals(parts: TableParts) -> np.ndarray:
    """In the columns of one measurement, those beside its reflectance or absorbance."""
    found = np.zeros(len(parts.values), bool)
    if 1 < len(found) <= 6 and parts.columns.index[0].startswith("column"):
        results = np.array([bool(result_named(_text_of(parts, at))) for at in range(len(found))])
        signals = _named(parts, RAW) | _named(parts, DARK) | _named(parts, WHITE)
        if results.sum() == 1 and (results | signals).all():
            return ~results
    return found
