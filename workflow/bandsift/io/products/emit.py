"""NASA's EMIT: a cube as the sensor saw it, and a table that says where each pixel goes."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bandsift.errors import InputError
from bandsift.io.arrays import Variable, Variables, as_text
from bandsift.io.cubes.conventions import epsg_as_wkt
from bandsift.io.cubes.raster import Raster
from bandsift.io.cubes.variables import open_variable

CUBES = r"reflectance|radiance|reflectance_uncertainty|mask|obs"
TABLES = ("location/glt_y", "location/glt_x")
# A strip of the map crosses the sensor's rows at a slant, so they are read a few at a time.
ROWS_A_READ = 64


def open_emit(path: Path, variables: Variables, cubes: list[str]) -> Raster | None:
    name = min(cubes, key=CUBES.split("|").index)
    # Many files have an array called 'reflectance'; only EMIT's have the lookup tables.
    if not variables.keys() >= set(TABLES):
        return None
    if name not in ("reflectance", "radiance"):
        raise InputError(
            f"{path} is EMIT's '{name}' file, which holds no spectra. Name the granule's L2A_RFL "
            "file, or its L1B_RAD."
        )
    swath = open_variable(path, variables, name)
    swath.notes = [f"This is EMIT {name}."]
    if (corner := variables[name].stated("geotransform")) is None:
        return swath
    west, a, b, north, d, e = np.ravel(corner).tolist()
    rows, columns = (variables[table] for table in TABLES)
    return replace(
        swath,
        shape=(rows.shape[0], rows.shape[1], swath.shape[2]),
        dtype=np.result_type(swath.dtype, np.float32),
        read=LookUp(swath, rows, columns),
        chunk_rows=ROWS_A_READ,
        transform=(a, b, west, d, e, north),
        crs=as_text(variables[name].stated("spatialref", "")) or epsg_as_wkt(4326),
        swath=None,
        notes=[f"This is EMIT {name}, placed on the map by its lookup table."],
    )


@dataclass(frozen=True)
class LookUp:
    """Windows of the map. The tables count the swath's rows and columns from 1; 0 is outside."""

    swath: Raster
    rows: Variable
    columns: Variable

    def __call__(self, rows: slice, columns: slice, bands: np.ndarray) -> np.ndarray:
        lines, samples = (
            np.nan_to_num(table.open()[rows, columns]).astype(int) - 1
            for table in (self.rows, self.columns)
        )
        inside = (lines >= 0) & (samples >= 0)
        if (lines[inside] >= self.swath.shape[0]).any() or (
            samples[inside] >= self.swath.shape[1]
        ).any():
            raise InputError(
                f"{self.swath.path}: the lookup table points outside the cube, as after cropping "
                "only one of the two. Use the file as it was delivered."
            )
        dtype = np.result_type(self.swath.dtype, np.float32)
        values = np.full((*lines.shape, len(bands)), np.nan, dtype)
        parts = np.where(inside, lines // ROWS_A_READ, -1)
        for part in np.unique(parts[inside]):
            y, x = lines[here := parts == part], samples[here]
            block = self.swath.read(slice(y.min(), y.max() + 1), slice(x.min(), x.max() + 1), bands)
            values[here] = block[y - y.min(), x - x.min()]
        return values
