"""Fit a classifier on the selected bands of the training samples."""

from bandsift.stages.estimators import Records, build, fit, pack, record
from bandsift.stages.fitted import assemble
from bandsift.stages.job import Job
from bandsift.stages.results import load, save
from bandsift.stages.scenes import surround

RECORDS: Records = {
    "best_score_": ("inner_accuracy", (), "accuracy on the inner folds"),
    "n_evaluations_": ("n_evaluations", (), "settings evaluated"),
    "history_": ("best_fitness", ("iteration",), "best inner accuracy so far"),
    "evaluations_": ("evaluations", ("iteration",), "settings evaluated so far"),
    "C_": ("C", (), "tuned penalty"),
    "gamma_": ("gamma", (), "kernel width"),
    "n_components_": ("n_components", (), "components"),
    "member_names_": ("member", ("member",), "the ensemble's members"),
    "weights_": ("member_weight", ("member",), "inner accuracy, which weighs a member's vote"),
}


def run(job: Job) -> None:
    training, selected = load(job, "training"), load(job, "selection").selected
    classifier = build(job.settings)
    context = {}
    if "scenes" in job.settings:
        pipeline = assemble(training, selected, classifier)
        samples = load(job, "samples", without=["spectra"])
        around = surround(job.settings, samples, pipeline.needed, training["sample"].values)
        context = pipeline.context(around)
    training = training.isel(band=selected.values)
    notes = fit(classifier, training, **context)
    result = record(classifier, RECORDS).assign(classifier=pack(classifier, "classifier"))
    save(job, result, "Fitted classifier", notes)
