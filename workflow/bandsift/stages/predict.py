"""Apply a saved model to a dataset's own scene, or to new data."""

import logging

from bandsift.prediction.apply import predict_file
from bandsift.stages.job import Job
from bandsift.stages.scenes import resolve_scene

OPTIONS = (
    *("white", "dark", "mask", "panel", "saturation", "variable", "wavelengths", "sheet", "unit"),
    *("resample", "any_range", "unsure"),
)
log = logging.getLogger(__name__)


def run(job: Job) -> None:
    settings = resolve_scene(job.settings)
    source = settings.get("input") or settings["cube"]
    options = {key: settings[key] for key in OPTIONS if key in settings}
    (output,) = job.outputs.values()
    log.debug(
        predict_file(job.inputs["model"][0], source, output, overwrite=True, **options).describe()
    )
