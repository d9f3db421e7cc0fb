"""Fit a classifier on the selected bands of the training samples."""

from collections.abc import Iterable
from typing import Any

from bandsift.stages.estimators import Records, build, fit, pack, record
from bandsift.stages.fitted import assemble
from bandsift.stages.job import Job
from bandsift.stages.results import load, save
from bandsift.stages.scenes import surround

RECORDS: Records = {
    "best_score_": ("inner_accuracy", (), "accuracy on the inner folds"),
    "n_evaluations_": ("n_evaluations", (), "settings evaluated"),
    "history_": ("best_fitness", ("iteration",), "best inner accuracy so far; for a network, loss"),
    "evaluations_": ("evaluations", ("iteration",), "settings evaluated so far"),
    "C_": ("C", (), "tuned penalty"),
    "gamma_": ("gamma", (), "kernel width"),
    "n_components_": ("n_components", (), "components"),
    "loss_names_": ("loss_name", ("loss_name",), "the parts of a network's loss"),
    "loss_curves_": ("loss", ("epoch", "loss_name"), "loss after each epoch"),
    "epoch_accuracy_": ("epoch_accuracy", ("epoch",), "inner accuracy after each epoch"),
    "accuracy_before_": ("accuracy_before", (), "inner accuracy before the heads were tuned"),
    "accuracy_after_": ("accuracy_after", (), "inner accuracy after the heads were tuned"),
}
VOTE_RECORDS: Records = {
    "member_names_": ("member", ("member",), "the ensemble's members"),
    "weights_": ("member_weight", ("member",), "inner accuracy, which weighs a member's vote"),
}


def run(job: Job) -> None:
    training, selected = load(job, "training"), load(job, "selection").selected
    classifier = build(job.settings)
    if "checkpoint" in classifier.get_params():
        classifier.set_params(checkpoint=job.outputs["result"].with_name("checkpoint.npz"))
    context = {}
    if "scenes" in job.settings:
        pipeline = assemble(training, selected, classifier)
        samples = load(job, "samples", without=["spectra"])
        around = surround(job.settings, samples, pipeline.needed, training["sample"].values)
        context = pipeline.context(around)
    training = training.isel(band=selected.values)
    notes = fit(classifier, training, **context)
    save_model(job, classifier, notes)


def save_model(job: Job, classifier: Any, notes: Iterable[str] = ()) -> None:
    records = {**RECORDS, **(VOTE_RECORDS if hasattr(classifier, "member_names_") else {})}
    result = record(classifier, records).assign(classifier=pack(classifier, "classifier"))
    save(job, result, "Fitted classifier", notes)
