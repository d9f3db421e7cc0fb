"""Apply a saved model to new data."""

import logging
from pathlib import Path
from typing import Any

from bandsift.jobs.job import Job
from bandsift.prediction.answers import Outcome
from bandsift.prediction.apply import predict_file

OPTIONS = (
    *("white", "dark", "mask", "panel", "saturation", "variable", "wavelengths", "sheet", "unit"),
    *("axes", "resample", "any_range", "unsure", "unknown"),
)
log = logging.getLogger(__name__)


def run(job: Job) -> None:
    outcome = predict(
        job, job.settings["input"], job.outputs["drafts"] / job.recipe.publishes[0], job.settings
    )
    for warning in outcome.warnings:
        log.warning(warning)


def predict(job: Job, source: Path, output: Path, settings: dict[str, Any]) -> Outcome:
    options = {key: settings[key] for key in OPTIONS if key in settings}
    outcome = predict_file(job.inputs["model"][0], source, output, overwrite=True, **options)
    log.debug(outcome.describe())
    return outcome
