"""Tune the softmax heads of a network that is already trained."""

from bandsift.stages.estimators import unpack
from bandsift.stages.job import Job
from bandsift.stages.results import load
from bandsift.stages.train import save_model


def run(job: Job) -> None:
    settings = {key: value for key, value in job.settings["parameters"].items() if key != "network"}
    save_model(job, unpack(load(job, "network").classifier).tune(**settings))
