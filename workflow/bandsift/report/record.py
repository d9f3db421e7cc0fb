"""The answer for programs: the contents of answer.json."""

from typing import Any

import numpy as np

from bandsift.report.channels import measured_by
from bandsift.report.findings import Findings


def finite(value: float) -> float | None:
    """JSON has no NaN or infinity."""
    return float(value) if np.isfinite(value) else None


def answer_record(findings: Findings) -> dict[str, Any]:
    """Without wavelengths, centres and widths are in band numbers."""
    choice, samples = findings.choice, findings.samples
    score, uncorrected, low, high, control = (
        finite(float(choice.get(name, np.nan)))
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
        **{role: role_record(findings, role) for role in other_roles(findings)},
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


def role_record(findings: Findings, role: str) -> dict[str, Any]:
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
