"""Whether a model's confidence means what it says."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from bandsift.evaluation.confidence import Bin
from bandsift.report.figures.style import INK, WIDTH, add_legend


def draw_reliability(bins: Sequence[Bin]) -> Figure:
    figure = Figure(figsize=(0.5 * WIDTH, 4.2))
    axes, (confidence, right, _) = figure.add_subplot(), 100 * np.transpose(bins)
    lowest = min(10 * (min(*confidence, *right) // 10), 90) - 2
    (ideal,) = axes.plot([0, 100], [0, 100], color="0.4", linewidth=0.8)
    (found,) = axes.plot(confidence, right, "o-", color=INK, markersize=5)
    axes.set(xlim=(lowest, 102), ylim=(lowest, 102), xlabel="Confidence (%)", ylabel="Right (%)")
    add_legend(figure, [found, ideal], ["Held-out predictions", "Perfect calibration"])
    return figure
