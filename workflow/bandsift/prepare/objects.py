"""Finding the objects on a tray, and taking the mean spectrum of each."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import ndimage
from skimage.measure import label

from bandsift.errors import InputError
from bandsift.prepare import objects_shape
from bandsift.prepare.objects_order import reading_order
from bandsift.prepare.objects_spectra import find_glints, grey_picture, mean_spectra
from bandsift.prepare.objects_threshold import (
    Background,
    Box,
    border_of,
    find_foreground,
    touches_edge,
)

MAX_OBJECTS = 20_000
BRIGHTER_THAN_WHITE = 1.15
THIN_GAP = 2  # Pixels of no data that are bridged, such as a dead column.


class _Part(NamedTuple):
    box: Box
    shape: np.ndarray
    level: float  # Median brightness.
    spread: float  # Interquartile range of brightness.


def find_objects(
    image: ArrayLike,
    *,
    min_pixels: int = 50,
    threshold: float | None = None,
    background: Background = "auto",
    split_touching: bool = True,
) -> np.ndarray:
    """Number the objects in a grey picture (y, x) from 1 in reading order; the tray is 0.

    Objects cut by the edge, specks under `min_pixels`, glints and a white tile are left out.
    `threshold` is found from the picture unless given; `background` says whether the tray is
    darker or lighter than the objects.
    """
    return _segment(np.asarray(image), min_pixels, threshold, background, split_touching)[0]


def extract_objects(
    reflectance: xr.DataArray,
    *,
    mask: ArrayLike | None = None,
    min_pixels: int = 50,
    threshold: float | None = None,
    background: Background = "auto",
    wavelength: float | None = None,
    split_touching: bool = True,
) -> xr.Dataset:
    """The objects in a cube (y, x, band), and their mean spectra. The cube is read in blocks.

    Objects are sought in the mean over bands, or in the band nearest to `wavelength`, as in
    `find_objects`. A `mask` (y, x) replaces that search: the patches of a binary mask are
    numbered in reading order, and a numbered mask keeps its numbers.

    Returns `spectra` (object, band); `pixels`, `row` and `column` (object); and the pictures
    `objects`, `glints` and `image` (y, x).
    """
    if reflectance.dims != ("y", "x", "band"):
        reflectance = reflectance.transpose("y", "x", "band")
    source = reflectance.attrs.get("source", "The scan")
    image = grey_picture(reflectance, wavelength)
    if mask is None:
        objects, notes = _segment(image, min_pixels, threshold, background, split_touching)
    else:
        objects, notes = (
            _read_mask(np.asarray(mask), image.shape, source),
            ["Objects are the mask's."],
        )

    # One pixel of each run is enough to list the numbers.
    numbers = np.union1d(0, objects[np.diff(objects, prepend=0) != 0])
    if len(numbers) - 1 > MAX_OBJECTS:
        raise InputError(
            f"{source} has {len(numbers) - 1} objects, and the limit is {MAX_OBJECTS}. "
            "Raise `min_pixels`, or clean the mask of specks."
        )
    ranks = objects if numbers[-1] == len(numbers) - 1 else np.searchsorted(numbers, objects)
    glints = find_glints(image, ranks)
    spectra, pixels, masked = mean_spectra(reflectance, np.where(glints, 0, ranks))
    notes.append(
        f"Left out of the means: {glints.sum()} glint pixels, and {masked} values that are "
        "dead, saturated or missing."
    )
    if unknown := np.isnan(spectra).any(axis=1).sum():
        notes.append(f"{unknown} objects have no mean in some band: most of its values are masked.")

    centres = _locate(ranks)[0]
    band_coords = {
        name: axis for name, axis in reflectance.coords.items() if axis.dims == ("band",)
    }
    return xr.Dataset(
        {
            "spectra": (("object", "band"), spectra),
            "pixels": ("object", pixels),
            "row": ("object", centres[:, 0]),
            "column": ("object", centres[:, 1]),
            "objects": (("y", "x"), objects),
            "glints": (("y", "x"), glints),
            "image": (("y", "x"), image),
        },
        coords={"object": numbers[1:], **band_coords},
        attrs={"source": source, "notes": [*reflectance.attrs.get("notes", []), *notes]},
    )


def _segment(
    image: np.ndarray, min_pixels: int, threshold: float | None, background: Background, split: bool
) -> tuple[np.ndarray, list[str]]:
    if image.ndim != 2:
        raise InputError(
            f"A grey picture has two dimensions, and this one's shape is {image.shape}."
        )
    if background not in ("auto", "dark", "light"):
        raise InputError(f"`background` is {background!r}. Use 'auto', 'dark' or 'light'.")
    image = _bridge_gaps(image.astype(np.float32))
    foreground = find_foreground(image, min_pixels, threshold, background)

    parts = []
    for box, piece in foreground.pieces:
        if split:
            numbered = objects_shape.split_touching(piece)
        else:
            numbered = (piece | (objects_shape.find_holes(piece) > 0)).astype(np.int32)
        parts += _describe_parts(image, box, numbered, min_pixels)
    parts = _outermost(parts, image.shape)
    reasons = _reasons_to_drop(parts, image.shape)

    objects = np.zeros(image.shape, np.int32)
    kept = [part for part, reason in zip(parts, reasons, strict=True) if not reason]
    for number, part in enumerate(kept, 1):
        objects[part.box][part.shape] = number
    side = "brighter" if foreground.bright else "darker"
    level = f" ({side} than {foreground.threshold:.3g})" * math.isfinite(foreground.threshold)
    notes = [f"Objects found{level}: {len(kept)}."]
    if dropped := Counter(filter(None, reasons)):
        notes.append(f"Dropped {', '.join(f'{n} {why}' for why, n in dropped.items())}.")
    return _in_reading_order(objects), notes


def _bridge_gaps(image: np.ndarray) -> np.ndarray:
    """Fill thin gaps from their surroundings, so that a dead column cuts no fruit in two."""
    valid = np.isfinite(image)
    if valid.all():
        return image
    size = 2 * THIN_GAP + 1
    closed = ndimage.minimum_filter(ndimage.maximum_filter(valid, size), size)
    totals = ndimage.uniform_filter(np.where(valid, image, 0), size)
    shares = ndimage.uniform_filter(valid.astype(np.float32), size)
    return np.divide(totals, shares, out=np.where(valid, image, np.nan), where=closed & ~valid)


def _describe_parts(image: np.ndarray, box: Box, numbered: np.ndarray, least: int) -> list[_Part]:
    parts = []
    top, left = box[0].start, box[1].start
    for number, within in enumerate(ndimage.find_objects(numbered), 1):
        if within and (shape := numbered[within] == number).sum() >= least:
            rows, columns = within
            place = np.s_[
                top + rows.start : top + rows.stop, left + columns.start : left + columns.stop
            ]
            low, level, high = np.nanpercentile(image[place][shape], [25, 50, 75])
            parts.append(_Part(place, shape, level, high - low))
    return parts


def _outermost(parts: list[_Part], shape: tuple[int, ...]) -> list[_Part]:
    """Without the islands in other parts' holes, such as the pale heart of a dark blemish."""
    taken = np.zeros(shape, bool)
    outermost = []
    for part in sorted(parts, key=lambda part: -part.shape.size):
        if not taken[part.box][part.shape].all():
            outermost.append(part)
            # A part at the edge may be the table, and its hole the tray.
            taken[part.box] |= part.shape & (not touches_edge(part.box, shape))
    return outermost


