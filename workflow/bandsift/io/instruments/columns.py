"""One spectrum as columns of text, under any header."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path

import numpy as np

from bandsift.errors import InputError
from bandsift.io.instruments.reading import Reading
from bandsift.io.tables.cells import NUMBER
from bandsift.io.tables.layout import MOST_TITLE_ROWS, NoSpectraError
from bandsift.io.tables.numbers import parse_number
from bandsift.io.tables.words import declared_unit, result_named, stated_unit

# In the order in which they are tried. None is any run of spaces.
SEPARATORS = (";", "\t", None, ",", "|")


def read_columns(path: Path, variable: str | None = None) -> Reading:
    """`variable` is the heading of the column of values, where there are several."""
    above, names, numbers = split_text(path)
    if numbers.shape[1] == 2:
        column = 1
    else:
        named = [at for at, name in enumerate(names) if at and _is_wanted(name, variable)]
        if len(named) != 1:
            raise InputError(
                f"{path} has {numbers.shape[1]} columns ({', '.join(names[:8]).strip(', ')}), but "
                "a file in a folder holds one spectrum. Name its column as `variable`, or, if this "
                "is a table of many spectra, name the file in place of the folder."
            )
        column = named[0]
    unit = stated_unit(names[:1]) or declared_unit(above)
    return Reading(numbers[:, 0], numbers[None, :, column], unit, result_named(names[column]) or "")


def _is_wanted(name: str, variable: str | None) -> bool:
    return name.casefold() == variable.casefold() if variable else bool(result_named(name))


def decode(path: Path) -> str:
    """Only numbers and keywords are needed, so a legacy encoding is not worth detecting."""
    data = path.read_bytes()
    is_wide = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8-sig", "replace")


def split_text(path: Path, after: str = "") -> tuple[list[str], list[str], np.ndarray]:
    """The lines above a file's block of numbers, the columns' headings, and the numbers.

    With `after`, the block follows a line that starts with this word.
    """
    lines = decode(path).replace('"', "").splitlines()
    top = lines[:MOST_TITLE_ROWS]
    begin = next((at for at, line in enumerate(top) if line.lower().startswith(after)), 0)
    starts = (
        (at, separator)
        for at in range(begin, len(top))
        if lines[at].lstrip(" \t+-.")[:1].isdecimal()
        for separator in SEPARATORS
        if _starts_block(lines[at : at + 12], separator)
    )
    if (found := next(starts, None)) is None:
        raise NoSpectraError(f"{path} holds no columns of wavelengths and values.")
    start, separator = found
    width, end = len(_cells(lines[start], separator)), len(lines)
    while not _is_number(_cells(lines[end - 1], separator)[0]):
        end -= 1
    body = lines[start:end]
    if separator != "," and any("," in line for line in body[:: len(body) // 20 + 1]):
        body = "\n".join(body).replace(",", ".").split("\n")
    try:
        numbers = np.loadtxt(body, delimiter=separator, usecols=range(width), comments=None)
    except ValueError:
        numbers = _parse_slowly(path, lines[:end], start, separator, width)
    above = [line for line in lines[:start] if line.strip(" \t,;")]
    for line in reversed(above[-2:]):
        for mark in (separator, "\t", ",", ";"):
            if len(names := _cells(line, mark)) == width:
                return above, names, numbers
    return above, [*above[-1:], *[""] * width][:width], numbers


def _cells(line: str, separator: str | None) -> list[str]:
    return [cell.strip() for cell in line.strip().rstrip(separator).split(separator)] or [""]


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def _starts_block(lines: list[str], separator: str | None) -> bool:
    rows = [_cells(line, separator) for line in lines if line.strip(" \t,;")][:3]
    return len(rows) == 3 and all(
        len(cells) == len(rows[0]) > 1
        and _is_number(cells[0])
        and all(parse_number(cell) is not None for cell in cells[1:])
        for cells in rows
    )


def _parse_slowly(
    path: Path, lines: list[str], start: int, separator: str | None, width: int
) -> np.ndarray:
    """Numbers with gaps among them, or else an error that names the line."""
    rows = []
    for number, line in enumerate(lines[start:], start + 1):
        if not line.strip(" \t,;") or line.startswith("#"):
            continue
        cells = [cell.strip() for cell in line.split(separator)][:width]
        values = [parse_number(cell) for cell in cells]
        if None in values or len(values) < width or not _is_number(cells[0]):
            shown = re.sub(r"\s+", " ", line.strip())[:60]
            raise InputError(
                f"{path}, line {number}: '{shown}' is not {width} numbers. Correct it."
            )
        rows.append(values)
    return np.array(rows)
