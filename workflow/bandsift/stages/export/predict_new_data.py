"""Apply a saved model to new data."""

import logging
from pathlib import Path
from typing import Any

from bandsift.jobs.job import Job
from bandsift.prediction.apply import predict_file

OPTIONS = (
    *("white", "dark", "mask", "panel", "saturation", "variable", "wavelengths", "sheet", "unit"),
    *("axes", "resample", "any_range", "unsure", "unknown"),
)
log = logging.getLogger(__name__)


def run(job: Job) -> None:
    predict(
        job, job.settings["input"], job.outputs["drafts"] / job.recipe.publishes[0], job.settings
    )


def predict(job: Job, source: Path, output: Path, settings: dict[str, Any]) -> None:
    options = {key: settings[key] for key in OPTIONS if key in settings}
    outcome = predict_file(job.inputs["model"][0], source, output, overwrite=True, **options)
    log.debug(outcome.describe())
