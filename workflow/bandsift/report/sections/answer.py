"""The answer: which pipeline and bands to use, how well they do, and against what."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bandsift.evaluation.comparison import mean_of
from bandsift.evaluation.scores import control_score, expects_refit_gain
from bandsift.report.band_lists import describe_numbering, list_bands, list_ranges
from bandsift.report.cautions import cautions, left_out
from bandsift.report.channels import count_of, is_sensor, list_channels, measured_by
from bandsift.report.findings import Findings, Pipeline
from bandsift.report.page.blocks import Block, Caution, Paragraph, Table, Verdict, title_of
from bandsift.report.sections.band_count import describe_rule
from bandsift.report.sections.coefficients import coefficient_table
from bandsift.report.sections.explanation import explain_model
from bandsift.report.splits import tested_on

REASONS = {
    "best": "This pipeline was chosen from {count}. {rule}",
    "validated": "A cross-validation within the training labels chose this pipeline from {count}; "
    "no test label took part.",
    "named": "The config names this pipeline.",
    "only": "This is the only pipeline.",
}


def verdict(findings: Findings) -> str:
    pipeline, choice, metric = (
        findings.recommended,
        findings.choice,
        findings.metric_in(findings.lead),
    )
    amount = count_of(findings.final_selection)
    if "score" not in choice:
        return (
            f"Exported: {title_of(pipeline)}, which needs {amount}. "
            f"No experiment scores it under the split “{findings.lead}”."
        )
    score, low, high, control = (
        choice[name].item() for name in ("score", "low", "high", "control")
    )
    shown = [metric.show(value, unit=True) for value in (score, low, high)]
    figures = (
        f"Its {metric.title} {tested_on(findings)} is {shown[0]} "
        f"(95% interval {shown[1]} to {shown[2]})"
    )
    if not metric.is_share:
        figures += f", and its R² {_corrected_r2(findings)}"
    figures += f". {metric.describe_control(control)}"
    if findings.is_useful:
        return f"Recommended: {title_of(pipeline)}, which needs {amount}. {figures}"
    return (
        f"No useful model was found. The best pipeline is {title_of(pipeline)}. {figures} "
        "The interval does not clear that, so no bands are recommended."
    )


def _corrected_r2(findings: Findings) -> str:
    """R² follows from the RMSE and its control, and so shares the correction for the choice."""
    ratio = findings.choice.score.item() / (findings.choice.control.item() or np.nan)
    return findings.other_metrics[0].show(1 - ratio**2)


def as_measured(findings: Findings) -> list[str]:
    """What the tables hold and the verdict does not, if anything.

    The other accuracy has no correction for the choice, so it stays out of the verdict.
    """
    choice, metric = findings.choice, findings.metric_in(findings.lead)
    if "score" not in choice:
        return []
    score, plain = (
        metric.show(choice[name].item(), unit=True) for name in ("score", "uncorrected")
    )
    second = findings.other_metrics[0]
    value = findings.lead_ranking.loc[findings.recommended, second.column]
    beside = second.show(value, unit=True)
    sentences = []
    if score != plain or (not metric.is_share and _corrected_r2(findings) != beside):
        sentences.append(
            f"The {score} allows for the luck of being chosen from {choice.attrs['candidates']} "
            f"pipelines. As measured, in the table, it is {plain}, and the {second.title} {beside}."
        )
    if metric.is_share:
        control = control_score(findings.pooled(findings.lead, findings.recommended), second.name)
        sentences = sentences or [f"The pipeline's {second.title} is {beside}."]
        sentences.append(second.describe_control(control))
    return [" ".join(sentences)] if sentences else []


def answer_record(findings: Findings) -> dict[str, Any]:
    """The contents of answer.json. Without wavelengths, centres and widths are in band numbers."""
    choice, samples = findings.choice, findings.samples
    score, uncorrected, low, high, control = (
        value if np.isfinite(value := float(choice.get(name, np.nan))) else None
        for name in ("score", "uncorrected", "low", "high", "control")
    )
    centres, widths = measured_by(findings.final_selection, samples).round(3).tolist()
    centres, widths = (centres, widths) if findings.is_useful else ([], [])
    return {
        "task": findings.task,
        "pipeline": choice.attrs["chosen"],
        "metric": choice.attrs["metric"],
        "split": findings.lead,
        "score": score,
        "interval": None if score is None else [low, high],
        "uncorrected": uncorrected,
        "control": control,
        "useful": None if score is None else findings.is_useful,
        "n_bands": len(centres) or None,
        "centres": centres,
        "widths": widths,
        **{role: _role_record(findings, role) for role in other_roles(findings)},
    }


def other_roles(findings: Findings) -> list[str]:
    """The roles whose pipelines are useful, and are not the recommended one."""
    return [
        role
        for role in ("best", "sensor")
        if findings.is_useful
        and findings.choice.get(f"{role}_useful", False)
        and findings.role(role) != findings.recommended
    ]


def _role_record(findings: Findings, role: str) -> dict[str, Any]:
    choice = findings.choice
    score, low, high = (float(choice[f"{role}_{name}"]) for name in ("score", "low", "high"))
    return {
        "pipeline": choice.attrs[role],
        "score": score,
        "interval": [low, high],
        "useful": True,
        "n_bands": round(findings.lead_ranking.n_raw_bands[findings.role(role)]),
        "file": f"{role}.skops",
    }


def alternatives(findings: Findings) -> list[str]:
    """The recommended channels, and the other models that were exported."""
    metric, final, lines = findings.metric_in(findings.lead), findings.final_selection, []
    if findings.is_useful and is_sensor(final):
        listed = list_channels(measured_by(final, findings.samples), findings.samples)
        lines.append(f"Its centres, with their widths: {listed}.")
    for role in other_roles(findings):
        own = _role_record(findings, role)
        score = metric.show(findings.lead_ranking[metric.column][findings.role(role)], unit=True)
        lead = "The best as measured is" if role == "best" else "If few channels must do, take"
        lines.append(
            f"{lead} {title_of(findings.role(role))}: {score} with {own['n_bands']} "
            f"{'bands' if role == 'best' else 'channels'}. It is saved as {own['file']}."
        )
    return lines


def answer_section(findings: Findings) -> Iterator[Block]:
    choice, final = findings.choice, findings.final_selection
    yield Verdict(verdict(findings))
    yield from map(Paragraph, (*as_measured(findings), *alternatives(findings)))
    yield from map(
        Caution, (*cautions(findings, findings.lead), *left_out(findings, findings.lead))
    )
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
    control = control_score(findings.pooled(split, recommended), metric.name)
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
