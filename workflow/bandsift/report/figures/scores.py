"""Figures of results: accuracies and confusion matrices."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from bandsift.report.figures.methods import MethodKey
from bandsift.report.figures.style import WIDTH, add_legend, shorten
from bandsift.report.metrics import Metric
from bandsift.report.page.blocks import title_of


def draw_fit_and_test(ranking: pd.DataFrame, metric: Metric, key: MethodKey) -> Figure:
    """Each pipeline's held-out score and interval, and its `trained` score on its own samples."""
    figure = Figure(figsize=(WIDTH, 0.24 * len(ranking) + 0.9))
    axes = figure.add_subplot()
    rows = np.arange(len(ranking))
    tested, low, high, trained = (
        metric.scale * ranking[[metric.column, "low", "high", "trained"]].to_numpy(float).T
    )
    looks = [key.look(pipeline) for pipeline in ranking.index]
    axes.hlines(rows, low, high, [look["color"] for look in looks], linewidth=1)
    for row, look in enumerate(looks):
        axes.plot(tested[row], row, **look, markersize=7)
    (crosses,) = axes.plot(trained, rows, "x", color="0.45")
    axes.set_yticks(rows, [shorten(title_of(pipeline), 50) for pipeline in ranking.index])
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=metric.heading)
    handles = [Line2D([], [], color="0.45", marker="o", linewidth=1), crosses]
    add_legend(figure, handles, ["Prediction (test) set", "Calibration (training) set"])
    return figure


def draw_confusion(counts: NDArray, names: list[str]) -> Figure:
    """Counts as text, on the share of each true class as shade."""
    names = [shorten(name) for name in names]
    margin = 0.07 * max(map(len, names)) + 0.7
    side = max(3, min(0.36 * len(names), WIDTH - 1 - margin))
    figure = Figure(figsize=(side + margin + 1, max(0.8 * side, 0.16 * len(names)) + 0.65 * margin))
    axes = figure.add_subplot()
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    size = min(9, 72 * side / len(names) / (0.65 * len(str(counts.max())) + 0.4))
    written = (counts > 0) & (size >= 4)
    _shade(axes, shares, counts.astype(str), written, size, "Share of the true class (%)")
    _name_cells(axes, names, names)
    axes.tick_params(axis="x", labelsize=min(9, 42 * side / len(names)))
    axes.set(xlabel="Predicted class", ylabel="True class")
    return figure


def draw_class_accuracies(accuracy: pd.DataFrame, names: list[str]) -> Figure:
    """A row for each class and a column for each pipeline."""
    titles = [shorten(title, 44) for title in accuracy]
    figure = Figure(
        figsize=(
            min(WIDTH, 4.2 + 0.55 * len(titles)),
            0.22 * len(names) + 0.9 + 0.04 * max(map(len, titles)),
        )
    )
    axes = figure.add_subplot()
    percent = 100 * accuracy.to_numpy()
    _shade(axes, percent, np.char.mod("%.0f", percent), np.isfinite(percent), 8, "Accuracy (%)")
    _name_cells(axes, titles, [shorten(name) for name in names])
    return figure


def _shade(
    axes: Axes, percent: NDArray, texts: NDArray, written: NDArray, size: float, label: str
) -> None:
    image = axes.imshow(
        percent, cmap="Blues", vmin=0, vmax=100, interpolation="none", aspect="auto"
    )
    for row, column in np.argwhere(written):
        colour = "white" if percent[row, column] > 55 else "black"
        axes.text(
            column,
            row,
            texts[row, column],
            ha="center",
            va="center",
            size=size,
            color=colour,
            in_layout=False,
        )
    axes.figure.colorbar(image, label=label, shrink=0.8)


def _name_cells(axes: Axes, columns: list[str], rows: list[str]) -> None:
    slant: dict = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(columns)), columns, **slant if max(map(len, columns)) > 3 else {})
    axes.set_yticks(range(len(rows)), rows)
