"""Maps for the report: a scene as the pipelines of a split's first repeat predict it."""

from pathlib import Path

import numpy as np
import xarray as xr

from bandsift.jobs.job import Job
from bandsift.prediction.scene import classify_scene
from bandsift.report.figures.maps import step_for
from bandsift.stages.context import scenes_of
from bandsift.stages.fitted import load_pipeline
from bandsift.stages.results import load, read, save

NO_DATA = np.iinfo(np.int32).min


def run(job: Job) -> None:
    names = [path.parent.parts[-3:] for path in job.inputs["models"]]
    if job.settings["maps"] == "recommended":
        chosen = tuple(job.inputs["choice"][0].read_text(encoding="utf-8").split()[0].split("/"))
        names = [chosen if chosen in names else names[0]]
    samples = load(job, "samples", without=["spectra"])
    maps = []
    for name in names:
        pipeline = load_pipeline(*_files_of(job, name))
        scene = scenes_of(job, samples).open(pipeline.needed)
        step = step_for(scene.shape)
        rows, columns = (np.arange(0, size, step) for size in scene.shape[:2])
        codes = np.full((len(rows), len(columns)), NO_DATA, dtype=samples.label.dtype)
        for strip in classify_scene(pipeline, scene, step=step):
            top = strip.rows[0] // step
            codes[top : top + len(strip.rows)][strip.valid] = strip.predicted
        maps.append(codes)
    attributes = {"long_name": "predicted class code or value", "_FillValue": NO_DATA}
    result = xr.Dataset(
        {
            "prediction": (("pipeline", "y", "x"), maps, attributes),
            **samples[list({"class_name"} & samples.keys())],
        },
        coords={"pipeline": ["/".join(name) for name in names], "y": rows, "x": columns},
        attrs={"step": step},
    )
    save(job, result, "Maps of the scene")


def _files_of(job: Job, name: tuple[str, ...]) -> list[Path]:
    def find(kind: str, *folders: str) -> Path:
        return next(p for p in job.inputs[kind] if p.parent.parts[-len(folders) :] == folders)

    model = find("models", *name)
    selector = read(model, without=["model"]).attrs["selection"]
    return [find("trainings", name[0]), find("selections", name[0], selector), model]
