"""The objects of all trays, joined to the capture sheet."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bandsift.errors import InputError
from bandsift.io.tables.quantities import parse_values
from bandsift.io.trays.join import join_trays
from bandsift.jobs.job import Job
from bandsift.stages.results import load_all
from bandsift.stages.samples.form import (
    drop_unusable,
    name_samples,
    save_samples,
    with_column,
    with_replicates,
)
from bandsift.tasks.samples import find_column


def run(job: Job) -> None:
    rows, sheet = job.settings["trays"], job.settings["captures"]
    trays = load_all(job, "trays", without=["image", "objects", "glints", "painting"])
    _check_counts(sheet, rows, trays, job.inputs["trays"])
    spectra, found, notes = join_trays(rows, trays, job.settings)
    labels, ids = found.label.tolist(), found.id.tolist()

    table = pd.DataFrame([rows[place]["columns"] for place in found.place], range(len(found)))
    # A sheet's own `tray` column may join several scans into one tray.
    if not any(name.strip().casefold() == "tray" for name in table):
        table.insert(0, "tray", [rows[place]["name"] for place in found.place])
    if is_painted := "pixel" in trays[0].dims:
        table = with_column(table, "object", found.object)
    if target := job.settings.get("target"):
        labels = parse_values(pd.Series(labels, ids, name=target), sheet).tolist()
    samples = name_samples(spectra, np.array(labels), np.array(ids), table, target)
    samples["pixels"] = ("sample", found.pixels.to_numpy())
    if job.settings["sample"]:
        samples = with_replicates(samples, find_column(samples, job.settings["sample"]))
    elif is_painted or (target and job.settings["sample"] is None):
        samples = with_replicates(samples, found.specimen.to_numpy())

    if (unmeasured := samples.label.isnull().values).any():
        share = f"{unmeasured.sum()} of {len(unmeasured)} objects"
        if unmeasured.all():
            raise InputError(f"{sheet}: no object has a value of '{target}'. Fill them in.")
        samples = samples.isel(sample=~unmeasured)
        samples.attrs["dropped"] = [f"{share} are dropped: they have no '{target}'."]
    samples, dropped = drop_unusable(samples, sheet)
    save_samples(job, samples, sheet, [*_gather_notes(rows, trays), *notes, *dropped])


def _check_counts(
    sheet: Path, rows: list[dict[str, Any]], trays: list[xr.Dataset], paths: list[Path]
) -> None:
    faults = []
    for row, tray, path in zip(rows, trays, paths, strict=True):
        found = tray.sizes["object"]
        expected = row["count"]
        if found == 0 or expected not in (None, found):
            wanted = "some" if expected is None else expected
            faults.append(
                f"  {row['name']}: expected {wanted} objects, found {found}. "
                f"See {path.with_name('overlay.png')}"
            )
    if faults:
        remedy = "Correct the sheet, adjust the dataset's `objects` settings, or give a mask."
        raise InputError("\n".join([f"Object counts differ from {sheet}:", *faults, remedy]))


def _gather_notes(rows: list[dict[str, Any]], trays: list[xr.Dataset]) -> list[str]:
    """Each note once, with the trays that it concerns."""
    concerned = defaultdict(list)
    for row, tray in zip(rows, trays, strict=True):
        for note in tray.attrs["notes"].splitlines():
            concerned[note].append(row["name"])
    return [
        f"{'All trays' if len(names) == len(rows) else ', '.join(names)}: {note}"
        for note, names in concerned.items()
    ]
