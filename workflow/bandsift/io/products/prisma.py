"""PRISMA: two cubes of counts, stored (row, band, column), and the file's attributes."""

from pathlib import Path

import numpy as np

from bandsift.errors import InputError
from bandsift.io.arrays import Variable, Variables
from bandsift.io.cubes.conventions import epsg_as_wkt
from bandsift.io.cubes.raster import Raster
from bandsift.io.cubes.stack import stack_bands
from bandsift.io.cubes.variables import open_variable

# HCO holds the co-registered cubes. L1 also has HRC, in which they are not.
CUBES = r"HDFEOS/SWATHS/PRS_L\w+_H(CO|RC)/Data Fields/(VNIR|SWIR)_Cube"
PIXEL_METRES = 30


def open_prisma(path: Path, variables: Variables, cubes: list[str]) -> Raster:
    cubes = sorted([name for name in cubes if "_HCO/" in name] or cubes, reverse=True)
    raster = stack_bands([_open_detector(path, variables, name) for name in cubes])
    level = cubes[0].split("_")[1]
    content = "surface reflectance" if level in ("L2C", "L2D") else "radiance"
    both = ", with its VNIR and SWIR cubes as one" * (len(cubes) > 1)
    raster.notes = [f"This is PRISMA {level} {content}{both}."]
    raster.fill = np.zeros(raster.shape[2], raster.dtype)
    if level == "L2D":
        _place(raster, variables[cubes[0]])
    return raster


def _open_detector(path: Path, variables: Variables, name: str) -> Raster:
    raster = open_variable(path, variables, name, layout="ybx")
    stated, detector = variables[name].stated, name[-9:-5].lower()
    centres, top = stated(f"listcw{detector}"), stated(f"l2scale{detector}max")
    factor = stated(f"scalefactor{detector}")
    if np.size(centres) != raster.shape[2] or (top is None and factor is None):
        raise InputError(
            f"{path} is laid out as a PRISMA product, but its attributes lack the wavelengths or "
            f"the scale of the {detector.upper()} cube. Use the file as it was delivered."
        )
    raster.wavelengths, raster.wavelength_unit = np.ravel(centres), "nm"
    raster.fwhm = stated(f"listfwhm{detector}")
    if (flags := stated(f"listcw{detector}flags")) is not None:
        raster.good = np.ravel(flags) != 0
    if top is None:
        raster.gain, raster.offset = 1 / _number(factor), -_number(stated(f"offset{detector}", 0))
    else:
        raster.offset = _number(stated(f"l2scale{detector}min", 0))
        raster.gain = (_number(top) - raster.offset) / 65535
    return raster


def _place(raster: Raster, cube: Variable) -> None:
    """The corners that the file gives are the centres of the corner pixels."""
    east, north, code = map(
        cube.stated, ("productulcornereasting", "productulcornernorthing", "epsgcode")
    )
    if east is None or north is None or code is None:
        return
    west, top = _number(east) - PIXEL_METRES / 2, _number(north) + PIXEL_METRES / 2
    raster.transform = (PIXEL_METRES, 0.0, west, 0.0, -PIXEL_METRES, top)
    raster.crs, raster.swath = epsg_as_wkt(code), None


def _number(attribute: object) -> float:
    return float(np.asarray(attribute).item())
