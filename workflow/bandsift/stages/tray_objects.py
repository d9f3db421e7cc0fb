"""The objects on one tray.

The count is checked later, because Snakemake would delete a failed job's overlay.
"""

import numpy as np

from bandsift.files import atomic_path
from bandsift.io.labels import read_labels
from bandsift.prepare.objects import extract_objects
from bandsift.report.overlay import draw_overlay
from bandsift.stages.cubes import open_reflectance
from bandsift.stages.job import Job
from bandsift.stages.results import save


def run(job: Job) -> None:
    settings = job.settings
    reflectance = open_reflectance(settings["scan"], settings)
    mask = None
    if "mask" in settings:
        marked = read_labels(settings["mask"], reflectance)
        mask = np.zeros((reflectance.sizes["y"], reflectance.sizes["x"]), dtype=np.int32)
        mask[marked.rows, marked.columns] = marked.codes
    objects = extract_objects(reflectance, mask=mask, **settings["objects"])
    with atomic_path(job.outputs["overlay"]) as scratch:
        draw_overlay(objects, job.wildcards["tray"]).savefig(scratch)
    save(job, objects, "Objects on a tray", objects.attrs["notes"])
