"""PACE's Ocean Color Instrument: swaths in netCDF, with a latitude and longitude for each pixel."""

from pathlib import Path

from bandsift.io.arrays import Variables
from bandsift.io.cubes.raster import Raster
from bandsift.io.cubes.stack import stack_bands
from bandsift.io.cubes.variables import open_variable

CONTENTS = {
    "geophysical_data/Rrs": "remote-sensing reflectance, per steradian",
    "geophysical_data/rhos": "surface reflectance",
    "observation_data/rhot_blue": "top-of-atmosphere reflectance",
    "observation_data/rhot_red": "top-of-atmosphere reflectance",
    "observation_data/rhot_SWIR": "top-of-atmosphere reflectance",
}
CUBES = "|".join(CONTENTS)


def open_pace(path: Path, variables: Variables, cubes: list[str]) -> Raster:
    cubes = [name for name in CONTENTS if name in cubes]
    if cubes[0].startswith("geophysical_data"):
        raster = open_variable(path, variables, cubes[0])
    else:
        raster = stack_bands([_open_detector(path, variables, name) for name in cubes])
    raster.notes = [f"This is PACE {CONTENTS[cubes[0]]}."]
    return raster


def _open_detector(path: Path, variables: Variables, name: str) -> Raster:
    """L1B has a cube for each detector, with the bands first."""
    raster = open_variable(path, variables, name, layout="byx")
    prefix = f"sensor_band_parameters/{name.rpartition('_')[2]}"
    raster.wavelengths, raster.wavelength_unit = variables[f"{prefix}_wavelength"].values(), "nm"
    widths = variables.get(f"{prefix}_bandpass")
    raster.fwhm = widths.values() if widths else None
    return raster
