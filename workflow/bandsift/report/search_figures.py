"""Figures of how the searches went."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from bandsift.colours import palette
from bandsift.report.style import add_legend, panels, shorten

# For each panel's title, each line's name and the results of its repeats.
Curves = Mapping[str, Mapping[str, Sequence[xr.Dataset]]]


def draw_convergence(curves: Curves, measure: str) -> Figure:
    """Best fitness against evaluations, which is the fair axis when optimisers are compared."""
    figure, all_axes, colours = _layout(curves)
    for axes, lines in zip(all_axes, curves.values(), strict=True):
        for name, repeats in lines.items():
            counts = np.unique(np.concatenate([r.evaluations.values for r in repeats]))
            steps = [
                r.best_fitness.values[
                    np.maximum(np.searchsorted(r.evaluations, counts, "right") - 1, 0)
                ]
                for r in repeats
            ]
            _plot_spread(axes, counts, np.array(steps), colours[name])
        axes.set(xlabel="Evaluations", ylabel=measure)
    return figure


def draw_size_curves(curves: Curves) -> Figure:
    figure, all_axes, colours = _layout(curves)
    for axes, lines in zip(all_axes, curves.values(), strict=True):
        for name, repeats in lines.items():
            accuracy = 100 * np.array([r.subset_accuracy.values for r in repeats])
            _plot_spread(axes, np.arange(accuracy.shape[1]) + 1, accuracy, colours[name])
        axes.set(xlabel="Bands", ylabel="Inner accuracy (%)")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def draw_cars(repeats: Sequence[xr.Dataset]) -> Figure:
    """Subset size and RMSECV by run, a line for each repeat, with a dot on the run that won."""
    figure, all_axes = panels(2, height=2.6)
    for result in repeats:
        runs = np.arange(result.sizes["run"]) + 1
        best = len(runs) - 1 - result.rmsecv.values[::-1].argmin()
        for axes, values in zip(all_axes, (result.subset_size, result.rmsecv), strict=True):
            axes.plot(runs, values, color="#4477aa", linewidth=1, alpha=0.7)
            axes.plot(runs[best], values[best], "o", color="#cc3311", markersize=4)
    all_axes[0].set(xlabel="Run", ylabel="Bands")
    all_axes[1].set(xlabel="Run", ylabel="RMSECV")
    return figure


def _layout(curves: Curves) -> tuple[Figure, list[Axes], dict[str, str]]:
    figure, all_axes = panels(len(curves), columns=2 if len(curves) in (2, 4) else 3, height=2.7)
    for axes, title in zip(all_axes, curves, strict=True):
        axes.set_title(shorten(title, 44))
    names = list(dict.fromkeys(name for lines in curves.values() for name in lines))
    colours = dict(zip(names, palette(len(names)), strict=True))
    add_legend(figure, [Line2D([], [], color=colour) for colour in colours.values()], names)
    return figure, all_axes, colours


def _plot_spread(axes: Axes, positions: NDArray, repeats: NDArray, colour: str) -> None:
    """The mean of the repeats, inside their range."""
    marker = "o" if len(positions) == 1 else ""
    axes.plot(positions, repeats.mean(axis=0), color=colour, linewidth=1.4, marker=marker)
    low, high = repeats.min(axis=0), repeats.max(axis=0)
    axes.fill_between(positions, low, high, color=colour, alpha=0.12, linewidth=0)
