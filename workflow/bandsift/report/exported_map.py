"""Reading a saved class map back, for its picture and its areas."""

import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from matplotlib.figure import Figure
from numpy.typing import NDArray
from rasterio.errors import NotGeoreferencedWarning

from bandsift.report.colours import UNKNOWN_COLOUR, name_unknown, palette
from bandsift.report.figures.keys import ClassKey
from bandsift.report.figures.maps import draw_maps, paint, step_for

SQUARE_METRES_A_HECTARE = 10_000


class ExportedMap(NamedTuple):
    """Every `step`-th pixel, masked where there is no data, and all pixels counted by value."""

    values: np.ma.MaskedArray
    step: int
    pixels: Counter[int]
    hectares_a_pixel: float | None
    at_points: NDArray
    unknown: int | None = None  # the code of pixels that the model never saw the like of

    def with_unknown(self, names: Mapping[int, str]) -> tuple[dict[int, str], list[str]]:
        """The names by code and their colours, with Unknown last if the map has such a code."""
        if self.unknown is None:
            return dict(names), palette(len(names))
        classes = {code: name for code, name in names.items() if code != self.unknown}
        legend = classes | {self.unknown: name_unknown(classes.values())}
        return legend, [*palette(len(classes)), UNKNOWN_COLOUR]

    def draw(
        self, names: Mapping[int, str], title: str, beside: Mapping[str, NDArray] | None = None
    ) -> Figure:
        """The class map with its legend, after the images `beside` it."""
        names, colours = self.with_unknown(names)
        places = np.where(self.values.mask, -1, ClassKey(names).places(self.values.data))
        images = {**(beside or {}), title: paint(places, colours)}
        return draw_maps(images, self.step, dict(zip(names.values(), colours, strict=True)))


def read_values(path: Path, points: NDArray) -> tuple[ExportedMap, NDArray[np.bool_]]:
    """A quantity's map, masked where it is flagged as unknown, and those flags at the points."""
    values, beside = read_map(path, points), path.with_suffix(".interval.tif")
    with _open(beside) as image:
        if "unknown" not in (layers := image.descriptions):
            return values, np.zeros(len(points), bool)
    flags = read_map(beside, points, layers.index("unknown") + 1)
    shown = np.ma.masked_where(flags.values.filled(0) == 1, values.values)
    return values._replace(values=shown), flags.at_points == 1


def read_map(path: Path, points: NDArray, band: int = 1) -> ExportedMap:
    """`points` are `(row, column)` pairs at which to look the map up."""
    with _open(path) as image:
        step, pixels, strips = step_for(image.shape), Counter[int](), []
        at_points = np.zeros(len(points), dtype=image.dtypes[0])
        for top in range(0, image.height, rows := 256 * step):
            strip = image.read(
                band, window=((top, min(top + rows, image.height)), (0, image.width)), masked=True
            )
            if strip.dtype.kind != "f":
                codes, counts = np.unique(strip.compressed(), return_counts=True)
                pixels.update(dict(zip(codes.tolist(), counts.tolist(), strict=True)))
            strips.append(strip[::step, ::step].copy())
            inside = (points[:, 0] >= top) & (points[:, 0] < top + rows)
            at_points[inside] = strip.data[points[inside, 0] - top, points[inside, 1]]
        hectares = None
        if image.crs and image.crs.is_projected:
            square_metres = abs(image.transform.determinant) * image.crs.linear_units_factor[1] ** 2
            hectares = square_metres / SQUARE_METRES_A_HECTARE
        unknown = int(code) if (code := image.tags().get("UNKNOWN")) else None
    return ExportedMap(np.ma.concatenate(strips), step, pixels, hectares, at_points, unknown)


def _open(path: Path) -> rasterio.DatasetReader:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        return rasterio.open(path.absolute())
