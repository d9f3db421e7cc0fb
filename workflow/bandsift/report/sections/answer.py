"""The answer: which pipeline and bands to use, how well they do, and against what."""

from collections.abc import Iterator

import pandas as pd

from bandsift.evaluation.comparison import mean_of
from bandsift.evaluation.scores import expects_refit_gain
from bandsift.report.band_lists import describe_numbering, list_bands, list_ranges
from bandsift.report.cautions import on_headline, unused_samples
from bandsift.report.channels import is_sensor
from bandsift.report.findings import Findings, Pipeline
from bandsift.report.page.blocks import Block, Caution, Paragraph, Table, Verdict, title_of
from bandsift.report.sections.band_count import describe_rule
from bandsift.report.sections.coefficients import coefficient_table
from bandsift.report.sections.explanation import explain_model
from bandsift.report.verdict import alternatives, as_measured, verdict

REASONS = {
    "best": "This pipeline was chosen from {count}. {rule}",
    "validated": "A cross-validation within the training labels chose this pipeline from {count}; "
    "no test label took part.",
    "named": "The config names this pipeline.",
    "only": "This is the only pipeline.",
}


def answer_section(findings: Findings) -> Iterator[Block]:
    choice, final = findings.choice, findings.final_selection
    yield Verdict(verdict(findings), findings.is_useful)
    yield from map(Caution, (*on_headline(findings), *unused_samples(findings, findings.lead)))
    yield from map(Paragraph, (*as_measured(findings), *alternatives(findings)))
    reason = REASONS[choice.attrs["reason"]].format(
        count=choice.attrs["candidates"], rule=describe_rule(findings)
    )
    text = (
        f"{reason} It is refitted on {findings.final_model.attrs['n_train']:,} labelled samples "
        "and saved as model.skops. Each fold or repeat learns its own bands and model, so the "
        "score is that of the procedure, not of this one fit."
    )
    if "score" in choice and expects_refit_gain(
        findings.pooled(findings.lead, findings.recommended),
        findings.metric.name,
        choice.score.item(),
    ):
        text += (
            " The interval above is for the saved model, which has learnt from more samples; "
            "those in the tables are for the folds' models."
        )
    yield Paragraph(text)
    if findings.is_useful and not (final.selected.all() or is_sensor(final)):
        numbering = describe_numbering(final)
        yield Paragraph(f"Its bands, {numbering}: {list_bands(final, final.selected.values)}.")
        if final.needed.sum() != final.selected.sum():
            needed = list_ranges(findings.samples, final.needed.values)
            yield Paragraph(f"To compute them, a sensor must measure these raw bands: {needed}.")
    if "score" in choice:
        yield _against_controls(findings)
    yield from explain_model(findings)
    if findings.is_useful:
        yield from coefficient_table(findings, findings.final_model, final, "coefficients")


def _against_controls(findings: Findings) -> Table:
    split, recommended = findings.lead, findings.recommended
    metric = findings.metric_in(split)

    def row(role: str, name: str, bands: float, score: float, rival: Pipeline | None) -> list[str]:
        gain = findings.difference(split, rival, recommended) if rival != recommended else None
        lead = metric.show_interval(*gain[:3], signed=True) if gain else ""
        return [role, name, f"{bands:.0f}", metric.show(score), lead]

    rivals = {"Recommended" if findings.is_useful else "Best": recommended, **_controls(findings)}
    rows = [
        row(
            role,
            title_of(pipeline),
            mean_of(findings.scores_of(split, pipeline), "n_raw_bands"),
            findings.estimate(split, pipeline).mean,
            pipeline,
        )
        for role, pipeline in rivals.items()
    ]
    if findings.is_scene:
        position = findings.estimate(split, None).mean
        rows.append(row("Position only", "the nearest training pixel", 0, position, None))
    control = findings.control(split)
    rows.append(["Trivial", metric.control.lower(), "0", metric.show(control), ""])
    columns = ["Compared with", "Pipeline", "Bands needed", metric.heading]
    difference = f"Difference from the {rows[0][0].lower()} (95% interval)"
    return Table(
        "answer",
        pd.DataFrame(rows, columns=[*columns, difference]),
        labels=2,
    )


def _controls(findings: Findings) -> dict[str, Pipeline]:
    """The pipelines that differ from the recommended one in the selector alone."""
    preprocess, selector, model = findings.recommended
    roles = {"all": "All bands", "even": "Evenly spaced bands"}
    counts = findings.band_counts(findings.lead)
    # Of a curve, the point with the nearest count.
    points = sorted(counts, key=lambda point: abs(counts[point] - counts[findings.recommended]))
    even = [point for point in points if findings.selector_methods[point[1]] == "even"]
    controls: dict[str, Pipeline] = {}
    for pipeline in (*even, *findings.lead_ranking.index):
        if (pipeline[0], pipeline[2]) == (preprocess, model) and pipeline[1] != selector:
            role = roles.get(findings.selector_methods[pipeline[1]], "Best other selector")
            controls.setdefault(role, pipeline)
    return controls
