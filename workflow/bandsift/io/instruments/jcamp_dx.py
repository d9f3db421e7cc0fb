"""JCAMP-DX files: one spectrum, or several as linked blocks."""

import re
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np

from bandsift.errors import InputError, offer_choices
from bandsift.io.faults import reading
from bandsift.io.instruments.columns import decode
from bandsift.io.instruments.reading import Reading, import_extra, offer_others, refuse_axis
from bandsift.io.tables.words import spectral_unit

# The last line of a compressed table only repeats a value, and some programs write 0 for it.
FAILED_CHECK = re.compile(r"Y-Check failed(?!.* is 0\.0\.$)", re.MULTILINE)


def read_jcamp(path: Path, variable: str | None = None) -> Reading:
    """`variable` is the ##YLABEL or ##YUNITS of the blocks to read, where they differ."""
    library = import_extra("jcamp", path, "a JCAMP-DX file")
    text = re.sub(r"\$\$.*", "", decode(path))
    # The library would keep only the last of several files that were written end to end.
    blocks = [
        block
        for block in re.split(r"(?im)^\s*(?=##TITLE\s*=)", text)
        if re.search(r"(?i)##XY(DATA|POINTS)\s*=", block)
    ]
    if not blocks:
        raise InputError(
            f"{path} has no ##XYDATA or ##XYPOINTS: it holds peaks, NTUPLES or no data. "
            "Export the whole spectrum."
        )
    # The library prints its doubts, and goes on.
    with reading(path, "JCAMP-DX"), redirect_stdout(StringIO()) as doubts:
        spectra = [library.read(map(str.strip, block.splitlines())) for block in blocks]
    quantities = list(dict.fromkeys(map(_quantity, spectra)))
    if (quantity := variable.lower() if variable else quantities[0]) not in quantities:
        raise InputError(f"{path} has no block '{variable}'. {offer_choices(variable, quantities)}")
    spectra = [spectrum for spectrum in spectra if _quantity(spectrum) == quantity]
    first = spectra[0]
    if FAILED_CHECK.search(doubts.getvalue()) or any(len(s["x"]) != len(s["y"]) for s in spectra):
        raise InputError(
            f"{path}: the values do not agree with ##NPOINTS or their own checks. The file is cut "
            "short, or compressed in a rare way. Export it again without compression."
        )
    if not all(np.array_equal(other["x"], first["x"]) for other in spectra):
        raise InputError(f"{path}: its spectra have different axes. Save each on its own.")
    stated = str(first.get("xunits", ""))
    if (unit := spectral_unit(stated)) is None and stated and "arbitrary" not in stated.lower():
        raise refuse_axis(path, stated)
    width = first.get("resolution")
    values = np.array([spectrum["y"] for spectrum in spectra])
    width = width if isinstance(width, int | float) else None
    return Reading(first["x"], values, unit, quantity, offer_others(quantity, quantities), width)


def _quantity(spectrum: dict[str, Any]) -> str:
    return str(spectrum.get("ylabel") or spectrum.get("yunits", "")).lower()
