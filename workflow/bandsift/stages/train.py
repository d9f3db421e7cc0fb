"""Fit a classifier on the selected bands of the training samples."""

from bandsift.stages.estimators import Records, build, fit, pack, record
from bandsift.stages.job import Job
from bandsift.stages.results import load, save

RECORDS: Records = {
    "best_score_": ("inner_accuracy", (), "accuracy on the inner folds"),
    "n_evaluations_": ("n_evaluations", (), "settings evaluated"),
    "history_": ("best_fitness", ("iteration",), "best inner accuracy so far"),
    "evaluations_": ("evaluations", ("iteration",), "settings evaluated so far"),
    "C_": ("C", (), "tuned penalty"),
    "gamma_": ("gamma", (), "tuned kernel width"),
    "n_components_": ("n_components", (), "PLS components"),
}


def run(job: Job) -> None:
    selected = load(job, "selection").selected.values
    classifier = build(job.settings)
    notes = fit(classifier, load(job, "training").isel(band=selected))
    result = record(classifier, RECORDS).assign(classifier=pack(classifier))
    save(job, result, "Fitted classifier", notes)
