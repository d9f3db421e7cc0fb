"""One row for each run of the study."""

from bandsift.evaluation.comparison import tabulate_scores
from bandsift.report.spreadsheet import write_csv
from bandsift.stages.job import Job
from bandsift.stages.results import load_all


def run(job: Job) -> None:
    scores = load_all(job, "scores", without=["prediction", "sample", "confusion"])
    write_csv(tabulate_scores(scores), job.outputs["table"])
