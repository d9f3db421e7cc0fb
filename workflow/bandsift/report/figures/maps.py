"""Maps of a scene, side by side."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from bandsift.report.figures.style import WIDTH, add_legend, panels, shorten

MOST_PIXELS = 300_000


def paint(indices: NDArray, colours: Sequence[str]) -> NDArray[np.uint8]:
    """An image of these colours, blank where the index is negative."""
    table = np.vstack([to_rgba_array(colours), np.zeros(4)])
    return (255 * table).astype(np.uint8)[np.where(indices < 0, -1, indices)]


def scatter(samples: xr.Dataset, values: NDArray, shape: tuple[int, ...], step: int) -> NDArray:
    """The samples' values on a grid of every `step`-th pixel; −1 elsewhere."""
    grid = np.full(shape, -1)
    grid[samples.row.values // step, samples.column.values // step] = values
    return grid


def step_for(shape: tuple[int, ...]) -> int:
    """A page shows only so many pixels, so a larger scene is drawn at every second, third, …"""
    return math.ceil(math.sqrt(shape[0] * shape[1] / MOST_PIXELS))


def grid_of(samples: xr.Dataset) -> tuple[tuple[int, int], int]:
    """The shape and step of a grid that holds all these pixels."""
    row, column = samples.row.values.max(), samples.column.values.max()
    step = step_for((row + 1, column + 1))
    return (row // step + 1, column // step + 1), step


def draw_maps(images: Mapping[str, NDArray], step: int, legend: Mapping[str, str]) -> Figure:
    """`legend` gives each name's colour."""
    height, width = (step * side for side in next(iter(images.values())).shape[:2])
    across = min(len(images), 1 if width > 2.5 * height else 6 if height > 2.5 * width else 3)
    # With no height to spare, the layout pushes the titles of fixed-aspect axes off the figure.
    tall = min(7, WIDTH / max(across, 1.4) * height / width + 0.9)
    figure, all_axes = panels(len(images), across, tall)
    for axes, (title, image) in zip(all_axes, images.items(), strict=True):
        axes.imshow(image, interpolation="none", extent=(-0.5, width - 0.5, height - 0.5, -0.5))
        axes.set(title=shorten(title, 110 // across), xlabel="Column", ylabel="Row")
        axes.spines[:].set_visible(True)
        axes.label_outer()
    if legend:
        add_legend(figure, [Patch(color=colour) for colour in legend.values()], list(legend))
    return figure
