"""Pixels from all over a scene, for a clustering to learn from."""

import numpy as np

from bandsift.datasets.public import fetch_public
from bandsift.io.cubes.samples import extract_samples
from bandsift.io.labels.types import Labels
from bandsift.io.reflectance import open_masked
from bandsift.jobs.job import Job
from bandsift.stages.samples.read_scene import save_scene_samples

MOST_PIXELS = 25_000


def run(job: Job) -> None:
    scene = fetch_public(job.settings["scenes"][0])
    cube = open_masked(scene["cube"], scene)
    inside = np.flatnonzero(cube.in_mask) if "in_mask" in cube.coords else None
    total = cube.sizes["y"] * cube.sizes["x"] if inside is None else len(inside)
    drawn = np.random.default_rng(0).choice(total, min(total, MOST_PIXELS), replace=False)
    rows, columns = np.divmod(drawn if inside is None else inside[drawn], cube.sizes["x"])
    pixels = Labels(rows, columns, np.ones_like(drawn), names={1: ""}, source="the random sample")
    samples = extract_samples(cube, pixels)
    for kind in ("notes", "dropped"):
        samples.attrs[kind] = [note.replace("labelled", "sampled") for note in samples.attrs[kind]]
    save_scene_samples(job, samples, scene, cube)
