"""Fit a model on the chosen channels of the training samples, and then score it."""

import time
from dataclasses import replace
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import xarray as xr
from sklearn.utils.validation import has_fit_parameter

from bandsift.classification.base import Classifier
from bandsift.jobs.job import Job
from bandsift.prediction.pipeline import Pipeline
from bandsift.stages.context import scenes_of, task_of
from bandsift.stages.curves import COUNT, stack, unstack
from bandsift.stages.estimators import build, fit, pack, record, unpack
from bandsift.stages.fitted import assemble, seen_by
from bandsift.stages.results import load, load_all, save
from bandsift.stages.stored_windows import store_windows
from bandsift.tasks.base import Task, Trial


def run(job: Job) -> None:
    task, samples, training = task_of(job), load(job, "samples"), load(job, "training")
    truth, guide = (
        next(iter(load_all(job, name, ["spectra"])), None) for name in ("truth", "guide")
    )
    selection = load(job, "selection")
    training, scenes = seen_by(selection, training), scenes_of(job, samples)
    trial = Trial(samples, load(job, "split"), training, scenes, truth, guide)
    if COUNT in selection.dims:
        return _trace_curve(job, task, replace(trial, is_brief=True), selection)
    started = time.perf_counter()
    if "base" in job.inputs:
        tuned = build(job.settings).tune(unpack(load(job, "base")["model"]))
        pipeline, notes = assemble(training, selection, tuned), []
    else:
        pipeline = assemble(training, selection, _build(job))
        notes = _fit(pipeline, task, trial)
    seconds = time.perf_counter() - started

    fitted = record(pipeline.model).assign_attrs(
        n_train=training.sizes["sample"], selection=selection.attrs["selector"]
    )
    fitted = task.describe_fit(fitted, pipeline, trial, seconds)
    save(job, fitted.assign(model=pack(pipeline.model, "model")), "Fitted model", notes)
    save(job, task.score(pipeline, trial, fitted), "Predictions and their scores", output="scores")


def _trace_curve(job: Job, task: Task, trial: Trial, selection: xr.Dataset) -> None:
    """Only the scores are kept. A point that is wanted as a model is fitted again on its own."""
    scores, notes = {}, []
    pipelines = {
        count: assemble(trial.training, point, _build(job, resumes=False))
        for count, point in unstack(selection).items()
    }
    with TemporaryFile(dir=job.outputs["result"].parent) as file:
        stored = _windows_of(list(pipelines.values()), trial, file)
        for count, windows in zip(list(pipelines), stored, strict=True):
            pipeline, own = pipelines.pop(count), replace(trial, windows=windows)
            notes += _fit(pipeline, task, own)
            fitted = record(pipeline.model)
            scores[count] = task.score(pipeline, own, fitted)
    model = xr.Dataset(attrs=fitted.attrs | {"curve": job.wildcards["selector"]})
    save(job, model, "The model of a curve", dict.fromkeys(notes))
    save(job, stack(scores), "Predictions and their scores at each band count", output="scores")


def _windows_of(pipelines: list[Pipeline], trial: Trial, file: IO[bytes]) -> list[Any]:
    """Read once for all pipelines, if each needs no more of the cube than its few channels."""
    radius = pipelines[0].radius
    if trial.scenes and radius and all(p.n_measured == p.response.n_channels_ for p in pipelines):
        bands = np.any([pipeline.needed for pipeline in pipelines], axis=0)
        around = trial.scenes.around(bands, np.arange(trial.samples.sizes["sample"]))
        return store_windows(around, bands, pipelines, radius, file)
    return [None] * len(pipelines)


def _build(job: Job, resumes: bool = True) -> Any:
    model = build(job.settings)
    if resumes and "checkpoint" in model.get_params():
        model.set_params(checkpoint=job.outputs["result"].with_name("checkpoint.npz"))
    if "metric" in job.settings:
        set_metric(model, job.settings, job.settings["metric"])
    return model


def set_metric(model: Any, description: dict[str, Any], metric: str) -> None:
    """Give the study's metric to our classifiers, nested ones too, unless their entry has one."""
    given = description.get("parameters", description.get("settings", {}))
    if isinstance(model, Classifier) and "metric" in model.get_params() and "metric" not in given:
        model.set_params(metric=metric)
    for name, nested in given.items():
        if isinstance(nested, dict) and "estimator" in nested:
            set_metric(getattr(model, name, None), nested, metric)


def _fit(pipeline: Pipeline, task: Task, trial: Trial) -> list[str]:
    if "wavelengths" in pipeline.model.get_params() and pipeline.response.is_subset:
        centres = trial.training.get("wavelength", trial.training.band).values[pipeline.selected]
        # Spatial features have no place on the axis.
        if (centres > 0).all():
            pipeline.model.set_params(wavelengths=centres.astype(float))
    examples = task.examples(pipeline, trial)
    context: dict[str, Any] = {**pipeline.context(examples.surroundings)}
    if has_fit_parameter(pipeline.model, "band_numbers"):
        context["band_numbers"] = pipeline.channel_numbers
    return fit(pipeline.model, examples.channels, examples.labels, examples.groups, **context)
