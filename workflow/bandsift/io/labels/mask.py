"""A scene's mask: the pixels to keep, from any file that could hold labels."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import xarray as xr

from bandsift.errors import InputError
from bandsift.io.formats.envi_roi import is_roi_text, read_roi_text
from bandsift.io.labels.agreement import grids_for
from bandsift.io.labels.raster import read_mask_raster
from bandsift.io.labels.read import read_features
from bandsift.io.labels.types import check_pixel_count


def read_scene_mask(path: Path, cube: xr.DataArray) -> np.ndarray:
    """True (y, x) inside the file's polygons or regions, or where its image is above 0."""
    check_pixel_count(path, (cube.sizes["y"], cube.sizes["x"]))
    cube = next(iter(grids_for(path, cube).values()))
    try:
        kept = _read(path, cube, None)
    except InputError as error:
        if "`labels_variable`" not in str(error):
            raise InputError(f"The mask cannot be used. {error}") from error
        with suppress(InputError):
            return _read(path, cube, "mask")
        raise InputError(
            f"{path} holds several arrays or layers, and no usable one that is called 'mask'. "
            "Call the mask that, or save it alone."
        ) from error
    if not kept.any():
        raise InputError(f"{path} keeps no pixel. A mask is above 0 at the pixels to keep.")
    return kept


def _read(path: Path, cube: xr.DataArray, variable: str | None) -> np.ndarray:
    if features := read_features(path, cube, variable):
        from bandsift.io.labels.shapes import cover_features

        rows, columns = cover_features(path, features, cube)
    elif is_roi_text(path):
        regions = read_roi_text(path, cube, as_one=True)
        rows, columns = regions.rows, regions.columns
    else:
        return read_mask_raster(path, cube, variable)
    kept = np.zeros((cube.sizes["y"], cube.sizes["x"]), bool)
    kept[rows, columns] = True
    return kept
