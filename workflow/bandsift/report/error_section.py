"""Where the leading pipelines go wrong: maps, confusion matrices and misclassified samples."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from bandsift.evaluation.comparison import PIPELINE
from bandsift.report.blocks import Block, Folded, Heading, Picture, Table, title_of
from bandsift.report.findings import Findings, where
from bandsift.report.score_figures import draw_confusion, draw_map
from bandsift.report.style import picture

MOST_ROWS = 200


def error_section(findings: Findings) -> Iterator[Block]:
    for split, ranking in findings.rankings.items():
        leader = ranking.index[0]
        yield Heading(f"Split: {split}, pipeline: {title_of(leader)}")
        for scene in where(findings.maps, split=split):
            roles = where(findings.splits, split=split, repeat=1)[0].role.values
            yield picture(
                draw_map(scene.prediction[0], findings.samples, roles, findings.classes),
                "The top-ranked pipeline, as fitted in repeat 1, applied to every pixel.",
            )
        yield _confusion(findings, split, leader)
        if findings.is_scene:
            continue
        others = ranking.groupby("classifier", sort=False).head(1).index[1:]
        if len(others):
            pictures: list[Block] = [_confusion(findings, split, pipeline) for pipeline in others]
            yield Folded("The best pipeline of each other classifier", pictures)
        wrong = _misclassified(findings, findings.scores_of(split, leader))
        shown = wrong.drop(columns=["split", *PIPELINE]).head(MOST_ROWS).astype(str)
        shown.columns = [name.replace("_", " ").capitalize() for name in shown]
        yield Folded(
            f"Misclassified samples: {len(wrong)} over all repeats "
            "(misclassified.csv lists them for every pipeline)",
            [Table(shown, labels=shown.shape[1])],
        )


def misclassified_table(findings: Findings) -> pd.DataFrame:
    """Every pipeline's errors; for a scene, with its many pixels, only each split's leader's."""
    if not findings.is_scene:
        return _misclassified(findings, findings.scores)
    leaders = (findings.scores_of(split, r.index[0]) for split, r in findings.rankings.items())
    return _misclassified(findings, [score for repeats in leaders for score in repeats])


def _misclassified(findings: Findings, scores: list[xr.Dataset]) -> pd.DataFrame:
    tables = []
    for score in scores:
        positions, predicted = score["sample"].values, score.prediction.values
        wrong = predicted != findings.samples.label.values[positions]
        columns = {
            **{key: score.attrs[key] for key in ("split", "repeat", *PIPELINE)},
            **findings.identify(positions[wrong]),
            "predicted": findings.names_of(predicted[wrong]),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables)


def _confusion(findings: Findings, split: str, pipeline: tuple[str, str, str]) -> Picture:
    counts = sum(score.confusion.values for score in findings.scores_of(split, pipeline))
    return picture(
        draw_confusion(counts, list(findings.classes.values())),
        f"Test samples of {title_of(pipeline)}, summed over the repeats.",
    )
