"""The figure of scores under small disturbances."""

from collections.abc import Mapping

from matplotlib.figure import Figure
from numpy.typing import NDArray

from bandsift.evaluation.sturdiness import AMOUNTS, CONDITIONS
from bandsift.report.figures.methods import MethodKey
from bandsift.report.figures.style import CONTROL, add_legend, panels
from bandsift.report.metrics import Metric
from bandsift.report.page.blocks import title_of


def draw_sturdiness(
    scores: Mapping[tuple[str, ...], NDArray],
    titles: Mapping[str, str],
    metric: Metric,
    control: float,
    key: MethodKey,
) -> Figure:
    """A panel for each disturbance in `titles`, and a line for each pipeline, the first in bold."""
    figure, plots = panels(len(titles), columns=len(titles))
    for axes, (name, title) in zip(plots, titles.items(), strict=True):
        places = [0, *(1 + CONDITIONS.index((name, amount)) for amount in AMOUNTS[name])]
        lines = [
            axes.plot(
                metric.scale * own[places],
                **key.look(pipeline),
                linewidth=1.1 if rank else 2.2,
                zorder=2 if rank else 3,
            )[0]
            for rank, (pipeline, own) in enumerate(scores.items())
        ]
        lines.append(axes.axhline(metric.scale * control, **CONTROL))
        sign = "±" * (name != "noise")
        axes.set_xticks(range(len(places)), ["0", *(f"{sign}{size:g}" for size in AMOUNTS[name])])
        axes.set_xlabel(title)
        if axes is not plots[0]:
            axes.sharey(plots[0])
            axes.tick_params(labelleft=False)
    if metric.is_share:
        plots[0].set_ylim(0, 103)
    else:
        # How far a pipeline is worse than the mean is of no interest.
        worst = max(own.max() for own in scores.values())
        plots[0].set_ylim(0, 1.05 * min(max(worst, control), 1.5 * control) or 1)
    plots[0].set_ylabel(metric.heading)
    add_legend(figure, lines, [*map(title_of, scores), metric.control], longest=48)
    return figure
