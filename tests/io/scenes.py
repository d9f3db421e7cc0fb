"""Small scenes for the tests of cubes and labels."""

import warnings

import numpy as np
import rasterio

VALUES = np.arange(1, 7 * 5 * 4 + 1).reshape(7, 5, 4)
WAVELENGTHS = [450.5, 550.25, 650.0, 1050.75]
UTM = {"crs": "EPSG:32611", "transform": rasterio.Affine(2, 0, 500000, 0, -2, 4100000)}
UTM_MAP_INFO = "{UTM, 1, 1, 500000, 4100000, 2, 2, 11, North, WGS-84}"
AXES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}
CODES = {"u1": 1, "i2": 2, "i4": 3, "f4": 4, "f8": 5, "u2": 12, "u4": 13, "i8": 14, "u8": 15}


def braces(values):
    return "{" + ", ".join(map(str, values)) + "}"


def write_envi(folder, values=VALUES, dtype="<f4", interleave="bil", name="scan.img", **changes):
    """Write a pair and return the header's path. A field set to None is left out."""
    values = np.atleast_3d(values)
    fields = dict(zip(("lines", "samples", "bands"), values.shape, strict=True))
    fields |= {"data_type": CODES[dtype[1:]], "byte_order": int(dtype[0] == ">")}
    fields |= {"interleave": interleave} | changes
    data = folder / name
    data.write_bytes(values.astype(dtype).transpose(AXES[interleave.lower()]).tobytes())
    lines = [f"{key.replace('_', ' ')} = {v}" for key, v in fields.items() if v is not None]
    data.with_suffix(".hdr").write_text("\n".join(["ENVI", *lines, ""]), encoding="utf-8")
    return data.with_suffix(".hdr")


def write_geotiff(path, values=VALUES, dtype="int16", describe=lambda image: None, **options):
    values = np.atleast_3d(values).astype(dtype)
    size = dict(zip(("height", "width", "count"), values.shape, strict=True))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.open(path, "w", dtype=dtype, **size, **options) as image:
            describe(image)
            image.write(values.transpose(2, 0, 1))
    return path


def as_grid(labels, shape=(7, 5)):
    grid = np.zeros(shape, int)
    grid[labels.rows, labels.columns] = labels.codes
    return grid


def notes_of(cube):
    return " ".join(cube.attrs["notes"])
