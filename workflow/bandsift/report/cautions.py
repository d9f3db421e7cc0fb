"""What a reader must know before quoting a split's scores."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bandsift.evaluation.controls import guess_rate
from bandsift.evaluation.held_out import counts_specimens, held_out_values
from bandsift.model_selection.splits import Role
from bandsift.report.band_lists import describe_numbering, list_bands
from bandsift.report.channels import is_sensor
from bandsift.report.findings import Findings, where

# A table's other columns may restate the class, so only those that name an occasion are checked.
OCCASION = re.compile(
    r"tray|day|date|batch|session|scan|plate|operator|device|instrument", re.IGNORECASE
)


def cautions(findings: Findings, split: str) -> list[str]:
    divisions = where(findings.splits, split=split)
    lines = [line for division in divisions for line in division.attrs["cautions"].splitlines()]
    ranking = findings.rankings[split]
    if (
        divisions[0].attrs["method"] != "cv"
        and (untested := ranking.get("untested_classes")) is not None
        and untested.iloc[0]
    ):
        lines.append(f"This split cannot test these classes: {untested.iloc[0]}.")
    if held := held_out_values(divisions):
        if never := sorted(set(divisions[0]["value"].values) - set(held)):
            lines.append(f"Tested on {', '.join(held)}, and never on {', '.join(never)}.")
        if counts_specimens(findings.samples, divisions):
            lines.append(
                "Too few values are held out to show how they differ, so the interval holds for "
                "these and not for new ones."
            )
    if findings.is_scene:
        lead = -findings.difference(split, None, ranking.index[0]).mean
        if (lead if findings.metric.is_share else -lead) <= 0:
            lines.append(
                "A control that sees only each pixel's position scores as well as every pipeline, "
                "so this split rewards lying near a training pixel."
            )
    if split == findings.lead:
        lines += [*findings.samples.attrs["cautions"].splitlines(), *_constant_bands(findings)]
    return [*dict.fromkeys(lines), *_confounders(findings, split)]


def left_out(findings: Findings, split: str) -> list[str]:
    """How many samples the split's first division does not use, and why."""
    lines = where(findings.splits, split=split)[0].attrs["dropped"].splitlines()
    removed = [int(result.outlier.sum()) for result in where(findings.outliers, split=split)]
    if most := max(removed):
        count = f"{min(removed):,} to {most:,}" if min(removed) < most else f"{most:,}"
        lines.append(
            f"Outliers removed from each training set: {count}. No test sample is removed."
        )
    return lines


def _constant_bands(findings: Findings) -> Iterator[str]:
    samples = findings.samples
    spectra = samples.spectra.values
    idle = findings.final_selection.needed.values & (spectra.min(axis=0) == spectra.max(axis=0))
    if findings.is_useful and idle.any() and not is_sensor(findings.final_selection):
        yield (
            "The exported model reads bands that have one value in every sample, and so tell it "
            f"nothing. They are, {describe_numbering(samples)}: {list_bands(samples, idle)}."
        )


def _confounders(findings: Findings, split: str) -> Iterator[str]:
    samples = findings.samples
    if findings.is_scene or "class" not in samples.dims:
        return
    labels = samples.label.values
    roles = where(findings.splits, split=split)[0].role.values
    from_trays = "pixels" in samples
    for field in samples.field.values:
        if from_trays or OCCASION.search(field):
            values = samples.metadata.sel(field=field).values
            rate = guess_rate(values, labels, roles == Role.TRAIN, roles == Role.TEST)
            commonest = np.unique(labels, return_counts=True)[1].max() / len(labels)
            if rate >= max(0.8, (1 + commonest) / 2):
                pairs = pd.DataFrame({"label": labels, "value": values})
                remedy = (
                    f"Add a split {{method: holdout, column: {field}}} to find out."
                    if (pairs.groupby("label").value.nunique() > 1).all()
                    else f"Only scanning each class under more than one “{field}” can tell."
                )
                yield (
                    f"The class coincides with “{field}”, which alone predicts {rate:.0%} of the "
                    f"test samples. The score may measure lamp drift, not the samples. {remedy}"
                )
