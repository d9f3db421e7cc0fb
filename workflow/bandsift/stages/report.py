"""Write a dataset's report, its tables and the lines that end a run."""

from bandsift.files import write_text
from bandsift.report.band_section import band_table
from bandsift.report.data_section import outlier_table
from bandsift.report.error_section import misclassified_table
from bandsift.report.findings import Findings
from bandsift.report.page import render_headline, render_page
from bandsift.report.spreadsheet import write_csv
from bandsift.stages.job import Job
from bandsift.stages.results import load, load_all

LISTS = ("splits", "outliers", "trainings", "selections", "models", "scores", "maps", "embeddings")


def run(job: Job) -> None:
    lists = {
        name: load_all(job, name, without=["chain", "features", "classifier"]) for name in LISTS
    }
    findings = Findings(
        samples=load(job, "samples"),
        choice=load(job, "choice"),
        final=load(job, "final"),
        lead=job.settings["lead"],
        **lists,
    )
    write_csv(band_table(findings), job.outputs["bands"])
    write_csv(outlier_table(findings), job.outputs["outliers"])
    write_csv(misclassified_table(findings), job.outputs["misclassified"])
    write_text(job.outputs["page"], render_page(findings))
    write_text(job.outputs["headline"], render_headline(findings, job.outputs["page"]))
