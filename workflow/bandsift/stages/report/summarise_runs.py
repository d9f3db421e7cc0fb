"""One row for each run of a task."""

from bandsift.jobs.job import Job
from bandsift.report.spreadsheet import write_csv
from bandsift.stages.context import task_of
from bandsift.stages.curves import with_points
from bandsift.stages.results import load_all


def run(job: Job) -> None:
    scores = with_points(load_all(job, "scores", without=["assigned", "spectra"]))
    table = task_of(job).tabulate(scores)
    write_csv(table, job.outputs["drafts"] / job.recipe.publishes[0])
