"""What every format's reader hands back: a way to read stored values, and what they mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bandsift.io.cubes.swath import Swath

Transform = tuple[float, ...]
# (rows, columns, ascending 0-based bands) -> a new array (y, x, band), in any memory order.
ReadWindow = Callable[[slice, slice, np.ndarray], np.ndarray]


@dataclass
class Raster:
    """A grid of stored values. Physical values are `stored * gain + offset`."""

    path: Path
    shape: tuple[int, int, int]
    dtype: np.dtype
    read: ReadWindow
    # Reading one row costs about as much as reading this many.
    chunk_rows: int = 1
    gain: np.ndarray | float = 1.0
    offset: np.ndarray | float = 0.0
    no_data: Sequence[float] = ()
    # A stored spectrum that stands for no data, though its single values need not.
    fill: np.ndarray | None = None
    # Undeclared values that cannot be measurements, given the range of this cube's others.
    markers: Sequence[float] = ()
    valid_range: tuple[float, float] | None = None
    wavelengths: np.ndarray | None = None
    wavelength_unit: str | None = None
    # Full widths at half maximum, in the wavelengths' unit unless they have their own.
    fwhm: np.ndarray | None = None
    fwhm_unit: str | None = None
    band_names: Sequence[str] = ()
    good: np.ndarray | None = None
    crs: str | None = None
    transform: Transform | None = None
    # In place of a transform, each pixel's own position.
    swath: Swath | None = None
    # Where GDAL would place the image otherwise: attributes that say how.
    gdal_grid: dict[str, Any] = field(default_factory=dict)
    # If the band axis is only a guess, which of 'y' and 'x' could be it instead.
    rival_band_axes: str = ""
    class_names: dict[int, str] = field(default_factory=dict)
    kind: str | None = None
    notes: list[str] = field(default_factory=list)

    def missing(self, stored: np.ndarray) -> np.ndarray | None:
        """Where `stored` holds a declared no-data value; None if none is declared."""
        masks = []
        for value in self.no_data:
            if stored.dtype.kind != "f":
                if float(value).is_integer():
                    masks.append(stored == int(value))
            elif abs(value) >= 1e30:
                # Headers round such values: -3.4028235e38 is written as -3.40282e+38.
                edge = np.float64(value * 0.99999)
                masks.append(stored >= edge if value > 0 else stored <= edge)
            elif not np.isnan(value):
                masks.append(stored == stored.dtype.type(value))
        if self.valid_range:
            masks += [stored < self.valid_range[0], stored > self.valid_range[1]]
        for mask in masks[1:]:
            masks[0] |= mask
        return masks[0] if masks else None


def same_grid(ours: Transform, theirs: Transform, shape: tuple[int, ...]) -> bool:
    """Whether no corner of an image of this shape differs by a hundredth of a pixel."""
    corners = np.array([[0, shape[1], 0], [0, 0, shape[0]], [1, 1, 1]])
    shift = np.subtract(ours, theirs).reshape(2, 3) @ corners
    return bool(abs(shift).max() <= 0.01 * np.hypot(ours[0], ours[3]))


def as_slice(indices: np.ndarray) -> slice | np.ndarray:
    """A slice in place of consecutive indices, since slicing copies nothing."""
    if len(indices) and (np.diff(indices) == 1).all():
        return slice(int(indices[0]), int(indices[-1]) + 1)
    return indices
