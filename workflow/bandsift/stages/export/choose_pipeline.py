"""Choose the pipeline to export, and estimate its score allowing for that choice."""

import xarray as xr

from bandsift.evaluation.comparison import PIPELINE, grouped, mean_of
from bandsift.evaluation.held_out import pool_scores
from bandsift.evaluation.scores import headline
from bandsift.evaluation.sturdiness import without_fragile
from bandsift.files import write_text
from bandsift.jobs.job import Job
from bandsift.stages.results import load, load_all, save

MEANINGS = {
    "score": "the chosen pipeline's score, less the luck of having been chosen",
    "low": "lower end of its 95% interval",
    "high": "upper end of its 95% interval",
    "control": "score of the best constant answer",
    "useful": "whether the interval clears the control",
    "uncorrected": "the score as measured",
}


def run(job: Job) -> None:
    samples, metric, seed = (
        load(job, "samples", without=["spectra"]),
        job.settings["metric"],
        job.settings["seed"],
    )
    pipelines: dict = _by_pipeline(load_all(job, "scores"))
    chosen, result = job.settings["named"], xr.Dataset()
    reason = "named" if chosen else "best" if len(pipelines) > 1 else "only"
    count = len(pipelines)
    if inner := without_fragile(_by_pipeline(load_all(job, "inner_scores")), metric):
        pooled = pool_scores(samples, load_all(job, "inner_splits"), list(inner.values()))
        chosen, reason = list(inner)[headline(pooled, metric, seed).winner], "validated"
        pipelines = {chosen: pipelines[chosen]}
    if pipelines := without_fragile(pipelines, metric):
        best = headline(
            pool_scores(samples, load_all(job, "splits"), list(pipelines.values())), metric, seed
        )
        chosen = list(pipelines)[best.winner]
        for name, meaning in MEANINGS.items():
            result[name] = ((), getattr(best, name), {"long_name": meaning})
    result.attrs.update(chosen=chosen, reason=reason, metric=metric, candidates=count)
    save(job, result, "The chosen pipeline and its score")
    write_text(job.outputs["name"], chosen + "\n")


def _by_pipeline(scores: list[xr.Dataset]) -> dict[str, list[xr.Dataset]]:
    """Fewest bands first, since the first among equals wins."""
    pipelines = {"/".join(key): own for key, own in grouped(scores, *PIPELINE).items()}
    return dict(sorted(pipelines.items(), key=lambda item: mean_of(item[1], "n_raw_bands")))
