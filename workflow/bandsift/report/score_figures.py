"""Figures of results: accuracies, confusion matrices and maps."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from bandsift.colours import palette
from bandsift.report.blocks import title_of
from bandsift.report.style import WIDTH, add_legend, panels, shorten

MOST_MAP_PIXELS = 1200
ROLE_COLOURS = {"In the gap, or unused": "#cccccc", "Training": "#000000", "Test": "#e69f00"}


def draw_accuracies(ranking: pd.DataFrame) -> Figure:
    """Calibration beside prediction accuracy for each pipeline; a long gap means overfitting."""
    figure = Figure(figsize=(WIDTH, 0.22 * len(ranking) + 0.9))
    axes = figure.add_subplot()
    rows = np.arange(len(ranking))
    axes.hlines(rows, 100 * ranking.oa, 100 * ranking.train_oa, color="0.8")
    handles = [
        axes.scatter(100 * ranking.train_oa, rows, 28, "white", edgecolors="#ee6677", zorder=2),
        axes.scatter(100 * ranking.oa, rows, 18, "#223355", zorder=3),
    ]
    axes.set_yticks(rows, [shorten(title_of(pipeline), 50) for pipeline in ranking.index])
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Overall accuracy (%)")
    add_legend(figure, handles, ["Calibration (training) set", "Prediction (test) set"])
    return figure


def draw_confusion(counts: NDArray, names: list[str]) -> Figure:
    """Counts as text, on the share of each true class as shade."""
    names = [shorten(name) for name in names]
    side = max(2.4, min(0.42 * len(names), 10))
    margin = 0.075 * max(map(len, names)) + 0.7
    figure = Figure(figsize=(side + margin + 1, side + 0.75 * margin))
    axes = figure.add_subplot()
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    size = min(9, 72 * side / len(names) / (0.7 * len(str(counts.max())) + 0.5))
    if size >= 4:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 55 else "black"
            text = str(counts[row, column])
            axes.text(
                column,
                row,
                text,
                ha="center",
                va="center",
                size=size,
                color=colour,
                in_layout=False,
            )
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Predicted class", ylabel="True class")
    figure.colorbar(image, label="Share of the true class (%)", shrink=0.7)
    return figure


def draw_map(
    predicted: xr.DataArray, samples: xr.Dataset, roles: NDArray, classes: Mapping[int, str]
) -> Figure:
    """The ground truth, the classification of every pixel, and which pixels trained."""
    step = max(predicted.shape) // MOST_MAP_PIXELS + 1
    codes = predicted.values[::step, ::step]
    colours = palette(len(classes))
    class_table = to_rgba_array(colours)
    rows, columns = samples.row.values // step, samples.column.values // step

    truth, division, result = np.zeros((3, *codes.shape, 4), dtype=np.float32)
    truth[rows, columns] = class_table[np.searchsorted(list(classes), samples.label.values)]
    division[rows, columns] = to_rgba_array(list(ROLE_COLOURS.values()))[roles]
    valid = np.isfinite(codes)
    result[valid] = class_table[np.searchsorted(list(classes), codes[valid])]

    height, width = predicted.shape
    across = 1 if width > 2.5 * height else 3
    figure, all_axes = panels(3, across, min(7, (WIDTH / across - 0.6) * height / width + 0.8))
    images = {"Ground truth": truth, "Classification": result, "Split": division}
    for axes, (title, image) in zip(all_axes, images.items(), strict=True):
        axes.imshow(image, interpolation="none", extent=(-0.5, width - 0.5, height - 0.5, -0.5))
        axes.set(title=title, xlabel="Column", ylabel="Row")
        axes.spines[:].set_visible(True)
    patches = [Patch(color=colour) for colour in (*colours, *ROLE_COLOURS.values())]
    add_legend(figure, patches, [*classes.values(), *(f"Split: {r.lower()}" for r in ROLE_COLOURS)])
    return figure
