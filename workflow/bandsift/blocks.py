"""Reading a cube, lazy or in memory, in blocks of bounded size."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

BLOCK_BYTES = 32 * 2**20
# The most that is read at once to avoid unpacking the same compressed chunk again.
SLAB_BYTES = 128 * 2**20


def iter_blocks(
    cube: xr.DataArray, max_bytes: int = BLOCK_BYTES
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield (rows, values (rows, x, band)) over the whole cube, top to bottom.

    A block holds at most `max_bytes`, or one row. Its memory order follows the file, and it may be
    a view if the cube is in memory. A file with tall compressed chunks is read up to `SLAB_BYTES`
    ahead, so that they are not unpacked again for each block.
    """
    height, step, slab = (
        cube.sizes["y"],
        rows_within(cube, max_bytes),
        rows_per_read(cube, max_bytes),
    )
    for top in range(0, height, slab):
        values = read_part(cube, y=slice(top, top + slab))
        for start in range(0, len(values), step):
            block = values[start : start + step]
            rows = slice(top + start, top + start + len(block))
            # A view would keep this slab in memory while the next is read.
            yield rows, block.copy(order="K") if slab > step else block
        del values, block


def read_part(cube: xr.DataArray, **parts: slice | np.ndarray) -> np.ndarray:
    """Part of a cube as (y, x, band). A lazy array is slow to transpose, so that comes last."""
    return cube.variable.isel(parts).values.transpose(cube.get_axis_num(("y", "x", "band")))


def rows_within(cube: xr.DataArray, max_bytes: int) -> int:
    row_bytes = cube.sizes["x"] * cube.sizes["band"] * cube.dtype.itemsize
    return max(1, max_bytes // max(1, row_bytes))


def rows_per_read(cube: xr.DataArray, max_bytes: int = BLOCK_BYTES) -> int:
    """A whole number of the file's chunks: as many as fit in `max_bytes`, or else one."""
    chunk = min(
        cube.encoding.get("preferred_chunks", {}).get("y", 1), rows_within(cube, SLAB_BYTES)
    )
    return max(1, rows_within(cube, max_bytes) // chunk) * chunk
