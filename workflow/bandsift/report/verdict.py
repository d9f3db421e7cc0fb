"""The answer in words, for the page and the terminal."""

import numpy as np

from bandsift.report.cautions import on_faults
from bandsift.report.channels import count_of, is_sensor, list_channels, measured_by
from bandsift.report.findings import Findings
from bandsift.report.page.blocks import title_of
from bandsift.report.record import other_roles, role_record
from bandsift.report.splits import tested_on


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
    figures = (
        f"Its {metric.title} {tested_on(findings)} is {metric.show_estimate(score, low, high)}"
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
        control = findings.control(findings.lead, second)
        sentences = sentences or [f"The pipeline's {second.title} is {beside}."]
        sentences.append(second.describe_control(control))
    return [" ".join(sentences)] if sentences else []


def alternatives(findings: Findings) -> list[str]:
    """The recommended channels, and the other models that were exported."""
    metric, final, lines = findings.metric_in(findings.lead), findings.final_selection, []
    if findings.is_useful and is_sensor(final):
        listed = list_channels(measured_by(final, findings.samples), findings.samples)
        lines.append(f"Its centres, with their widths: {listed}.")
    for role in other_roles(findings):
        own = role_record(findings, role)
        score = metric.show(findings.lead_ranking[metric.column][findings.role(role)], unit=True)
        lead = "The best as measured is" if role == "best" else "If few channels must do, take"
        lines.append(
            f"{lead} {title_of(findings.role(role))}: {score} with {own['n_bands']} "
            f"{'bands' if role == 'best' else 'channels'}. It is saved as {own['file']}."
        )
        if role == "sensor" and findings.has_sensor:
            lines[-1] = " ".join([lines[-1], *on_faults(findings)])
    return lines
