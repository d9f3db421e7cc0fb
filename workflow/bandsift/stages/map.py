"""Classify every pixel of a scene with the pipeline that leads a split."""

import numpy as np
import xarray as xr

from bandsift.evaluation.comparison import PIPELINE, average_repeats, tabulate_scores
from bandsift.io.cube import iter_blocks
from bandsift.no_data import is_complete
from bandsift.progress import track
from bandsift.stages.cubes import open_reflectance, resolve_scene
from bandsift.stages.fitted import FittedPipeline
from bandsift.stages.job import Job
from bandsift.stages.results import load, load_all, save
from bandsift.threads import map_threads, thread_count

NO_DATA = np.iinfo(np.int32).min


def run(job: Job) -> None:
    leader = average_repeats(tabulate_scores(load_all(job, "scores"))).index[0]
    pipeline = FittedPipeline(
        *(
            next(path for path in job.inputs[name] if path.parent.parts[-depth:] == leader[:depth])
            for depth, name in enumerate(("trainings", "selections", "models"), 1)
        )
    )
    samples = load(job, "samples", without=["spectra"])
    scene = resolve_scene(job.settings["scene"])
    cube = open_reflectance(scene["cube"], scene).sel(band=samples.band.values)

    codes = np.full((cube.sizes["y"], cube.sizes["x"]), NO_DATA, dtype=np.int32)
    for rows, block in track(iter_blocks(cube), "Mapping"):
        valid = is_complete(block)
        if valid.any():
            parts = np.array_split(block[valid], min(thread_count(), valid.sum()))
            codes[rows][valid] = np.concatenate(map_threads(pipeline.predict, parts))
    attributes = {"long_name": "predicted class code", "_FillValue": NO_DATA}
    result = xr.Dataset(
        {"prediction": (("y", "x"), codes, attributes), "class_name": samples.class_name},
        attrs={
            **dict(zip(PIPELINE, leader, strict=True)),
            **{key: cube.attrs[key] for key in ("crs", "transform") if key in cube.attrs},
        },
    )
    save(job, result, "Classification of every pixel")
