"""Where the pipelines go right and wrong: by class, and by sample."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from bandsift.evaluation.comparison import PIPELINE
from bandsift.evaluation.metrics import count_confusions
from bandsift.report.cautions import on_occasions, on_untested
from bandsift.report.figures.scores import draw_class_accuracies
from bandsift.report.findings import Findings, Pipeline, where
from bandsift.report.page.blocks import (
    Attachment,
    Block,
    Folded,
    Heading,
    Paragraph,
    Picture,
    Table,
    decimal,
    file_name,
    title_of,
)
from bandsift.report.sections.assessment import assess_classes, confusion_picture

MOST_ROWS = 200
MOST_PIPELINES_DRAWN = 14
MOST_CONFUSIONS = 8


def class_section(findings: Findings) -> Iterator[Block]:
    shown = []
    for split, ranking in findings.rankings.items():
        featured = findings.featured(split)
        shown += findings.scores_of(split, featured)
        yield Heading(f"Split: {split}")
        yield from assess_classes(
            findings.pooled(split, featured),
            findings.classes,
            (split,),
            _subject(featured),
            [*on_untested(findings, split), *on_occasions(findings, split)],
        )
        yield from _accuracies(findings, split)
        if findings.is_scene:
            continue
        leaders = ranking.groupby("model", sort=False).head(1).index
        if others := [pipeline for pipeline in leaders if pipeline[2] != featured[2]]:
            pictures: list[Block] = [
                confusion_picture(
                    findings.pooled(split, other),
                    findings.classes,
                    (split, *other),
                    _subject(other),
                )
                for other in others[:MOST_CONFUSIONS]
            ]
            yield Folded("The top-ranked pipeline of each other classifier", pictures)
        wrong = _misclassified(findings, findings.scores_of(split, featured))
        cells = wrong.drop(columns=["split", *PIPELINE]).head(MOST_ROWS).astype(str)
        cells.columns = [name.replace("_", " ").capitalize() for name in cells]
        table = Table(file_name("misclassified", split), cells, labels=cells.shape[1], data=wrong)
        yield Folded(f"Misclassified by {title_of(featured)}: {len(wrong)} in all", [table])
    # A scene has too many pixels to list every pipeline's errors.
    listed = shown if findings.is_scene else findings.scores
    yield Attachment("misclassified", _misclassified(findings, listed))


def _subject(pipeline: Pipeline) -> str:
    return f"Held-out predictions of {title_of(pipeline)}, pooled over the folds and repeats"


def _recalls(findings: Findings, split: str, pipeline: Pipeline) -> np.ndarray:
    pooled = findings.pooled(split, pipeline)
    counts = count_confusions(pooled.truth, pooled.predicted[0], np.array(list(findings.classes)))
    return np.diag(counts) / np.where(counts.any(axis=1), counts.sum(axis=1), np.nan)


def _accuracies(findings: Findings, split: str) -> Iterator[Block]:
    names, repeats = list(findings.classes.values()), where(findings.splits, split=split)
    accuracy = pd.DataFrame(
        {
            title_of(pipeline): _recalls(findings, split, pipeline)
            for pipeline in (findings.featured(split), *findings.rankings[split].index)
        }
    )
    leading = accuracy.iloc[:, :MOST_PIPELINES_DRAWN]
    yield Picture(
        file_name("class-accuracy", split),
        draw_class_accuracies(leading, names),
        f"Accuracy of each class in %, for {leading.columns[0]} and then the top-ranked others. "
        "A blank is a class that was not tested.",
    )
    counts = pd.DataFrame({"Class": names, "Labelled": repeats[0].n_labelled.values})
    for title, name in (("Train", "n_train"), ("Test", "n_test")):
        counts[title] = np.sum([repeat[name] for repeat in repeats], axis=0)
    percent = accuracy.map(lambda value: decimal(100 * value)).add_suffix(" %")
    cells, data = (pd.concat([counts, part], axis=1) for part in (percent, accuracy))
    table = Table(file_name("classes", split), cells.astype(str), data=data)
    totals = Paragraph("Train and Test are totals over all the folds and repeats.")
    yield Folded("Samples and accuracy of each class, for every pipeline", [totals, table])


def _misclassified(findings: Findings, scores: list[xr.Dataset]) -> pd.DataFrame:
    tables = []
    for score in scores:
        positions, predicted = score["sample"].values.astype(int), score.prediction.values
        wrong = predicted != findings.samples.label.values[positions]
        columns = {
            **{key: score.attrs[key] for key in ("split", "repeat", *PIPELINE)},
            **findings.identify(positions[wrong]),
            "predicted": findings.names_of(predicted[wrong]),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables)
