"""Figures of a predicted quantity: against what was measured, and as maps."""

from collections.abc import Mapping

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from bandsift.evaluation.margins import COVERAGE, Margins
from bandsift.report.figures.keys import QuantityKey
from bandsift.report.figures.maps import draw_maps
from bandsift.report.figures.style import INK, MOST_DOTS, add_legend, panels, shorten

BAND = "#cfe0f2"


def draw_predictions(
    truth: NDArray, predicted: NDArray, name: str, margins: Margins | None
) -> Figure:
    """Predicted against measured values, and the residuals against the predicted ones."""
    figure, (agreement, residuals) = panels(2, height=4.2)
    some, name = slice(None, None, len(truth) // MOST_DOTS + 1), shorten(name)
    size, alpha = (16, 0.8) if len(truth) < 300 else (7, 0.5)
    dots: dict = {
        "s": size,
        "c": INK,
        "alpha": alpha,
        "linewidths": 0,
        "rasterized": True,
        "zorder": 3,
    }
    agreement.scatter(truth[some], predicted[some], **dots)
    residuals.scatter(predicted[some], (predicted - truth)[some], **dots)
    ends = np.hstack([agreement.get_xlim(), agreement.get_ylim()])
    span = ends.min(), ends.max()
    agreement.plot(span, span, color="0.4", linewidth=0.8)
    agreement.set(xlim=span, ylim=span, xlabel=f"Measured {name}", ylabel=f"Predicted {name}")
    residuals.axhline(0, color="0.4", linewidth=0.8)
    residuals.set(xlabel=f"Predicted {name}", ylabel="Predicted less measured")
    handles: list = [Line2D([], [], color="0.4", linewidth=0.8)]
    if margins:
        grid = np.linspace(predicted.min(), predicted.max(), 100)
        lower, upper = margins.bounds(grid)
        agreement.fill_betweenx(grid, lower, upper, color=BAND, linewidth=0)
        residuals.fill_between(grid, lower - grid, upper - grid, color=BAND, linewidth=0)
        handles.append(Patch(color=BAND))
    add_legend(figure, handles, ["No error", f"{COVERAGE:.0%} interval"][: len(handles)])
    return figure


def draw_value_maps(
    grids: Mapping[str, NDArray], step: int, key: QuantityKey, errors: NDArray | None = None
) -> Figure:
    """Grids of values on one scale, and of errors on their own. NaN is left blank."""
    images = {title: key.colours(grid) for title, grid in grids.items()}
    if errors is not None:
        largest = float(np.nanquantile(np.abs(errors), 0.99)) or 1
        scale = ScalarMappable(CenteredNorm(halfrange=largest), "coolwarm")
        error_key = QuantityKey("Predicted less measured", scale)
        images["Error"] = error_key.colours(errors)
    figure = draw_maps(images, step, {})
    maps = figure.axes
    key.explain(figure, maps[: len(grids)])
    if errors is not None:
        error_key.explain(figure, maps[-1:])
    return figure
