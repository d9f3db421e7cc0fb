"""Divisions derived from a split's first repeat: its inner folds, and the refit on everything."""

import numpy as np
import xarray as xr

from bandsift.errors import InputError
from bandsift.prepare.inner_folds import inner_folds
from bandsift.prepare.splits import Division, Role, keeps_whole
from bandsift.stages.job import Job
from bandsift.stages.results import load
from bandsift.stages.split import save_division


def run(job: Job) -> None:
    samples, outer = load(job, "samples", without=["spectra"]), load(job, "outer")
    replicates = samples.group.values if "group" in samples else np.arange(outer.sizes["sample"])
    if job.wildcards["repeat"] == "all":
        groups = outer.group.values if keeps_whole(outer.group.values, replicates) else replicates
        everything = np.full(len(groups), Role.TRAIN, dtype=np.int8)
        save_division(job, samples, Division(everything, groups), "all")
    else:
        _save_fold(job, samples, outer, replicates)


def _save_fold(job: Job, samples: xr.Dataset, outer: xr.Dataset, replicates: np.ndarray) -> None:
    """Use the strictest folds that the training samples can bear."""
    train = outer.role.values == Role.TRAIN
    labels = samples.label.values[train]
    positions = np.column_stack([samples.row, samples.column])[train] if "row" in samples else None
    folds, gap, seed = (job.settings[key] for key in ("folds", "gap", "seed"))
    for groups, width, shortfall in (
        (outer.group.values, gap, None),
        (outer.group.values, 0, "leave a gap around its folds"),
        (replicates, 0, "hold out whole blocks or column values"),
    ):
        if divisions := inner_folds(labels, groups[train], folds, seed, positions, width):
            roles = np.full(len(train), Role.UNUSED, dtype=np.int8)
            roles[train] = divisions[int(job.wildcards["repeat"].removeprefix("inner-")) - 1]
            notes = [f"Inner validation has too few samples to {shortfall}."] if shortfall else []
            return save_division(job, samples, Division(roles, groups), "inner", notes)
    raise InputError(
        f"{train.sum()} training samples in {len(np.unique(replicates[train]))} groups are too few "
        "to choose a pipeline by inner validation. Name one, as in "
        f"`export: {{{job.wildcards['dataset']}: raw/all/svm}}`."
    )
