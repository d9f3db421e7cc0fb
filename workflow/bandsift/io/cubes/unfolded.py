"""Cubes stored as a list of pixels, beside the number of rows and columns."""

import math
from pathlib import Path

import numpy as np

from bandsift.errors import InputError
from bandsift.io.arrays import Variables, find_named
from bandsift.io.cubes.axes import describe_shape

SIZE_NAMES = (r"n?rows?|n?lines|h|height", r"n?col(umn)?s?|w|width")
ROW_BY_ROW, COLUMN_BY_COLUMN = "row,column", "column,row"


class PixelOrderError(InputError):
    """A square image is as smooth as its transpose, so only labels or the user can tell."""


def folded_size(variables: Variables, name: str) -> tuple[int, int] | None:
    """The image's rows and columns, if the file gives them and `name` has as many pixels."""
    sizes = []
    for pattern in SIZE_NAMES:
        found = (item for _, item in find_named(variables, pattern, name))
        scalar = next((item for item in found if item.is_numeric and item.rank == 0), None)
        if scalar is None:
            return None
        sizes.append(int(scalar.values().item()))
    return (sizes[0], sizes[1]) if math.prod(sizes) in variables[name].shape else None


def fold(
    path: Path, variables: Variables, name: str, layout: str | None, notes: list[str]
) -> np.ndarray:
    """The pixels as (y, x, band). They run row by row if `layout` has y before x."""
    size = folded_size(variables, name)
    assert size is not None
    if not layout and size[0] == size[1] > 1:
        raise PixelOrderError(
            f"{path}: '{name}' lists the pixels of a square image, so their order cannot be seen. "
            f"Set `axes` (--axes) to {COLUMN_BY_COLUMN} if they run column by column, as MATLAB's "
            f"reshape leaves them, or to {ROW_BY_ROW} if row by row, as NumPy's does."
        )
    table = variables[name].values()
    pixels = table.T if table.shape[1] == math.prod(size) else table
    if layout:
        by_rows = layout.index("y") < layout.index("x")
        how = "row by row" if by_rows else "column by column"
    else:
        # A pixel resembles the one in the next column or row, which lies one of these lags on.
        some_bands = pixels[:, :: max(1, pixels.shape[1] // 8)].astype(float)
        next_column, next_row = (np.nansum(abs(some_bands[n:] - some_bands[:-n])) for n in size)
        by_rows = min(size) >= 10 and next_row < 0.7 * next_column
        how = "row by row, as the image shows" if by_rows else "column by column, as in MATLAB"
    notes.append(f"'{name}' lists pixels, which are folded into {describe_shape(size)} {how}.")
    return pixels.reshape((*size, -1), order="C" if by_rows else "F")
