"""Stored arrays, whatever the order of their axes, as (y, x, band)."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from bandsift.errors import InputError
from bandsift.io.arrays import WAVELENGTH_NAME, plain_name
from bandsift.io.cubes.raster import as_slice

INTERLEAVES = {"bsq": "byx", "bil": "ybx", "bip": "yxb"}
AXIS_NAMES = {
    "b": WAVELENGTH_NAME + r"|.*bands?|channels?|spectral|wavelengths?.*",
    "y": r"y(dim)?|lat(itude)?|northing|rows?|(numberof)?(lines?|scans)|downtrack|alongtrack",
    "x": r"x(dim)?|lon(gitude)?|easting|col(umn)?s?|samples?|a?crosstrack|pixels(perline)?",
}


@dataclass(frozen=True)
class Window:
    """Reads from `array`, whose axes are `layout`: 'y', 'x', 'b', and '-' for one of length 1."""

    array: Any
    layout: str

    def __call__(self, rows: slice, columns: slice, bands: np.ndarray) -> np.ndarray:
        parts = {"y": rows, "x": columns, "b": as_slice(bands), "-": slice(None)}
        values = self.array[tuple(parts[axis] for axis in self.layout)]
        if isinstance(self.array, np.ndarray):
            values = values.copy(order="K")
        values = values.squeeze(tuple(at for at, axis in enumerate(self.layout) if axis == "-"))
        order = self.layout.replace("-", "")
        if "b" not in order:
            values, order = values[..., None], order + "b"
        return values.transpose([order.index(axis) for axis in "yxb"])


def grid_shape(shape: tuple[int, ...], layout: str) -> tuple[int, int, int]:
    sizes = dict(zip(layout, shape, strict=True))
    return sizes["y"], sizes["x"], sizes.get("b", 1)


def role_of(name: str) -> str:
    """'y', 'x' or 'b' for the name of an axis, and '?' for any other."""
    plain = plain_name(name)
    return next((axis for axis, names in AXIS_NAMES.items() if re.fullmatch(names, plain)), "?")


def parse_axes(axes: str) -> str:
    """The `axes` setting as a layout: 'band,row,column' and 'bsq' are both 'byx'."""
    layout = INTERLEAVES.get(axes.lower()) or "".join(map(role_of, re.findall(r"[^\W_]+", axes)))
    if sorted(layout) not in (["b", "x", "y"], ["x", "y"]):
        raise InputError(
            f"`axes` is '{axes}'. Name row, column and band in the array's order, such as "
            "band,row,column."
        )
    return layout if "b" in layout else layout + "b"


def name_axes(layout: str, separator: str = ", ") -> str:
    return separator.join({"y": "row", "x": "column", "b": "band"}[axis] for axis in layout)


def guess_layout(
    shape: tuple[int, ...], band_count: int | None, usual: str, is_stated: bool = False
) -> tuple[str, str, str]:
    """The layout of three unnamed axes, those of its y and x that could be the bands, and why."""
    layouts = list(dict.fromkeys([usual, "yxb", "byx", "ybx"]))
    fitting = [layout for layout in layouts if shape[layout.index("b")] == band_count]
    square = [layout for layout in layouts[:2] if len(set(grid_shape(shape, layout)[:2])) == 1]
    if fitting:
        layout, reason = fitting[0], f"there are {band_count} wavelengths"
    elif square and square[0] != usual and not is_stated:
        layout, reason = square[0], "that makes the image square; `axes` sets another order"
    else:
        layout = usual
        reason = "the file says so" if is_stated else "that is the usual order; `axes` sets another"
    rivals = "".join(layout[other.index("b")] for other in fitting or layouts if other != layout)
    note = f"The {describe_shape(shape)} array is read as ({name_axes(layout)}), since {reason}."
    return layout, rivals, note


def describe_shape(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))
