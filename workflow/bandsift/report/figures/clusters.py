"""Figures of clusterings: spectra, levels, spread over repeats, and pairwise differences."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bandsift.evaluation.anova import LEVEL, Anova
from bandsift.report.colours import colour_of
from bandsift.report.figures.style import WIDTH, add_legend, panels, plot_spectra, shorten


def draw_cluster_spectra(result: xr.Dataset) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.4))
    axes = figure.add_subplot()
    colours = list(map(colour_of, result.colour_number.values))
    for spectrum, colour in zip(result.spectra.values, colours, strict=True):
        plot_spectra(axes, result, spectrum[None], color=colour, linewidth=1.2)
    axes.set_ylabel("Cluster mean")
    names = [
        f"{number}" + (f": {name}" if name else "")
        for number, name in enumerate(result.matched_class.values)
    ]
    add_legend(figure, [Line2D([], [], color=c, linewidth=4) for c in colours], names)
    return figure


def draw_levels(result: xr.Dataset) -> Figure:
    """A row for each level: how it divides the samples, and how stable and supported it is."""
    levels, counts = result.levels.values[1:], np.arange(2, result.sizes["level"] + 1)
    chosen = result.sizes["cluster"]
    figure = Figure(figsize=(0.8 * WIDTH, 0.17 * len(counts) + 1.3))
    division, scores = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    # In this order, every cluster of every level is one unbroken run of the finest.
    order = np.lexsort(levels[::-1])
    shares = 100 * result.finest_size.values[order] / result.finest_size.values.sum()
    edges = np.cumsum(shares)
    coloured = result.levels.values[chosen - 1, order]
    for cluster, number in enumerate(result.colour_number.values):
        first, last = np.flatnonzero(coloured == cluster)[[0, -1]]
        left = edges[first] - shares[first]
        division.barh(counts, edges[last] - left, 0.8, left, color=colour_of(number))
    for count, level in zip(counts, levels[:, order], strict=True):
        division.vlines(edges[:-1][np.diff(level) != 0], count - 0.5, count + 0.5, color="white")
    division.set(xlabel="Share of the samples (%)", ylabel="Clusters", xlim=(0, 100))
    division.set(yticks=counts, ylim=(counts[-1] + 0.6, 1.4))
    lines = [
        scores.plot(result[name].values[1:], counts, style, color=colour, markersize=4)[0]
        for name, style, colour in (("stability", "o-", "#4477aa"), ("support", "s--", "0.45"))
    ]
    names = ["Stability", "Support"]
    if chosen > 1:
        lines.append(scores.axhspan(chosen - 0.5, chosen + 0.5, color="#ccbb44", alpha=0.3, lw=0))
        names.append("Chosen")
    scores.set(xlabel="Adjusted Rand index", xlim=(-0.03, 1.03))
    add_legend(figure, lines, names)
    return figure


def draw_spread(runs: pd.DataFrame, measures: Mapping[str, str]) -> Figure:
    """A box plot of each measure, with a box for each method and a dot for each run."""
    methods = dict(tuple(runs.groupby("method", sort=False)))
    figure, all_axes = panels(len(measures), height=0.35 * len(methods) + 0.9)
    for place, (axes, (measure, title)) in enumerate(zip(all_axes, measures.items(), strict=True)):
        values = [members[measure].to_numpy() for members in methods.values()]
        axes.boxplot(values, orientation="horizontal", showfliers=False, medianprops={"color": "k"})
        for row, dots in enumerate(values, 1):
            axes.plot(dots, np.full(len(dots), row), "o", color="#4477aa", markersize=3, alpha=0.6)
        names = [shorten(name) if place % 3 == 0 else "" for name in methods]
        axes.set_yticks(range(1, len(methods) + 1), names)
        axes.set(xlabel=title, ylim=(len(methods) + 0.5, 0.5))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=measure == "n_clusters", min_n_ticks=1))
    return figure


def draw_tukey(anova: Anova, measure: str) -> Figure:
    figure = Figure(figsize=(WIDTH, 0.25 * len(anova.pairs) + 0.9))
    axes = figure.add_subplot()
    for row, pair in enumerate(anova.pairs):
        colour = "#cc3311" if pair.p < LEVEL else "#4477aa"
        axes.plot([pair.low, pair.high], [row, row], color=colour)
        axes.plot(pair.difference, row, "o", color=colour, markersize=4)
    axes.axvline(0, color="0.6", linewidth=0.8)
    names = [f"{shorten(pair.first)} − {shorten(pair.second)}" for pair in anova.pairs]
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=f"Difference in {measure}", ylim=(len(names) - 0.5, -0.5))
    return figure
