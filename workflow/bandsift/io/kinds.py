"""Whether a path holds rows or an image. Every command and the workflow ask here."""

from pathlib import Path

from bandsift.io.formats.companions import expected_format, is_library
from bandsift.io.trays.folders import find_scans


def is_table(path: Path, variable: str | None = None) -> bool:
    """True of spectra in rows and of capture sheets; false of cubes and their labels."""
    if find_scans(path):
        return False
    name = expected_format(path).name
    if name == "mat" and path.is_file():
        # It can be either, and opening it is too slow for every start of the workflow.
        from bandsift.io.mat_contents import holds_table

        return holds_table(path, variable)
    return name in ("other", "instrument") or is_library(path)
