"""Rows or columns that stand among a table's spectra and are none: axes, widths and references."""

import re

import numpy as np
import pandas as pd

from bandsift.io.tables.bands import is_even
from bandsift.io.tables.parts import FILE, TableParts, list_some
from bandsift.io.tables.roles import match_column
from bandsift.io.tables.words import (
    CLASS,
    SPREAD,
    WIDTHS,
    names_the_axis,
    result_named,
    words_of,
)
from bandsift.io.wavelengths import spectral_unit


def _name(words: str) -> re.Pattern[str]:
    """These words, followed perhaps by a counter, a unit or a file's suffix."""
    signal = r"(?:[\W_]*(?:scan|spectrum|signal|counts?|dn|intensity|raw))*"
    return re.compile(rf"(?i)(?:{words}){signal}[\W_\d]*(?:\(.*\)|\[.*\]|\.\w+)?")


# Names that can only mean a reference.
REFERENCE = _name(
    r"(?:dark|white|black)[\W_]*(?:ref(?:erence)?|current|panel|standard|frame)"
    r"|spectralon|ref(?:erence)?[\W_]*panel|.*\(ref\.?\)|baseline[\W_]*(?:100|0) ?% ?[tr]"
)
# These may be samples, as chocolate is dark and wine white.
DARK = _name("dark")
STANDARD = _name("ref(?:erence)?|blank|background|lamp")
WHITE = _name(r"white|(?:.*_)?WR(?:_.*)?")
RAW = _name(r"sample|target|raw|scope|counts?|intensity|radiance|.*\(target\)")
OTHER_AXIS = re.compile(r"(?i)\b(pixel|index|channel|energy|ev|frequency)\b")
OTHER_AXIS_ALONE = re.compile(r"(?i)(pixel|channel)s?\W*(no|nr|number|index)?\W*")
MOST_COLUMNS_OF_ONE_MEASUREMENT = 6


def set_aside(parts: TableParts, label: str | None) -> None:
    """Remove these rows from the spectra. A row of widths becomes `parts.widths`."""
    _remove(parts, _take_widths(parts), "the bands' widths")
    _remove(parts, _find_axes(parts), "the bands' positions again")
    _remove(parts, _find_raw_signals(parts), "signals from which the spectrum was computed")
    count = len(parts.values)
    if _remove(parts, found := _find_references(parts, label), "references, which are not applied"):
        parts.dropped.append(
            f"{found.sum()} of {count} spectra are dropped: they are dark or white references."
        )


def _remove(parts: TableParts, found: np.ndarray, what: str) -> bool:
    if not found.any() or found.all():
        return False
    parts.notes.append(f"No samples, but {what}: {list_some(parts.columns.index[found])}.")
    parts.values, parts.columns = parts.values[~found], parts.columns[~found]
    return True


def _named(columns: pd.DataFrame, pattern: re.Pattern[str]) -> np.ndarray:
    """Which spectra have a cell of this kind."""
    found = np.zeros(len(columns), bool)
    for name, cells in columns.items():
        texts = cells.unique().tolist()
        matches = [t for t in texts if pattern.fullmatch(t.split("/")[-1] if name == FILE else t)]
        found |= cells.isin(matches).to_numpy()
    return found


def _text_of(parts: TableParts, row: int) -> str:
    return " ".join(parts.columns.iloc[row])


def _take_widths(parts: TableParts) -> np.ndarray:
    found = _named(parts.columns, WIDTHS)
    if found.sum() > 2:  # Then it is a class. Two may be the same widths in two units.
        return np.zeros_like(found)
    for row in np.flatnonzero(found).tolist():
        parts.widths, parts.widths_unit = parts.values[row], spectral_unit(_text_of(parts, row))
    return found


