"""How the held-out score falls when the instrument drifts a little."""

from collections.abc import Iterator

import pandas as pd

from bandsift.evaluation.disturbances import DISTURBANCES
from bandsift.evaluation.sturdiness import CONDITIONS, disturbed_scores, find_fragile, was_disturbed
from bandsift.report.figures.sturdiness import draw_sturdiness
from bandsift.report.findings import Findings
from bandsift.report.page.blocks import Block, Folded, Paragraph, Picture, Table, title_of

MOST_DRAWN = 5


def sturdiness_section(findings: Findings) -> Iterator[Block]:
    split = findings.lead
    featured, metric = findings.featured(split), findings.metric_in(split)
    folds = findings.scores_of(split, featured)
    if not (findings.is_useful and was_disturbed(folds)):
        return
    pipelines = {
        pipeline: findings.scores_of(split, pipeline)
        for pipeline in dict.fromkeys([featured, *findings.lead_ranking.index])
        if was_disturbed(findings.scores_of(split, pipeline))
    }
    scores = {name: disturbed_scores(own, metric.name) for name, own in pipelines.items()}
    units = {name: disturbance.unit for name, disturbance in DISTURBANCES.items()}
    if "wavelength" not in findings.samples.coords:
        units["shift"] = "bands"
    labels = [
        f"{name} of {amount:g}{' ' * (units[name] != '%')}{units[name]}"
        for name, amount in CONDITIONS
    ]
    own = scores[featured]
    # The smaller amount of each disturbance comes first.
    worst = 2 * int((own[1::2] * (-1 if metric.is_share else 1)).argmax())
    count = sum(fold.sizes.get("probe", 0) for fold in folds)
    yield Paragraph(
        f"The raw spectra of {count:,} held-out samples were "
        "disturbed and predicted again. Offset and noise are shares of the spectra's mean level. "
        f"Of the smaller amounts, the {labels[worst]} matters most to {title_of(featured)}: its "
        f"{metric.title} goes from {metric.show(own[0], unit=True)} to "
        f"{metric.show(own[1 + worst], unit=True)}. `bandsift predict` warns of a drift that "
        "stands out from the training data, and `bandsift transfer` corrects one."
    )
    named = {title_of(pipeline): own for pipeline, own in pipelines.items()}
    for fragile, sturdier in find_fragile(named, metric.name).items():
        if sturdier == title_of(findings.recommended):
            yield Paragraph(
                f"{fragile} scores alike and needs as many bands, but it falls further, so "
                f"{sturdier} is preferred."
            )
    figure = draw_sturdiness(
        dict(list(scores.items())[:MOST_DRAWN]),
        {name: f"{each.title} ({units[name]})" for name, each in DISTURBANCES.items()},
        metric,
        findings.control(split),
        findings.method_key,
    )
    yield Picture("sturdiness", figure, "The leading pipelines' scores under each disturbance.")
    columns = ["Undisturbed", *(label.replace(" of", "").capitalize() for label in labels)]
    data = pd.DataFrame(scores.values(), pd.Index(named, name="Pipeline"), columns)
    cells = data.map(metric.show).reset_index()
    yield Folded("Every pipeline", [Table("sturdiness", cells, data=data.reset_index())])
