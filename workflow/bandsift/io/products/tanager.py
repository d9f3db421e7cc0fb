"""Planet's Tanager: HDF-EOS5 with the bands first. Its attributes describe them in usual words."""

import re
from pathlib import Path

from bandsift.io.arrays import Variables, as_text
from bandsift.io.cubes.conventions import epsg_as_wkt
from bandsift.io.cubes.raster import Raster
from bandsift.io.cubes.variables import open_variable

# Ortho products are GRIDS. Basic ones are SWATHS, with a latitude and longitude for each pixel.
CUBES = r"HDFEOS/(GRIDS|SWATHS)/HYP/Data Fields/(surface_reflectance|toa_radiance)"
STRUCTURE = "HDFEOS INFORMATION/StructMetadata.0"


def open_tanager(path: Path, variables: Variables, cubes: list[str]) -> Raster:
    name = min(cubes)
    raster = open_variable(path, variables, name, layout="byx")
    content = "surface reflectance" if name.endswith("reflectance") else "radiance"
    raster.notes = [f"This is Tanager {content}."]
    if "/GRIDS/" in name and STRUCTURE in variables:
        _place(raster, as_text(variables[STRUCTURE].values()), variables[name].stated("epsgcode"))
    return raster


def _place(raster: Raster, structure: str, code: object) -> None:
    """HDF-EOS gives a grid's outer corners, and a UTM zone that is negative in the south."""
    first, last = (
        re.search(rf"{corner}Mtrs\s*=\s*\((.+?),(.+?)\)", structure)
        for corner in ("UpperLeftPoint", "LowerRight")
    )
    if not first or not last:
        return
    west, north, east, south = map(float, first.groups() + last.groups())
    rows, columns, _ = raster.shape
    raster.transform = ((east - west) / columns, 0.0, west, 0.0, (south - north) / rows, north)
    if code is None and (zone := re.search(r"ZoneCode\s*=\s*(-?)(\d+)", structure)):
        code = (32700 if zone[1] else 32600) + int(zone[2])
    raster.crs, raster.swath = None if code is None else epsg_as_wkt(code), None
