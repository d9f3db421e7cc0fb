"""One spectrum as columns of text."""

from pathlib import Path

from bandsift.errors import InputError
from bandsift.io.instruments.reading import Reading
from bandsift.io.instruments.text_block import find_block
from bandsift.io.tables.bands import is_ordered
from bandsift.io.tables.layout import NoSpectraError
from bandsift.io.tables.words import declared_unit, result_named, stated_unit
from bandsift.io.wavelengths import SHORTEST_NM

# A larger file is a table of many spectra.
MOST_BYTES, MOST_COLUMNS = 10 * 2**20, 6


def read_columns(path: Path, variable: str | None = None) -> Reading:
    """`variable` is the heading of the column of values, where there are several."""
    block = find_block(path)
    axis, columns = block.axis, block.value_columns(variable)
    if len(columns) != 1:
        listed = f" ({', '.join(filter(None, block.names[:8]))})" if any(block.names) else ""
        raise InputError(
            f"{path} has {len(block.names)} columns{listed}, but a file in a folder holds one "
            "spectrum. Name its column as `variable`. If it holds the labels, name it as "
            "`labels`; if many spectra, name it in place of the folder."
        )
    heading = [block.names[axis]] if any(block.names) else block.above[-1:]
    unit = stated_unit(heading) or declared_unit(block.above)
    positions, values = block.read(axis, columns[0])
    note = ""
    if not unit and path.suffix.lower() == ".dpt" and positions.min() > SHORTEST_NM:
        unit, note = "cm-1", "OPUS's data point tables (.dpt) are taken to list wavenumbers."
    return Reading(positions, values[None], unit, result_named(block.names[columns[0]]) or "", note)


def holds_one_spectrum(path: Path) -> bool:
    if path.stat().st_size > MOST_BYTES:
        return False
    try:
        block = find_block(path)
    except NoSpectraError:
        return False
    if len(block.names) > MOST_COLUMNS or len(block.value_columns(None)) != 1:
        return False
    # A long table repeats its wavelengths.
    (positions,) = block.read(block.axis)
    return is_ordered(positions) and len(set(positions)) > 0.9 * len(positions)
