"""The spectra of a scene's labelled pixels."""

import numpy as np

from bandsift.io.labels import read_labels
from bandsift.io.samples import extract_samples
from bandsift.stages.cubes import open_reflectance, resolve_scene
from bandsift.stages.job import Job
from bandsift.stages.samples import save_samples


def run(job: Job) -> None:
    scene = resolve_scene(job.settings)
    cube = open_reflectance(scene["cube"], scene)
    label_maps = [
        read_labels(
            scene[key],
            cube,
            field=scene.get("field"),
            variable=scene.get("labels_variable"),
            ignore=scene.get("ignore", ()),
            class_names=scene.get("class_names"),
        )
        for key in ("labels", "test_labels")
        if key in scene
    ]
    samples = extract_samples(cube, *label_maps)
    samples = samples.reset_coords(
        [name for name in samples.coords if samples[name].dims == ("sample",)]
    )
    if "sensor_bands" in scene:
        numbers = np.array(scene["sensor_bands"])[samples.band.values - 1]
        samples.coords["sensor_band"] = ("band", numbers, {"long_name": "number on the sensor"})
    if "credit" in scene:
        samples.attrs["credit"] = scene["credit"]
    save_samples(job, samples, scene["labels"], [*scene.get("notes", ()), *samples.attrs["notes"]])
