"""The report as one HTML page, and as a few lines for the terminal."""

from pathlib import Path

import jinja2
import matplotlib

from bandsift import __version__
from bandsift.report.band_section import band_section
from bandsift.report.data_section import data_section
from bandsift.report.error_section import error_section
from bandsift.report.findings import Findings
from bandsift.report.score_section import cautions, score_section, score_table
from bandsift.report.search_section import search_section
from bandsift.report.style import SETTINGS

SECTIONS = {
    "Scores": score_section,
    "Bands": band_section,
    "Predictions": error_section,
    "Searches": search_section,
    "Data": data_section,
}
HEADLINE_ROWS = 8


def render_page(findings: Findings) -> str:
    with matplotlib.rc_context(SETTINGS):
        sections = {title: list(section(findings)) for title, section in SECTIONS.items()}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bandsift.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        name=findings.name,
        outline=_outline(findings),
        credit=findings.samples.attrs.get("credit"),
        sections={title: blocks for title, blocks in sections.items() if blocks},
        version=__version__,
    )


def render_headline(findings: Findings, page: Path) -> str:
    lines = [f"{findings.name}: {_outline(findings)}"]
    for split, ranking in findings.rankings.items():
        table = score_table(ranking.head(HEADLINE_ROWS)).drop(columns="Repeats")
        cut = f" (best {HEADLINE_ROWS} of {len(ranking)})" if len(ranking) > HEADLINE_ROWS else ""
        lines += ["", f"Split: {split}{cut}", table.to_string(index=False)]
        lines += [f"Note: {caution}" for caution in cautions(findings, split)]
    return "\n".join([*lines, "", f"Report: {page}", ""])


def _outline(findings: Findings) -> str:
    samples = findings.samples
    kind = "labelled pixels" if findings.is_scene else "spectra"
    text = f"{samples.sizes['sample']:,} {kind}, {len(findings.classes)} classes, {samples.sizes['band']:,} bands"
    if "wavelength" in samples.coords:
        text += (
            f" from {samples.wavelength.values[0]:.0f} to {samples.wavelength.values[-1]:.0f} nm"
        )
    return text
