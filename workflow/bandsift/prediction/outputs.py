"""Which files a prediction writes, and that none of them is a file that it reads."""

from collections.abc import Iterable
from pathlib import Path

from bandsift.errors import InputError


def is_map(output: Path) -> bool:
    return output.suffix.lower() in (".tif", ".tiff")


def legend_beside(output: Path) -> Path:
    return output.with_name(f"{output.name}.aux.xml")


def overviews_beside(output: Path) -> Path:
    """What a GIS may have built from an earlier map of this name."""
    return output.with_name(f"{output.name}.ovr")


def overlay_beside(output: Path) -> Path:
    return output.with_suffix(".overlay.png")


def check_output(output: Path, inputs: Iterable[Path], overwrite: bool) -> None:
    if output.is_dir() or not (is_map(output) or output.suffix.lower() == ".csv"):
        raise InputError(
            f"{output}: the output must be a file whose name ends in .tif, for a map, or in .csv, "
            "for a row for each spectrum or object."
        )
    beside = (legend_beside, overviews_beside) if is_map(output) else (overlay_beside,)
    # The folders on the way may not exist yet, as in new/../scene.tif.
    written = [path.resolve() for path in (output, *(name(output) for name in beside))]
    for path in inputs:
        if path.exists() and any(other.exists() and other.samefile(path) for other in written):
            raise InputError(
                f"Writing {output} would replace {path}, which is an input. Choose another name."
            )
    if written[0].exists() and not overwrite:
        raise InputError(f"{output} already exists. Choose another name, or pass --overwrite.")
