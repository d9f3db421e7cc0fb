"""How well each pipeline did, and how far that score can be trusted."""

import json
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bandsift.evaluation.controls import guess_rate
from bandsift.prepare.splits import Role
from bandsift.report.blocks import Block, Caution, Folded, Heading, Paragraph, Table, decimal
from bandsift.report.findings import Findings, where
from bandsift.report.score_figures import draw_accuracies
from bandsift.report.style import picture

SPLIT_EXPLANATIONS = {
    "spatial": "Whole {unit} train, and every test pixel is more than {gap} pixels from any "
    "training pixel. This is the score to expect on new ground in the same scene.",
    "random": "Each class is divided at random.",
    "kennard-stone": "The most varied samples of each class train, so the test samples are the "
    "typical ones and the score runs high. Repeats share one split and differ only in their seeds.",
    "holdout": "Whole values of the column “{column}” are held out.",
    "given": "The dataset's own training and test maps are used. Repeats share them and differ "
    "only in their seeds.",
}
# A table's other columns may restate the class, so only those that name an occasion are checked.
OCCASION = re.compile(
    r"tray|day|date|batch|session|scan|plate|operator|device|instrument", re.IGNORECASE
)


def score_section(findings: Findings) -> Iterator[Block]:
    yield Paragraph(
        "Scores are on test samples that no step learnt from, as mean ± standard deviation over "
        "the repeats. OA is overall accuracy, and AA the mean accuracy of the tested classes. "
        "Rows are ranked by those same scores, so the top one of many is a little lucky."
    )
    for split, ranking in findings.rankings.items():
        yield Heading(f"Split: {split}")
        yield Paragraph(_explain(findings, split))
        yield from map(Caution, cautions(findings, split))
        yield Table(score_table(ranking), labels=3)
        if not findings.is_scene:
            caption = "Accuracy on the samples that trained each model, and on the test samples."
            yield picture(draw_accuracies(ranking), caption)
        yield Folded("Samples and accuracy of each class", [Table(_class_table(findings, split))])


def score_table(ranking: pd.DataFrame) -> pd.DataFrame:
    """The ranking as text, ending with the position-only control where there is one."""
    rows = [
        [
            *row.Index,
            f"{row.n_bands:.0f}",
            decimal(100 * row.oa, 1, 100 * row.oa_sd),
            decimal(100 * row.aa, 1, 100 * row.aa_sd),
            decimal(row.kappa, 3, row.kappa_sd),
            str(row.repeats),
        ]
        for row in ranking.itertuples()
    ]
    control = ranking.iloc[ranking.repeats.argmax()]
    if pd.notna(control.position_oa):
        accuracy = decimal(100 * control.position_oa, 1, 100 * control.position_oa_sd)
        rows.append(["", "position only", "1-NN", "0", accuracy, "", "", f"{control.repeats:.0f}"])
    names = ["Preprocess", "Selector", "Classifier", "Bands", "OA %", "AA %", "Kappa", "Repeats"]
    return pd.DataFrame(rows, columns=names)


def cautions(findings: Findings, split: str) -> list[str]:
    """What a reader must know before quoting this split's scores."""
    repeats = where(findings.splits, split=split)
    untested = Counter(name for r in repeats for name in r.class_name.values[r.n_test == 0])
    named = [
        name if count == len(repeats) else f"{name} (in {count} of {len(repeats)} repeats)"
        for name, count in untested.items()
    ]
    lines = [f"This split cannot test these classes: {', '.join(named)}."] if named else []
    ranking = findings.rankings[split]
    if ranking.position_oa.iloc[0] >= ranking.oa.iloc[0]:
        lines.append(
            "A control that sees only each pixel's position scores as well as every pipeline, so "
            "this split rewards lying near a training pixel."
        )
    return [*lines, *_confounders(findings, split)]


def _confounders(findings: Findings, split: str) -> Iterator[str]:
    samples = findings.samples
    if findings.is_scene:
        return
    labels = samples.label.values
    roles = where(findings.splits, split=split)[0].role.values
    from_trays = "pixels" in samples
    for field in samples.field.values:
        if from_trays or OCCASION.search(field):
            values = samples.metadata.sel(field=field).values
            rate = guess_rate(values, labels, roles == Role.TRAIN, roles == Role.TEST)
            commonest = np.unique(labels, return_counts=True)[1].max() / len(labels)
            if rate >= max(0.8, (1 + commonest) / 2):
                pairs = pd.DataFrame({"label": labels, "value": values})
                remedy = (
                    f"Add a split {{method: holdout, column: {field}}} to find out."
                    if (pairs.groupby("label").value.nunique() > 1).all()
                    else f"Only scanning each class under more than one “{field}” can tell."
                )
                yield (
                    f"The class coincides with “{field}”, which alone predicts {rate:.0%} of the "
                    f"test samples. The score may measure lamp drift, not the samples. {remedy}"
                )


def _explain(findings: Findings, split: str) -> str:
    repeats = where(findings.splits, split=split)
    settings = json.loads(repeats[0].attrs["settings"])
    unit = "polygons" if "polygon" in findings.samples else f"{settings.get('block')}-pixel blocks"
    text = SPLIT_EXPLANATIONS[settings["method"]].format(unit=unit, **settings)
    if findings.is_scene and settings["method"] == "random":
        text += " Test pixels have training pixels as neighbours; use it to compare with papers."
    if "group" in findings.samples:
        text += " Replicates stay together."
    trained, tested = (np.mean([r[name].sum() for r in repeats]) for name in ("n_train", "n_test"))
    return f"{text} On average {trained:,.0f} samples train and {tested:,.0f} are tested."


def _class_table(findings: Findings, split: str) -> pd.DataFrame:
    """Mean sample counts, and the accuracy of the leading few pipelines."""
    repeats = where(findings.splits, split=split)
    table = pd.DataFrame({"Class": list(findings.classes.values())})
    for title, name in (("Train", "n_train"), ("Test", "n_test")):
        table[title] = [f"{n:,.0f}" for n in np.mean([r[name] for r in repeats], axis=0)]
    for pipeline in findings.rankings[split].index[:4]:
        scores = pd.DataFrame(
            [s.class_accuracy.values for s in findings.scores_of(split, pipeline)]
        )
        table[f"{' / '.join(pipeline)} %"] = [decimal(100 * value) for value in scores.mean()]
    return table
