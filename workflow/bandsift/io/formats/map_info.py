"""ENVI's 'map info' as an affine transform and a coordinate system."""

import math
import re
import warnings
from pathlib import Path

from bandsift.errors import InputError
from bandsift.io.cubes.raster import Raster, Transform, same_grid

# Some programs drop the equals sign when they save a header again.
KEYWORD = re.compile(r"(units|rotation)\s*[=:]?\s*(.*)", re.I)
PER_DEGREE = {"seconds": 3600, "minutes": 60, "radians": math.pi / 180}
# The northings of UTM's latitude band S, which lies at 32° to 40° north.
BAND_S = (3_500_000, 4_470_000)


def apply_map_info(
    raster: Raster, map_info: str, projection_info: str | None = None, crs: str | None = None
) -> None:
    """Place the raster. A stated `crs` counts for more than the projection that ENVI names."""
    items = [item.strip() for item in map_info.strip("{} ").split(",")]
    options = {found[1].lower(): found[2] for found in map(KEYWORD.fullmatch, items) if found}
    name, *fields = (item for item in items if not KEYWORD.fullmatch(item))
    try:
        column, row, *figures = map(float, fields[:6])
        east, north, width, height = figures
        degrees = float(options.get("rotation", 0))
    except ValueError:
        raise InputError(
            f"{raster.path}: the map info '{map_info}' does not give a tie pixel, its coordinates "
            "and the pixel size. Correct or delete it."
        ) from None
    rest = fields[6:]
    if name.lower().startswith("geographic"):
        figures = _in_degrees(figures, options.pop("units", ""), raster.path)
        east, north, width, height = figures
    elif name.lower() == "utm" and rest:
        rest = _spell_out_zone(rest, north, raster.notes)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    a, b, d, e = width * cos, height * sin, width * sin, -height * cos
    if abs(degrees) == 180:
        # This is how GDAL writes, and reads, an image whose first row is the southernmost.
        a, b, d, e = width, 0.0, 0.0, height
    left, up = column - 1, row - 1
    raster.transform = (a, b, east - a * left - b * up, d, e, north - d * left - e * up)
    keywords = (f"{key}={value}" for key, value in options.items())
    tidy = ", ".join([name, *map(str, (column, row, *figures)), *rest, *keywords])
    understood, shown = (_ask_gdal(text, projection_info) for text in (tidy, map_info))
    raster.crs = crs or understood[1]
    if not (
        same_grid(raster.transform, shown[0], raster.shape) and (crs or shown[1] == raster.crs)
    ):
        raster.gdal_grid = {
            "gdal_transform": shown[0],
            "gdal_crs": crs or shown[1] or "",
            "gdal_misreads": int(not same_grid(understood[0], shown[0], raster.shape))
            or int(not crs and shown[1] != raster.crs),
        }
        raster.notes.append(
            "GDAL and QGIS place this image a little otherwise than its header does."
        )


def _in_degrees(figures: list[float], unit: str, path: Path) -> list[float]:
    per_degree = PER_DEGREE.get(unit.lower(), 1)
    if per_degree > 1 and 0 < abs(figures[0]) <= 180 and abs(figures[1]) <= 90:
        raise InputError(
            f"{path}: the map info says units={unit}, but its coordinates ({figures[0]:g}, "
            f"{figures[1]:g}) look like degrees. Give them, and the pixel size, in one unit."
        )
    return [figure / per_degree for figure in figures]


def _spell_out_zone(fields: list[str], northing: float, notes: list[str]) -> list[str]:
    """'15, T, WGS-84' or '15T, WGS-84' as '15, North, WGS-84'."""
    found = re.fullmatch(r"(\d+)[\s,]*(north|south|[c-x])\b[\s,]*(.*)", ",".join(fields), re.I)
    if not found:
        return fields
    zone, letter, datum = found[1], found[2].upper(), found[3]
    is_band_s = letter == "S" and BAND_S[0] < northing < BAND_S[1]
    side = "North" if is_band_s or (letter >= "N" and letter[0] != "S") else "South"
    if len(letter) == 1:
        notes.append(f"The UTM zone {zone}{letter} is taken as {zone} {side}.")
    return [zone, side, *filter(None, datum.split(","))]


def _ask_gdal(map_info: str, projection_info: str | None) -> tuple[Transform, str | None]:
    """The grid that GDAL reads, with WKT from its tables of ENVI's projections and datums."""
    from rasterio.io import MemoryFile

    header = f"ENVI\nsamples = 2\nlines = 1\nbands = 1\ndata type = 1\nmap info = {{{map_info}}}\n"
    if projection_info:
        header += f"projection info = {{{projection_info}}}\n"
    with warnings.catch_warnings(action="ignore"), MemoryFile(b"\0\0", filename="map.img") as data:
        folder = Path(data.name).parent.name
        with MemoryFile(header.encode(), folder, "map.hdr"), data.open(driver="ENVI") as image:
            transform, crs = tuple(image.transform)[:6], image.crs
    is_on_earth = crs and (crs.is_projected or crs.is_geographic)
    return transform, crs.to_wkt() if is_on_earth else None
