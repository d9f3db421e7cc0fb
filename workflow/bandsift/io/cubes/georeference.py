"""Map coordinates to a cube's pixels."""

import numpy as np
import xarray as xr
from rasterio.warp import transform


def to_pixels(points: np.ndarray, crs: str | None, cube: xr.DataArray) -> np.ndarray:
    """(x, y) pairs in `crs`, or in the cube's own system if None, as (column, row) pairs."""
    if crs and cube.attrs.get("crs"):
        points = np.column_stack(transform(crs, cube.attrs["crs"], *points.T))
    if swath := cube.encoding.get("swath"):
        return swath.to_pixels(points)
    matrix = np.reshape(cube.attrs["transform"], (2, 3))
    return np.linalg.solve(matrix[:, :2], (points - matrix[:, 2]).T).T
