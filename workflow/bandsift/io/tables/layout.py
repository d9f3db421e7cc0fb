"""Where a table's header is, and whether its spectra run along rows or down columns."""

import re
from typing import NamedTuple

import numpy as np

from bandsift.errors import InputError
from bandsift.io.tables.bands import Bands, find_bands, is_even, is_ordered, parse_band_name
from bandsift.io.tables.cells import NUMBER, Row
from bandsift.io.tables.numbers import parse_number
from bandsift.io.tables.words import IDENTIFIER, SAMPLE, names_a_column, names_the_axis, words_of
from bandsift.io.wavelengths import SHORTEST_NM

MOST_TITLE_ROWS = 200
BAND_STEMS = {"x", "v", "b", "band", "ch", "channel", "pixel", "px", "var", "f", "feature", "wl"}


class NoSpectraError(InputError):
    """The table holds something else: a workbook's other sheets may still hold spectra."""


class Header(NamedTuple):
    """The row that names the bands, for spectra in rows."""

    row: int
    bands: Bands
    rival: Bands | None


class Axis(NamedTuple):
    """The column that lists the bands from `row` down, for spectra in columns."""

    row: int
    column: int
    start: Bands  # Its first cells only.
    heading: str
    named: bool


def find_layout(rows: list[Row], source: str) -> Header | Axis | None:
    """The header or the axis that names the bands; None if there is neither.

    Both may seem to, as numbered samples look like bands. Then the one with a heading, a unit or
    the steps of real wavelengths wins, and if neither has, the user is asked.
    """
    header, axis = _find_header(rows), _find_axis(rows)
    if header is None or axis is None:
        return header or axis
    across, down = header.bands, axis.start
    if axis.named:
        return header if down.counted and not across.counted and header.row < axis.row else axis
    if header.row >= axis.row:  # The same cell starts both.
        return header if across.even or (len(across.at) > 30 and not down.even) else axis
    if axis.row > header.row + 1 and _names_spectra(rows[axis.row - 1]):
        return axis
    # 'Sample' may head the column of ids below it, or the row of names beside it.
    if axis.heading and not words_of(axis.heading) & (SAMPLE | IDENTIFIER | {"x", "class"}):
        return header
    if not across.counted:
        if across.stem or across.unit or (down.consecutive and not across.consecutive):
            return header
        wide = down.consecutive and len(rows) < 3 * len(across.at)
        if axis.heading and (wide or not across.consecutive):
            return header
    elif across.stem not in BAND_STEMS:
        if across.stem or not down.consecutive or not axis.heading:
            return axis
    elif (down.numbers % 1).any():
        return axis
    elif down.consecutive or not down.even:
        return header
    raise InputError(
        f"{source}: both line {rows[header.row].line} and the first column could be the "
        "wavelengths. Head the first column 'wavelength' if it holds them, and 'item' if not."
    )


def _names_spectra(row: Row) -> bool:
    """Whether text stands where a row of the table would hold numbers."""
    cells = set(row.cells[1:]) - {""}
    return len(cells) > 1 and not count_numbers([*cells])


def count_numbers(cells: list[str]) -> int:
    return sum(bool(cell) and parse_number(cell) is not None for cell in cells)


