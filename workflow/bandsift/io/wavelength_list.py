"""A user's list of band centres: one column, one row, or a column of a small table."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from bandsift.errors import InputError
from bandsift.io.arrays import Variables, find_wavelengths
from bandsift.io.formats.companions import readable_format
from bandsift.io.formats.registry import ENVI, TEXT, XML
from bandsift.io.tables.cells import find_separator, split_rows
from bandsift.io.tables.numbers import parse_number
from bandsift.io.text import read_text
from bandsift.io.wavelengths import BandList, find_unit

MAX_BYTES = 10 * 2**20
UNIT_AFTER_NUMBER = re.compile(
    r"(?<=\d) *[(\[]?(nm|[uμ]m|nanomet\w+|micro\w+|cm\^?[-−]1|Å)\b[)\]]?", re.I
)
HEADING = re.compile(r"wave|cent(er|re)|lambda|λ|^c?wv?l|longueur|wellenl|longitud", re.I)
COMMENT = re.compile(r"\s*(#+|//|%)(?!N/A|[A-Z/0]+[!?])")
WIDTH = re.compile(r"fwhm|width", re.I)


Wavelengths = Sequence[float] | np.ndarray | str | PathLike[str]


def as_band_list(wavelengths: Wavelengths | None) -> BandList | None:
    """The setting `wavelengths`, which is a list or a file of one."""
    if not isinstance(wavelengths, str | PathLike):
        return None if wavelengths is None else BandList(np.ravel(wavelengths))
    if not (path := Path(wavelengths).expanduser()).is_file():
        raise InputError(f"The list of wavelengths {path} is not a file. Check the path.")
    return read_band_list(path)


def read_band_list(path: Path) -> BandList:
    if path.suffix.lower() == ".xml" and path.is_file():
        return XML.load("wavelengths")(path)
    found = readable_format(path)
    if "arrays" in found.readers:
        return _from_arrays(path, found.load("arrays")(path))
    if path.suffix.lower() in found.suffixes and "wavelengths" in found.readers:
        return found.load("wavelengths")(path)
    # scan.wl beside scan.hdr is identified as ENVI data, so that format is let through too.
    if found not in (TEXT, ENVI) or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is not a list of wavelengths. Give a text file, one to a line.")
    lines = unicodedata.normalize("NFKC", read_text(path)).splitlines()
    rows = _split(path, lines)
    content = {line: cells for line, cells in rows.items() if not COMMENT.match(cells[0])}
    if not (numeric := _lines_of_data(content)):
        raise InputError(f"{path} holds no numbers. List the wavelengths, one to a line.")
    above = [cells for line, cells in rows.items() if line < numeric[0]]
    body = {line: cells for line, cells in content.items() if numeric[0] <= line <= numeric[-1]}
    heading, cells = _wavelength_cells(path, body, above[-1] if above else [])
    for line, cell in cells:
        if _number(cell) is None:
            raise InputError(f"{path}, line {line}: '{cell}' is not a wavelength. Correct it.")
    values = parse_wavelengths([cell for _, cell in cells])
    unit = UNIT_AFTER_NUMBER.search(lines[cells[0][0] - 1])
    widths = _widths(body, above[-1] if above else [])
    return BandList(values, find_unit(unit[1] if unit else heading), *widths, source=path)


def parse_wavelengths(cells: list[str]) -> np.ndarray:
    values = np.array([_number(cell) for cell in cells])
    # Beside 950, the mark in 1,050 or 1.050 can only group thousands.
    grouped = [values.max() >= 100 and bool(re.fullmatch(r"\d\d?[.,]\d{3}", c)) for c in cells]
    return np.where(grouped, np.round(values * 1000), values)


def _widths(
    body: dict[int, list[str]], headings: list[str]
) -> tuple[np.ndarray | None, str | None]:
    """The column headed like a width, and its heading."""
    for at, heading in enumerate(headings):
        if WIDTH.search(heading) and all(len(row) == len(headings) for row in body.values()):
            return np.array([_number(row[at]) for row in body.values()], float), heading
    return None, None


def _from_arrays(path: Path, variables: Variables) -> BandList:
    lists = [(name, item) for name, item in variables.items() if item.is_numeric and item.rank == 1]
    lists = list(find_wavelengths(variables, "")) or lists
    if len(lists) != 1:
        raise InputError(
            f"{path} does not hold exactly one list of wavelengths. Call that one 'wavelength', "
            "or give a text file, one to a line."
        )
    name, item = lists[0]
    return BandList(item.values().ravel(), str(item.attrs.get("units", name)), source=path)


def _split(path: Path, lines: list[str]) -> dict[int, list[str]]:
    """The cells of each line that has any, by line number, without units after numbers."""
    bare = [UNIT_AFTER_NUMBER.sub("", line).strip("{}[] ").replace("'", "") for line in lines]
    # In 'Band 7: 450.5' the colon parts two cells.
    bare = [re.sub(r"(?<=\d):\s+", "\t", line) for line in bare]
    data = [line for line in bare if re.search(r"(^|[\s,;|])\"?\d", line)]
    # A title may hold any punctuation, so the lower half of the lines decides.
    separator = find_separator(data[len(data) // 2 :])
    if separator not in re.sub(r'"[^"]*"', "", "".join(data[len(data) // 2 :])):
        separator = "," if any(re.match(r"[\d.]+,", line) for line in data) else " "
    is_headed = any(
        HEADING.search(line) and re.search(f",.*({WIDTH.pattern})", line, re.I) for line in bare
    )
    if separator == " " or (separator == "," and not is_headed and _has_decimal_commas(data)):
        # A unit in brackets belongs to the heading before it.
        separator, bare = " ", [re.sub(r" +(?=[(\[]|nm\b)", "", line) for line in bare]
    rows = split_rows(bare, path, separator)
    return {row.line: row.cells for row in rows if re.search(r"\w", row.text)}


def _has_decimal_commas(lines: list[str]) -> bool:
    """Whether lines such as '450,5' are one number each. A table would have two columns there."""
    data = [line for line in lines if not re.match(r"\W*[^\W\d]{2}", line)] or lines
    words = [word for line in data for word in line.split() if "," in word]
    pairs = [re.fullmatch(r"(\d+),(\d+)([eE][-+]?\d+)?", word) for word in words]
    if not pairs or not all(pairs):
        return False
    # '1,450' and '2,460' are band numbers and wavelengths.
    left, right = np.array([(int(pair[1]), int(pair[2])) for pair in pairs if pair]).T
    counts = left[0] < 100 and (np.diff(left) > 0).all() and 1 < len(pairs) == len(data)
    return not (counts and right.min() >= 100)


def _number(cell: str) -> float | None:
    value = parse_number(cell)
    return None if value is None or math.isnan(value) else value


def _lines_of_data(rows: dict[int, list[str]]) -> list[int]:
    """Lines of numbers, and lines laid out as most are, perhaps with a bad cell: not the titles."""
    patterns = {
        line: tuple(_number(cell) is not None for cell in cells if cell)
        for line, cells in rows.items()
    }
    uses = Counter(patterns.values())
    usual = max(uses, key=lambda pattern: uses[pattern] * sum(pattern), default=())
    return [
        line
        for line, has in patterns.items()
        if any(has) and (has == usual or all(has) or (has[0] and len(has) == len(usual)))
    ]


def _wavelength_cells(
    path: Path, body: dict[int, list[str]], headings: list[str]
) -> tuple[str, list[tuple[int, str]]]:
    """The heading of the wavelengths, and their cells with line numbers."""
    cells = [(line, cell) for line, row in body.items() for cell in row if cell]
    numbers = [_number(cell) for _, cell in cells]
    if len(body) == 1 and numbers[0] is None:
        return cells[0][1], cells[1:]
    # One row, one column, or one rising list wrapped over several lines.
    if len(body) in (1, len(cells)) or (
        None not in numbers and (np.diff(np.array(numbers)) > 0).all()
    ):
        return " ".join(headings), cells
    width = Counter(map(len, body.values())).most_common(1)[0][0]
    names = headings if len(headings) == width else [""] * width
    columns = [
        (name, [(line, row[at] if at < len(row) else "") for line, row in body.items()])
        for at, name in enumerate(names)
        if not WIDTH.search(name)
    ]
    plausible = [column for column in columns if _could_be_wavelengths(column[1])]
    named = [column for column in plausible if HEADING.search(column[0])]
    if not plausible or len(named) > 1:
        raise InputError(
            f"{path}: cannot tell which column holds the wavelengths. "
            "Keep one column, or head exactly one 'wavelength'."
        )
    return (named or plausible)[0]


def _could_be_wavelengths(cells: list[tuple[int, str]]) -> bool:
    values = np.array([value for _, cell in cells if (value := _number(cell)) is not None])
    if len(values) <= len(cells) / 2:
        return False
    return bool(values.min() >= 100 or (values % 1).any())