def _find_axes(parts: TableParts) -> np.ndarray:
    """Values that are the wavelengths again, in any unit, or that count the bands."""
    values, found = parts.values, np.zeros(len(parts.values), bool)
    numbers = np.arange(1.0, values.shape[1] + 1)
    positions = numbers if parts.positions is None else parts.positions
    with np.errstate(all="ignore"):
        wavenumbers, copies = _multiples(values, 1e7 / positions), _multiples(values, positions)
        others = _multiples(values, numbers) | _multiples(values, numbers - 1)
    # An exact copy of the axis, or its wavenumbers, needs no name to confirm it. Others do.
    for row, factor in (others | copies | wavenumbers).items():
        text, is_plain = _text_of(parts, row), row not in others and abs(factor - 1) < 0.01
        found[row] = is_plain or names_the_axis(text) or bool(OTHER_AXIS.search(text))
        # A header's second row may have no name, where every spectrum has one.
        found[row] |= row == 0 and not text.strip() and bool(parts.columns[1:].ne("").all().any())
        if is_plain and row in wavenumbers and not parts.unit:
            # The header is in whichever of the two units the row is not.
            own = spectral_unit(text) or ("nm" if "wavelength" in words_of(text) else "")
            parts.unit = {"nm": "cm-1", "cm-1": "nm"}.get(own)
    # A detector's pixel numbers need not start at 0 or 1.
    for row in np.flatnonzero(_named(parts.columns, OTHER_AXIS_ALONE)).tolist():
        found[row] |= is_even(values[row])
    return found


def _multiples(values: np.ndarray, form: np.ndarray) -> dict[int, float]:
    """The rows that are `form` times a factor, to the three digits that a sheet may show."""
    factors = values[:, -1] / form[-1]
    rows = np.flatnonzero(factors > 0)
    for bands in (slice(1), slice(None)):  # The first band rules out nearly all rows, cheaply.
        expected = factors[rows, None] * form[bands]
        rows = rows[(np.abs(values[rows, bands] - expected) <= 0.011 * expected).all(axis=1)]
    return dict(zip(rows.tolist(), factors[rows], strict=True))


def _find_references(parts: TableParts, label: str | None) -> np.ndarray:
    """A name that a sample could have counts if it is rare and the values bear it out."""
    columns = parts.columns
    found = _named(columns, REFERENCE)
    # A column of classes is left alone, unless all that it says is 'dark', 'white' or 'sample'.
    classes = [
        name
        for name in columns
        if name == match_column(label, columns)
        or (words_of(name) & CLASS and not columns[name].str.fullmatch("(?i)sample|target").any())
    ]
    names = columns.drop(columns=classes)
    dark, standard, white = (_named(names, pattern) for pattern in (DARK, STANDARD, WHITE))
    others = ~(found | dark | standard | white)
    if not others.any() or (found | others).all():
        return found
    level = pd.DataFrame(parts.values).median(axis=1).to_numpy()
    lowest, highest = np.nanmin(level[others]), np.nanmax(level[others])

    def is_rare(rows: np.ndarray) -> bool:
        return bool(rows.sum() <= max(2, len(rows) / 4))

    def is_flat(rows: np.ndarray) -> bool:
        """Against itself, a reference has a reflectance of 1, or 100%, and an absorbance of 0."""
        quartiles = pd.DataFrame(parts.values[rows]).quantile([0.25, 0.75], axis=1).to_numpy()
        return any((np.abs(quartiles - one) <= 0.05 * one + 0.005).all() for one in (0, 1, 100))

    # Counts may also stand beside reflectances.
    is_apart = (level < lowest / 4) | (level > 10 * highest)
    has_dark = dark.any() and (dark.sum() == 1 or (is_rare(dark) and is_apart[dark].all()))
    found |= dark & has_dark
    for rows in (standard, white):
        is_lone, is_bright = rows.sum() == 1, (level[rows] > highest).all()
        if (
            rows.any()
            and is_rare(rows)
            and (
                (is_lone and (rows is standard or has_dark or is_bright))
                or (is_bright and has_dark)
                or is_apart[rows].all()
                or is_flat(rows)
            )
        ):
            found |= rows
    return found


def _find_raw_signals(parts: TableParts) -> np.ndarray:
    """In the columns of one measurement, those beside its reflectance or absorbance."""
    count, columns = len(parts.values), parts.columns
    if count <= MOST_COLUMNS_OF_ONE_MEASUREMENT and columns.index[0].startswith("column"):
        results = np.array([bool(result_named(_text_of(parts, row))) for row in range(count)])
        signals = [_named(columns, name) for name in (RAW, REFERENCE, DARK, STANDARD, WHITE)]
        spreads = np.array([bool(words_of(_text_of(parts, n)) & SPREAD) for n in range(count)])
        if results.sum() == 1 and np.any([results, spreads, *signals], axis=0).all():
            return ~results
    return np.zeros(count, bool)