def _reasons_to_drop(parts: list[_Part], shape: tuple[int, ...]) -> list[str]:
    """For each part, why it is no object, or an empty string."""
    levels = np.array([part.level for part in parts])
    edge = np.array([touches_edge(part.box, shape) for part in parts], bool)
    # Where nothing is darker than white, the picture is not in fractions of reflectance.
    glint = (levels > BRIGHTER_THAN_WHITE) & (levels <= 1).any()
    inner = levels[~edge & ~glint]

    def is_tile(part: _Part) -> bool:
        even = part.spread < 0.05 * part.level
        brightest = inner.min() < 0.9 * part.level and part.level >= 0.9 * inner.max()
        white = 0.9 <= part.level <= BRIGHTER_THAN_WHITE
        return even and brightest and (white or objects_shape.is_rectangular(part.shape))

    return [
        "at the edge" if at_edge else "as glint" if shiny else "as white tile" * bool(is_tile(part))
        for part, at_edge, shiny in zip(parts, edge, glint, strict=True)
    ]


def _locate(objects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (row, column) centres and the heights of objects 1…n."""
    centres, heights = [], []
    for number, (rows, columns) in enumerate(ndimage.find_objects(objects), 1):
        shape = objects[rows, columns] == number
        down = np.average(np.r_[rows], weights=shape.sum(axis=1))
        centres.append((down, np.average(np.r_[columns], weights=shape.sum(axis=0))))
        heights.append(len(shape))
    return np.reshape(centres, (-1, 2)), np.array(heights)


def _in_reading_order(objects: np.ndarray) -> np.ndarray:
    numbers = np.append(0, np.argsort(reading_order(*_locate(objects))) + 1)
    return numbers.astype(np.int32)[objects]


def _read_mask(mask: np.ndarray, shape: tuple[int, ...], source: str) -> np.ndarray:
    if mask.shape != shape:
        raise InputError(
            f"{source} has {shape[0]} lines of {shape[1]} samples, but its mask's shape is "
            f"{mask.shape}. Draw the mask on a picture of the scan at full size."
        )
    mask = np.nan_to_num(mask.astype(np.float64))
    if (mask != mask.clip(0, 2**31 - 1).round()).any():
        raise InputError(
            f"The mask of {source} holds negative or fractional values. Use 0 for the tray and "
            "whole numbers for objects."
        )
    if border_of(mask).all() and not mask.all():
        raise InputError(
            f"The mask of {source} marks the whole rim of the picture as an object. "
            "Invert it, so that the tray is 0 (black)."
        )
    if len(np.union1d(0, mask)) > 2:
        return mask.astype(np.int32)
    return _in_reading_order(label(mask > 0))
