"""Draft a dataset's report, with its figures, tables, models and maps."""

import json
import shutil
from importlib import import_module
from pathlib import Path

from bandsift.files import atomic_path, write_text
from bandsift.jobs.job import Job
from bandsift.kernels.threads import thread_count
from bandsift.prediction.archive import amend_description
from bandsift.prediction.model import read_description
from bandsift.report.outlines.base import Outline, Stored, describe_data, names_in
from bandsift.report.page.render import render_page
from bandsift.report.sections.methods import methods_section, notes_section
from bandsift.stages.curves import with_points
from bandsift.stages.results import load_all

ESTIMATORS = ["chain", "uncorrected_chain", "correction", "features", "model"]


def run(job: Job) -> None:
    outlines = [_outline(job, task, module) for task, module in job.settings["outlines"].items()]
    # A held-out score is the answer that matters most: first on the page, last in the terminal.
    outlines.sort(key=lambda outline: not outline.answer)
    data, drafts = outlines[0].data, job.outputs["drafts"]
    name, described = data.attrs["dataset"], describe_data(data)
    sections = {title: blocks for outline in outlines for title, blocks in outline.sections.items()}
    sections["Dropped or assumed"] = notes_section(outlines)
    sections["Methods"] = methods_section(described, outlines)
    header = {"name": name, "outline": described, "credit": data.attrs.get("credit")}
    page = render_page(
        header, sections, drafts, outlines[0].model_column, thread_count(), names_in(data)
    )
    write_text(drafts / "report.html", page)

    lines = [
        f"{name}: {described}",
        *(f"Note: {line}" for line in data.attrs["dropped"].splitlines()),
    ]
    lines += [line for outline in reversed(outlines) for line in outline.headline]
    write_text(drafts / "headline.txt", "\n".join([*lines, ""]))
    for outline in outlines:
        if outline.answer:
            write_text(
                drafts / "answer.json", json.dumps(outline.answer, indent=1, allow_nan=False)
            )
        for published, path in outline.files.items():
            with atomic_path(drafts / published) as scratch:
                shutil.copyfile(path, scratch)
                # The verdict weighs every pipeline, so it is not known when one is exported.
                if outline.answer and path.suffix == ".skops":
                    role = outline.answer.get(Path(published).stem) or outline.answer
                    amend_description(scratch, useful=role["useful"])


def _outline(job: Job, task: str, module: str) -> Outline:
    stored = Stored(
        paths=lambda name: job.inputs.get(f"{task}_{name}", []),
        load=lambda name: with_points(load_all(job, f"{task}_{name}", ESTIMATORS)),
        describe=read_description,
        settings=job.settings,
    )
    return import_module(module).outline(stored)
