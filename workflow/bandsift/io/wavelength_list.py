"""A user's list of band centres: one column, one row, or a column of a small table."""

import csv
import re
from collections import Counter
from pathlib import Path

import numpy as np

from bandsift.errors import InputError
from bandsift.io.companions import format_of
from bandsift.io.envi_header import read_header
from bandsift.io.text import read_text
from bandsift.io.wavelengths import are_band_numbers, find_unit

MAX_BYTES = 10 * 2**20
NUMBER = re.compile(r"([-+]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?)\s*(\D*|cm\^?-1)")
HEADING = re.compile(r"wave|cent(er|re)|lambda|λ|^c?wv?l|longueur|wellenl|longitud", re.I)
WIDTH = re.compile(r"fwhm|width", re.I)


def read_wavelength_list(path: Path) -> tuple[np.ndarray, str | None]:
    """The values in the file's order, and the text that may name their unit."""
    if format_of(path) not in ("other", "envi") or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is not a list of wavelengths. Give a text file, one to a line.")
    if path.suffix.lower() == ".hdr":
        header = read_header(path)
        if (values := header.numbers("wavelength")) is None:
            raise InputError(f"{path} lists no wavelengths. Give a text file, one to a line.")
        return values, header.text("wavelength units")
    rows = _split(read_text(path))
    numeric = [number for number, cells in rows.items() if _holds_data(cells)]
    if not numeric:
        raise InputError(f"{path} holds no numbers. List the wavelengths, one to a line.")
    above = [cells for number, cells in rows.items() if number < numeric[0]]
    body = {number: cells for number, cells in rows.items() if numeric[0] <= number <= numeric[-1]}
    heading, found = _wavelength_cells(path, body, above[-1] if above else [])
    values = []
    for line, cell in found:
        if (value := _number(cell)) is None:
            raise InputError(f"{path}, line {line}: '{cell}' is not a wavelength. Correct it.")
        values.append(value)
    return np.array(values), find_unit(found[0][1]) or find_unit(heading)


def _split(text: str) -> dict[int, list[str]]:
    """The cells of each line that has any, by line number."""
    lines = {
        number: line.strip("{}[] ")
        for number, line in enumerate(text.splitlines(), 1)
        if re.search(r"\w", line) and not re.match(r"\s*(#|//|%)", line)
    }
    data = [line for line in lines.values() if re.search(r"(^|[,;\t|])[\"'\s]*\d", line)]
    separator = next((mark for mark in ";\t|" if any(mark in line for line in data)), None)
    if separator is None:
        separator = "," if _commas_separate(data) else " "
    if separator == " ":
        # A unit after a space belongs to the number or heading before it.
        glue = re.compile(r"\s+(?=[(\[]|(nm|[uµμ]m|cm-1)\b)")
        lines = {number: " ".join(glue.sub("", line).split()) for number, line in lines.items()}
    rows = {}
    for number, line in lines.items():
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        rows[number] = [cell.strip().strip("'") for cell in cells]
    return rows


def _commas_separate(lines: list[str]) -> bool:
    """False if there are no commas, or if they are decimal marks as in '450,5'."""
    words = [word.strip('"') for line in lines for word in line.split() if "," in word]
    if not words:
        return False
    if not all(re.fullmatch(r"\d+,\d+([eE][-+]?\d+)?(nm|[uµμ]m)?", word) for word in words):
        return True
    return len(words) > 1 and are_band_numbers([word.partition(",")[0] for word in words])


def _number(cell: str) -> float | None:
    if not (match := NUMBER.fullmatch(cell)) or (match[2] and not find_unit(match[2])):
        return None
    digits = re.sub(r"[' ]", "", match[1])
    if "," in digits and "." in digits:
        digits = digits.replace(min(",.", key=digits.index), "")
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        return None


def _holds_data(cells: list[str]) -> bool:
    """Whether a row is numbers, perhaps after a name such as 'B1', and not a title."""
    filled = [cell for cell in cells if cell]
    numbers = [_number(cell) is not None for cell in filled]
    if not any(numbers):
        return False
    return numbers[0] or sum(numbers) > 1 or bool(re.fullmatch(r"(?i)b(and)?[ _]?\d+", filled[0]))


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
