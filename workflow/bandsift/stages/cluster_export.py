"""Save the fittest repeat of a clustering."""

import numpy as np

from bandsift.stages.export import export
from bandsift.stages.job import Job
from bandsift.stages.results import load, load_all


def run(job: Job) -> None:
    repeats = load_all(job, "clusters", without=["assigned"])
    best = int(np.argmax([repeat.fitness for repeat in repeats]))
    files = [job.inputs[name][best] for name in ("trainings", "selections", "clusterings")]
    names = {number: f"Cluster {number}" for number in repeats[best].cluster.values.tolist()}
    export(job, files, load(job, "data"), names, repeats[best].colour.values.tolist())
