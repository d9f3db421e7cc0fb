"""One row for each clustering run of the study."""

from bandsift.evaluation.comparison import tabulate_clusterings
from bandsift.report.spreadsheet import write_csv
from bandsift.stages.job import Job
from bandsift.stages.results import load_all


def run(job: Job) -> None:
    results = load_all(job, "clusters", without=["assigned", "spectra"])
    write_csv(tabulate_clusterings(results), job.outputs["table"])
