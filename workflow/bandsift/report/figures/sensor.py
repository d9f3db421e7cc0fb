"""Figures of the score against the band count, and of a sensor's channels."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter, NullLocator
from numpy.typing import NDArray

from bandsift.report.colours import palette
from bandsift.report.figures.keys import Key
from bandsift.report.figures.style import WIDTH, add_legend, band_axis, panels, shorten
from bandsift.report.metrics import Metric

MARKERS = "sD^v<>PXph"
INK = "#223355"


def draw_curves(tables: Mapping[str, pd.DataFrame], metric: Metric) -> Figure:
    """A panel for each split. A row has a `series`, a `count`, a `score` and its interval.

    A series that `is_curve` is a line, the whole spectrum is a level, and the rest are marks.
    """
    figure, all_axes = panels(len(tables), columns=2, height=3.8)
    names = pd.concat(tables.values()).series.unique()
    colours, handles = dict(zip(names, palette(len(names)), strict=True)), {}
    for axes, (split, table) in zip(all_axes, tables.items(), strict=True):
        table = table.assign(
            **{name: metric.scale * table[name] for name in ("score", "low", "high")}
        )
        for name, rows in table.groupby("series", sort=False):
            marker = MARKERS[list(names).index(name) % len(MARKERS)]
            handles[name] = _draw_series(axes, rows, colours[name], marker)
        for row in table[table.is_recommended].itertuples():
            (handles["Recommended"],) = axes.plot(
                row.count, row.score, "ko", markersize=13, markerfacecolor="none"
            )
        counts = table[~table.is_whole | table.is_recommended]["count"]
        axes.set(title=f"Split: {shorten(split)}", ylabel=metric.heading, xscale="log")
        ticks = [
            n for n in (1, 2, 3, 4, 6, 10, 20, 50, 100, 200, 500, 1000) if n <= 1.3 * counts.max()
        ]
        axes.set_xticks(ticks, list(map(str, ticks)))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set(xlim=(counts.min() / 1.25, counts.max() * 1.25), xlabel="Channels to measure")
        axes.set_ylim(bottom=0 if not metric.is_share else None)
    add_legend(figure, list(handles.values()), list(handles), longest=48)
    return figure


def _draw_series(axes: Axes, rows: pd.DataFrame, colour: str, marker: str) -> Line2D:
    first = rows.iloc[0]
    if first.is_whole:
        return axes.axhline(first.score, color=colour, linestyle="--", linewidth=1.2)
    if first.is_curve:
        axes.fill_between(rows["count"], rows.low, rows.high, color=colour, alpha=0.13, linewidth=0)
        return axes.plot(rows["count"], rows.score, "o-", color=colour, markersize=3.5)[0]
    axes.vlines(rows["count"], rows.low, rows.high, color=colour, linewidth=0.8)
    return axes.plot(rows["count"], rows.score, marker, color=colour, markersize=5)[0]


def draw_channels(
    samples: xr.Dataset, key: Key, sheet: xr.Dataset, fits: Sequence[NDArray], in_own_unit: NDArray
) -> Figure:
    """Spectra with the channels shaded; below, the centres' ranges and each fold's channels.

    `fits` has the centres and widths of each fold. `in_own_unit` is the axis that they refer to.
    """
    height = 0.16 * len(fits) + 0.55
    figure = Figure(figsize=(WIDTH, 3.3 + height))
    spectra, rows = figure.subplots(2, sharex=True, height_ratios=[2.8, height])
    key.plot_spectra(spectra, samples)
    positions, label = band_axis(samples)

    def place(values: NDArray) -> NDArray:
        return np.interp(values, in_own_unit, positions)

    def draw_row(row: float, centres: NDArray, widths: NDArray, colour: str) -> None:
        ends = place(centres - widths / 2), place(centres + widths / 2)
        rows.hlines([row] * len(centres), *ends, color=colour, linewidth=5, alpha=0.55)
        rows.plot(place(centres), [row] * len(centres), "|", color=colour, markersize=7)

    centres, widths = sheet.centre.values, sheet.width.values
    for low, high in zip(place(centres - widths / 2), place(centres + widths / 2), strict=True):
        spectra.axvspan(low, high, facecolor=INK, edgecolor=INK, alpha=0.13, linewidth=0.6)
    draw_row(0, centres, widths, INK)
    reach = place(sheet.lowest_centre.values), place(sheet.highest_centre.values)
    rows.hlines(np.ones(len(centres)), *reach, color="#ee6677", linewidth=2, alpha=0.7)
    rows.plot(place(centres), np.ones(len(centres)), "|", color="#ee6677", markersize=7)
    for row, fit in enumerate(fits, 2):
        draw_row(row, fit[0], fit[1], "0.5")
    names = ["Exported", "Centre's range", *(f"Fit {n + 1}" for n in range(len(fits)))]
    rows.set_yticks(range(len(names)), names, fontsize=8)
    rows.set(ylim=(len(names) - 0.4, -0.6), xlabel=label)
    rows.spines["left"].set_visible(False)
    rows.tick_params(left=False)
    spectra.set_xlabel("")
    key.explain(figure, [spectra])
    return figure
