"""Telling which product a file is, and handing it to that product's module."""

import re
from pathlib import Path

from bandsift.errors import InputError
from bandsift.io.arrays import Variables
from bandsift.io.cubes.raster import Raster
from bandsift.io.cubes.variables import resolve_name
from bandsift.io.faults import reading
from bandsift.io.products import dlr, emit, pace, prisma, tanager, wyvern
from bandsift.io.products.names import DLR_IMAGE, DLR_QUICK_LOOK, WYVERN

# Each is known by the names of its arrays, whatever the file is called.
IN_ONE_FILE = (
    ("a PRISMA product", prisma.CUBES, prisma.open_prisma),
    ("a Tanager product", tanager.CUBES, tanager.open_tanager),
    ("an EMIT product", emit.CUBES, emit.open_emit),
    ("a PACE product", pace.CUBES, pace.open_pace),
)


def open_product(path: Path, variables: Variables, variable: str | None) -> Raster | None:
    """The cube of a product in one file. None if it is none, or `variable` names another array."""
    names = [resolve_name(path, variables, variable)] if variable else list(variables)
    for title, pattern, read in IN_ONE_FILE:
        if cubes := [n for n in names if re.fullmatch(pattern, n) and len(variables[n].shape) == 3]:
            with reading(path, title):
                return read(path, variables, cubes)
    return None


def apply_product(raster: Raster) -> None:
    """Add to an image what the other files of its product say about it."""
    name, named_wyvern = raster.path.name, WYVERN.fullmatch(raster.path.name)
    if found := DLR_QUICK_LOOK.fullmatch(name):
        spectra = f"{found['product']}-SPECTRAL_IMAGE"
    elif named_wyvern and named_wyvern["part"]:
        spectra = f"{named_wyvern['product']}.tiff"
    else:
        if DLR_IMAGE.fullmatch(name):
            dlr.apply_metadata(raster)
        elif named_wyvern:
            wyvern.apply_metadata(raster)
        return
    raise InputError(
        f"{raster.path} is a preview or a quality layer. The spectra are in {spectra}."
    )
