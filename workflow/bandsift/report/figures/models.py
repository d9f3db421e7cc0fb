"""Figures of what a fitted model relies on."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from bandsift.report.colours import palette
from bandsift.report.figures.keys import ClassKey, Key
from bandsift.report.figures.style import (
    INK,
    MARK,
    WIDTH,
    add_legend,
    band_axis,
    panels,
    plot_spectra,
    shorten,
)

# Lines between so few bands would suggest values where there are none.
FEW_BANDS = 40
NAMED_SAMPLES = 3
ERROR_CURVES = {"rmsecv": ("RMSE on inner folds", 1), "cv_error": ("Error on inner folds (%)", 100)}


def draw_on_spectrum(
    samples: xr.Dataset,
    key: Key,
    bands: xr.Dataset,
    curves: Mapping[str, NDArray],
    regions: Sequence[tuple[float, float]] = (),
) -> Figure:
    """The spectra above a panel for each curve, which runs over `bands` and perhaps the classes."""
    figure = Figure(figsize=(WIDTH, 2.2 + 1.7 * len(curves)))
    top, *below = figure.subplots(1 + len(curves), sharex=True)
    key.plot_spectra(top, samples)
    for axes, (title, values) in zip(below, curves.items(), strict=True):
        lines = np.atleast_2d(values)
        by_class = isinstance(key, ClassKey) and len(lines) == len(key) > 1
        colours = palette(len(lines)) if by_class else [INK] * len(lines)
        for line, colour in zip(lines, colours, strict=True):
            _plot_curve(axes, bands, line, colour)
        axes.axhline(1 if title == "VIP" else 0, color="0.6", linewidth=0.7, zorder=0)
        axes.set_ylabel(title)
    for axes in (top, *below):
        for ends in regions:
            axes.axvspan(*ends, color="#fbe9c6", linewidth=4, zorder=0)
        axes.label_outer()
    key.explain(figure, [top])
    return figure


def _plot_curve(axes: Axes, bands: xr.Dataset, values: NDArray, colour: str) -> None:
    if len(values) > FEW_BANDS:
        plot_spectra(axes, bands, values[None], color=colour, linewidth=1, marker=".", markersize=1)
    else:
        plot_spectra(axes, bands, values[None], color=colour, linewidth=0, marker="o", markersize=3)
        axes.vlines(band_axis(bands)[0], 0, values, color=colour, linewidth=0.8)


def draw_components(shown: xr.Dataset, others: Sequence[xr.Dataset], variable: str) -> Figure:
    """The inner error of one fit against its number of components, over that of the other fits."""
    figure, (axes,) = panels(1, height=3)
    label, scale = ERROR_CURVES[variable]
    for fit, colour, width in (*((other, "0.75", 0.8) for other in others), (shown, INK, 1.6)):
        errors = scale * fit[variable].values
        axes.plot(np.arange(len(errors)) + 1, errors, color=colour, linewidth=width)
    chosen = min(int(shown.n_components), len(errors))
    (dot,) = axes.plot(chosen, errors[chosen - 1], "o", color=MARK)
    axes.set(xlabel="Components", ylabel=label, ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    handles = [Line2D([], [], color=INK), dot, Line2D([], [], color="0.75")]
    names = ["This fit", "Chosen", "Other folds and repeats"][: 3 if others else 2]
    add_legend(figure, handles[: len(names)], names)
    return figure


def draw_influence(
    leverage: NDArray, residual: NDArray, labels: NDArray, names: Sequence[str], key: Key
) -> Figure:
    """Leverage against spectral residual, with the most extreme samples named."""
    figure, (axes,) = panels(1, height=3.8)
    axes.scatter(leverage, residual, 14, key.colours(labels), linewidths=0, rasterized=True)
    axes.axvline(3 * leverage.mean(), color="0.6", linewidth=0.7, linestyle="--")
    axes.set(xlabel="Leverage", ylabel="Spectral residual (Q)", xlim=(0, None))
    axes.set_ylim(-0.03 * (top := 1.06 * residual.max() or 1), top)
    places = np.column_stack([leverage / axes.get_xlim()[1], residual / axes.get_ylim()[1]])
    written: list[int] = []
    extremes = np.argsort(-places[:, places.any(axis=0)], axis=0)[:NAMED_SAMPLES]
    for at in extremes.ravel().tolist():
        if not (np.abs(places[written] - places[at]) < (0.2, 0.05)).all(axis=1).any():
            written.append(at)
            side, offset = ("right", -4) if places[at, 0] > 0.5 else ("left", 4)
            point, name = (leverage[at], residual[at]), shorten(names[at], 24)
            axes.annotate(name, point, (offset, 2), textcoords="offset points", ha=side, size=7)
    key.explain(figure)
    return figure