def _find_header(rows: list[Row]) -> Header | None:
    usual = max(count_numbers(rows[at].cells) for at in (len(rows) // 2, len(rows) * 3 // 4))
    rows_of_numbers = 0
    for at, row in enumerate(rows[:-1][:MOST_TITLE_ROWS]):
        cells = row.cells
        if sum(map(bool, cells)) < usual / 2:
            continue
        if header := _as_header(rows, at):
            # Band numbers may stand over a second row that gives the wavelengths.
            below = _as_header(rows, at + 1) if header.bands.counted else None
            if below and not below.bands.counted and _heads_the_same_bands(rows, below):
                return below
            return header
        rows_of_numbers += count_numbers(cells) > len(cells) / 2
        if rows_of_numbers > 3:
            break
    return None


def _heads_the_same_bands(rows: list[Row], header: Header) -> bool:
    cells = rows[header.row].cells
    lead = cells[: header.bands.at[0]]
    titled = any(names_a_column(cell) or names_the_axis(cell) for cell in lead)
    return titled or header.bands.even or bool(lead and not any(lead))


def _as_header(rows: list[Row], at: int) -> Header | None:
    cells = rows[at].cells
    bands, rival = find_bands(cells)
    if bands is None or at + 1 == len(rows):
        return None
    below = max((_numbers_under(bands, row) for row in rows[at + 1 : at + 6]), key=len)
    if len(below) < min(len(bands.at) / 2, 10):
        return None
    if not all(NUMBER.fullmatch(cells[column]) for column in bands.at):
        return Header(at, bands, rival)
    return Header(at, bands, rival) if _are_wavelengths(bands, below, rows[at : at + 50]) else None


def _are_wavelengths(bands: Bands, below: np.ndarray, rows: list[Row]) -> bool:
    """Whether bare numbers atop `rows` are a header, and not the first spectrum."""
    cells, numbers = rows[0].cells, bands.numbers
    large = numbers.min() >= SHORTEST_NM
    if numbers.min() < 0:
        return False
    if any(names_a_column(cell) or names_the_axis(cell) for cell in cells):
        return large or bands.ordered
    if large and np.median(numbers) > 4 * np.median(np.abs(below)):
        return True
    if not bands.ordered:
        return False
    if bands.even and (large or bands.counted or not is_even(below)):
        return True
    # A heading is a word, or a gap, that does not come again below.
    word = not re.search(r"\d", cells[0]) and all(row.padded(1) != cells[:1] for row in rows[1:])
    if large or len(numbers) > 10:
        return word or not is_ordered(below) or (_is_smooth(numbers) and not _is_smooth(below))
    return word and not is_ordered(below)


def _is_smooth(numbers: np.ndarray) -> bool:
    """Whether nearly every step is much like the one before, as in a calibration."""
    steps = np.diff(numbers)
    return len(steps) > 3 and np.isclose(steps[1:], steps[:-1], rtol=0.2, atol=0).mean() > 0.9


def _numbers_under(bands: Bands, row: Row) -> np.ndarray:
    cells = row.cells
    values = np.array([parse_number(cells[at]) for at in bands.at if at < len(cells)], float)
    return values[np.isfinite(values)]


def _find_axis(rows: list[Row]) -> Axis | None:
    corner = zip(*(row.padded(3) for row in rows[: MOST_TITLE_ROWS + 50]), strict=True)
    found = filter(None, (_as_axis(list(cells), column) for column, cells in enumerate(corner)))
    # Where band numbers and wavelengths stand side by side, take the wavelengths.
    return min(found, key=lambda axis: (axis.start.counted, not axis.named), default=None)


def _as_axis(cells: list[str], column: int) -> Axis | None:
    names = [parse_band_name(cell) for cell in cells]
    for row, first in enumerate(names[:MOST_TITLE_ROWS]):
        if first is None:
            continue
        window = names[row : row + 50]
        alike = {at: name for at, name in enumerate(window) if name and name.stem == first.stem}
        if not {0, 1, 2} <= alike.keys() or len(alike) < len(window) * 0.6:
            continue
        bands = Bands.from_names(alike)
        above = cells[max(0, row - 4) : row]
        named = bool(bands.unit) or any(map(names_the_axis, above))
        distinct = len(set(bands.numbers)) > 0.4 * len(bands.at)
        plausible = not bands.stem and not bands.counted and bands.numbers.min() > 0
        plausible &= bands.even or bands.numbers.min() >= SHORTEST_NM
        if distinct and bands.ordered and (named or (column == 0 and plausible)):
            return Axis(row, column, bands, above[-1] if above else "", named)
        return None
    return None
