"""Finding the objects on a tray, and taking the mean spectrum of each."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from skimage.measure import label

from bandsift.errors import InputError
from bandsift.prepare.objects.order import in_reading_order, locate
from bandsift.prepare.objects.segment import segment
from bandsift.prepare.objects.spectra import find_glints, grey_picture, mean_spectra
from bandsift.prepare.objects.threshold import Background, border_of

MAX_OBJECTS = 20_000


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
    return segment(np.asarray(image), min_pixels, threshold, background, split_touching)[0]


def outline_objects(
    reflectance: xr.DataArray,
    *,
    mask: ArrayLike | None = None,
    min_pixels: int = 50,
    threshold: float | None = None,
    background: Background = "auto",
    wavelength: float | None = None,
    split_touching: bool = True,
) -> xr.Dataset:
    """The objects in a cube (y, x, band), of which only a few bands are read.

    Objects are sought in the mean over bands, or in the band nearest to `wavelength`, as in
    `find_objects`. A `mask` (y, x) replaces that search: the patches of a binary mask are
    numbered in reading order, and a numbered mask keeps its numbers.

    Returns `pixels`, `row` and `column` (object), and the pictures `objects`, `glints` and
    `image` (y, x).
    """
    source = reflectance.attrs.get("source", "The scan")
    image = grey_picture(_as_lines(reflectance), wavelength)
    if mask is None:
        objects, notes = segment(image, min_pixels, threshold, background, split_touching)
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
    ranks = _rank(objects, numbers[1:])
    glints, centres = find_glints(image, ranks), locate(ranks)[0]
    return xr.Dataset(
        {
            "pixels": ("object", np.bincount(ranks[~glints], minlength=len(numbers))[1:]),
            "row": ("object", centres[:, 0]),
            "column": ("object", centres[:, 1]),
            "objects": (("y", "x"), objects),
            "glints": (("y", "x"), glints),
            "image": (("y", "x"), image),
        },
        coords={"object": numbers[1:]},
        attrs={"source": source, "notes": [*reflectance.attrs.get("notes", []), *notes]},
    )


def extract_objects(reflectance: xr.DataArray, **finding: Any) -> xr.Dataset:
    """The result of `outline_objects`, whose settings it takes, with `spectra` (object, band)."""
    return with_mean_spectra(outline_objects(reflectance, **finding), reflectance)


def with_mean_spectra(objects: xr.Dataset, reflectance: xr.DataArray) -> xr.Dataset:
    spectra, _, masked = mean_spectra(_as_lines(reflectance), owners_of(objects))
    notes = [
        *objects.attrs["notes"],
        f"Left out of the means: {objects.glints.values.sum()} glint pixels, and {masked} values "
        "that are dead, saturated or missing.",
    ]
    if unknown := np.isnan(spectra).any(axis=1).sum():
        notes.append(f"{unknown} objects have no mean in some band: most of its values are masked.")
    objects = objects.assign(spectra=(("object", "band"), spectra)).assign_attrs(notes=notes)
    return objects.assign_coords(band_coordinates(reflectance))


def band_coordinates(cube: xr.DataArray) -> dict[Hashable, xr.DataArray]:
    return {name: axis for name, axis in cube.coords.items() if axis.dims == ("band",)}


def owners_of(objects: xr.Dataset) -> np.ndarray:
    """For each pixel (y, x), its object's place in the list, from 1. Glints and the tray are 0."""
    return np.where(objects.glints.values, 0, _rank(objects.objects.values, objects.object.values))


def _rank(objects: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    has_gaps = numbers.max(initial=0) > len(numbers)
    return np.searchsorted(numbers, objects, side="right") if has_gaps else objects


def _as_lines(cube: xr.DataArray) -> xr.DataArray:
    return cube if cube.dims == ("y", "x", "band") else cube.transpose("y", "x", "band")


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
    return in_reading_order(label(mask > 0))
