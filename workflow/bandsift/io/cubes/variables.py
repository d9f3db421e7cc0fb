"""Finding the image among a file's named arrays, and the order of its axes."""

import math
import re
from pathlib import Path

import numpy as np

from bandsift.errors import InputError, offer_choices
from bandsift.io.arrays import WAVELENGTH_NAME, Variables, find_named, find_wavelengths, plain_name
from bandsift.io.cubes.axes import Window, describe_shape, grid_shape, guess_layout
from bandsift.io.cubes.raster import Raster

AXIS_NAMES = {
    "b": WAVELENGTH_NAME + r"|.*bands?|channels?|spectral",
    "y": r"y|lat(itude)?|northing|rows?|lines?|downtrack|alongtrack",
    "x": r"x|lon(gitude)?|easting|col(umn)?s?|samples?|a?crosstrack",
}
SIZE_NAMES = (r"n?rows?|n?lines|h|height", r"n?col(umn)?s?|w|width")


def select_image(
    path: Path, variables: Variables, name: str | None, rank: int, band_count: int | None
) -> tuple[str, str, Raster]:
    """The name, layout and stored values of the cube (rank 3) or the label map (rank 2)."""
    notes = []
    if name is None:
        name = _only_candidate(path, variables, rank)
        if len(variables) > 1:
            notes.append(f"The variable '{name}' is the only one that fits, so it is used.")
    else:
        name = _resolve(path, variables, name)
    variable = variables[name]
    if not _fits(variables, name, rank, chosen=True):
        wanted = "a cube of rows, columns and bands" if rank == 3 else "a map of class numbers"
        raise InputError(
            f"{path}: '{name}' ({describe_shape(variable.shape)}) is not {wanted}. "
            f"The file holds {_describe(variables)}."
        )
    shape, dims = variable.shape, variable.dims
    if rank == 3 and len(shape) == 2:
        array, layout = _fold(variables, name, notes), "yxb"
        shape = array.shape
    else:
        array = variable.open()
        count = band_count or _listed_count(variables, name)
        layout = _layout(shape, dims, rank, count, notes)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path}: '{name}' holds {array.dtype} values. Save real numbers.")
    raster = Raster(path, grid_shape(shape, layout), array.dtype, Window(array, layout))
    raster.notes = notes
    if variable.chunks:
        raster.chunk_rows = variable.chunks[layout.index("y")]
    elif layout.rstrip("-").endswith("y") and not isinstance(array, np.ndarray):
        raster.chunk_rows = raster.shape[0]
    return name, layout, raster


def could_be_cube(variables: Variables, name: str) -> bool:
    return _fits(variables, name, 3)


def _describe(variables: Variables, most: int = 12) -> str:
    parts = [f"{name} ({describe_shape(item.shape) or 1})" for name, item in variables.items()]
    return ", ".join(parts[:most]) + (", …" if len(parts) > most else "") or "no arrays"


def _resolve(path: Path, variables: Variables, name: str) -> str:
    """The full name, given that or its last parts."""
    if name.lstrip("/") in variables:
        return name.lstrip("/")
    matches = [full for full in variables if full.endswith((f"/{name}", f".{name}"))]
    if len(matches) != 1:
        choices = offer_choices(name, matches or variables)
        raise InputError(f"{path} has no variable called exactly '{name}'. {choices}")
    return matches[0]


def _fits(variables: Variables, name: str, rank: int, chosen: bool = False) -> bool:
    variable = variables[name]
    if not variable.is_numeric or 0 in variable.shape:
        return False
    if variable.rank == rank or (chosen and variable.rank < rank <= len(variable.shape)):
        return True
    return rank == 3 and len(variable.shape) == 2 and _folded_size(variables, name) is not None


def _only_candidate(path: Path, variables: Variables, rank: int) -> str:
    what, setting = ("cube", "variable") if rank == 3 else ("label map", "labels_variable")
    names = [name for name in variables if _fits(variables, name, rank)]
    names = names or [name for name in variables if _fits(variables, name, rank, chosen=True)]
    if len(names) > 1:
        raise InputError(
            f"{path}: {len(names)} variables could be the {what}: "
            f"{_describe({name: variables[name] for name in names})}. Name one as `{setting}`."
        )
    if not names:
        remedy = "Save rows x columns x bands, or bands x pixels beside nRow and nCol."
        raise InputError(
            f"{path} holds no {what}, only {_describe(variables)}. "
            + (remedy if rank == 3 else "Save a rows x columns array of class numbers.")
        )
    return names[0]


def _folded_size(variables: Variables, name: str) -> tuple[int, int] | None:
    """The image's rows and columns, if the file gives them and `name` has as many pixels."""
    sizes = []
    for pattern in SIZE_NAMES:
        found = (item for _, item in find_named(variables, pattern, name))
        scalar = next((item for item in found if item.is_numeric and item.rank == 0), None)
        if scalar is None:
            return None
        sizes.append(int(scalar.values().item()))
    return (sizes[0], sizes[1]) if math.prod(sizes) in variables[name].shape else None


def _fold(variables: Variables, name: str, notes: list[str]) -> np.ndarray:
    size = _folded_size(variables, name)
    assert size is not None
    table = variables[name].values()
    pixels = table.T if table.shape[1] == math.prod(size) else table
    # A pixel resembles the one in the next column or row, which lies one of these lags on.
    some_bands = pixels[:, :: max(1, pixels.shape[1] // 8)].astype(float)
    next_column, next_row = (np.nansum(abs(some_bands[n:] - some_bands[:-n])) for n in size)
    by_rows = min(size) >= 10 and next_row < 0.7 * next_column
    how = "row by row, as the image shows" if by_rows else "column by column, as in MATLAB"
    notes.append(f"'{name}' lists pixels, which are folded into {describe_shape(size)} {how}.")
    return pixels.reshape((*size, -1), order="C" if by_rows else "F")


def _listed_count(variables: Variables, name: str) -> int | None:
    sizes = (max(item.shape) for _, item in find_wavelengths(variables, name))
    return next((size for size in sizes if size in variables[name].shape), None)


def _layout(
    shape: tuple[int, ...], dims: tuple[str, ...], rank: int, bands: int | None, notes: list[str]
) -> str:
    roles = [
        next((axis for axis, names in AXIS_NAMES.items() if re.fullmatch(names, dim)), "?")
        for dim in map(plain_name, dims or [""] * len(shape))
    ]
    # Surplus axes of length one, such as time, go; those named x or y go last.
    surplus = [at for at, size in enumerate(shape) if size == 1]
    surplus = sorted(surplus, key=lambda at: ("?bxy".index(roles[at]), at))[: len(shape) - rank]
    kept = [at for at in range(len(shape)) if at not in surplus]
    named = [roles[at] for at in kept]
    if rank == 2:
        order = "yx"
    elif named.count("b") == 1:
        order = ("byx", "ybx", "yxb")[named.index("b")]
    elif sorted(named) == ["?", "x", "y"]:
        order = ("byx", "ybx", "yxb")[named.index("?")]
    else:
        order, note = guess_layout(tuple(shape[at] for at in kept), bands, "yxb")
        notes.append(note)
    if named[order.index("y")] == "x" and named[order.index("x")] == "y":
        order = order.translate(str.maketrans("xy", "yx"))
    return "".join(order[kept.index(at)] if at in kept else "-" for at in range(len(shape)))
