"""Choose the pipeline to export. No test score is read here."""

import numpy as np
import xarray as xr

from bandsift.evaluation.comparison import PIPELINE, tabulate_scores
from bandsift.files import write_text
from bandsift.stages.job import Job
from bandsift.stages.results import load_all, save


def run(job: Job) -> None:
    names = job.settings["candidates"]
    accuracy, bands = np.full((2, len(names)), np.nan)
    if len(names) > 1:
        folds = tabulate_scores(load_all(job, "scores"))
        folds["correct"] = (folds.oa * folds.n_test).round()
        pipelines = folds.groupby(folds[PIPELINE].agg("/".join, axis=1))
        accuracy = (pipelines.correct.sum() / pipelines.n_test.sum())[names].to_numpy()
        bands = pipelines.n_raw_bands.mean()[names].to_numpy()
    # The most accurate; among equals, the one that needs the fewest bands.
    chosen = names[np.lexsort((bands, -accuracy))[0]]
    reason = "named" if job.settings["named"] else "validated" if len(names) > 1 else "only"
    result = xr.Dataset(
        {
            "inner_accuracy": ("pipeline", accuracy, {"long_name": "pooled over the inner folds"}),
            "n_raw_bands": ("pipeline", bands, {"long_name": "mean over the inner folds"}),
        },
        coords={"pipeline": names},
        attrs={"chosen": chosen, "reason": reason},
    )
    notes = {split.attrs["notes"] for split in load_all(job, "splits")} - {""}
    save(job, result, "Inner validation of the pipelines", sorted(notes))
    write_text(job.outputs["name"], chosen + "\n")
