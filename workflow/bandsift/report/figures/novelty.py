"""How far samples lie from the genuine ones."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from numpy.typing import NDArray

from bandsift.report.figures.keys import ClassKey
from bandsift.report.figures.style import MOST_DOTS, add_legend, panels


def draw_novelty(novelty: NDArray, labels: NDArray, key: ClassKey, colours: NDArray) -> Figure:
    """A row of dots for each label, against the limit at 1."""
    figure, (axes,) = panels(1, height=1.2 + 0.45 * len(key))
    some = slice(None, None, len(labels) // MOST_DOTS + 1)
    heights, colours = key.place(axes, labels[some]), colours[some]
    axes.scatter(novelty[some], heights, s=14, c=colours, linewidths=0, alpha=0.8, rasterized=True)
    limit = axes.axvline(1, color="0.2", linewidth=0.8, linestyle="--")
    axes.set(xscale="log", xlabel="Novelty: the distance, as a multiple of the limit")
    is_narrow = np.ptp(np.log10(axes.get_xlim())) < 3
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_narrow else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    add_legend(figure, [limit], ["Rejected beyond this limit"])
    return figure
