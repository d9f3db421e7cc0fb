"""What the reports of tasks with held-out scores share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from bandsift.evaluation.comparison import Measure
from bandsift.report.cautions import cautions, left_out
from bandsift.report.findings import Findings
from bandsift.report.outlines.base import Outline, Stored, map_files
from bandsift.report.page.blocks import Block
from bandsift.report.sections.answer import answer_record, as_measured, verdict
from bandsift.report.sections.methods import supervised_methods
from bandsift.report.sections.scores import score_table

LISTS = ("splits", "outliers", "trainings", "selections", "models", "scores", "maps", "embeddings")
SINGLES = ("samples", "choice", "final_selection", "final_model")
HEADLINE_ROWS = 12


def gather(stored: Stored, task: str, measure: Measure) -> Findings:
    results: dict[str, Any] = {name: stored.load(name) for name in LISTS}
    results |= {name: stored.load(name)[0] for name in SINGLES}
    return Findings(
        task=task,
        measure=measure,
        lead=stored.settings["lead"],
        probability_sample=bool(stored.settings["probability_sample"]),
        own_map=next((folder / "map.tif" for folder in stored.paths("own_maps")), None),
        exported=stored.describe(stored.paths("exported")[0]),
        **results,
    )


def outline_of(
    stored: Stored,
    findings: Findings,
    sections: Mapping[str, Callable[[Findings], Iterable[Block]]],
    model_column: str,
    headline: list[str] | None = None,
) -> Outline:
    files = {"model.skops": stored.paths("exported")[0]}
    for folder in stored.paths("own_maps"):
        files |= map_files(folder, "map")
    return Outline(
        data=findings.samples,
        sections={title: section(findings) for title, section in sections.items()},
        methods=list(supervised_methods(findings)),
        general=[findings.samples, *findings.trainings, *findings.embeddings],
        selections=[*findings.selections, findings.final_selection],
        models=[*findings.models, findings.final_model],
        headline=headline or _headline(findings),
        files=files,
        model_column=model_column,
        answer=answer_record(findings),
    )


def _headline(findings: Findings) -> list[str]:
    """The leading split comes last, next to the verdict."""
    lines = []
    for split, ranking in reversed(findings.rankings.items()):
        table = score_table(findings, split, HEADLINE_ROWS)
        cut = f" (best {HEADLINE_ROWS} of {len(ranking)})" * (len(ranking) > HEADLINE_ROWS)
        lines += ["", f"Split: {split}{cut}", table.to_string(index=False)]
        lines += [
            f"Note: {line}" for line in (*left_out(findings, split), *cautions(findings, split))
        ]
    return [*lines, "", verdict(findings), *as_measured(findings)]
