"""The accuracy assessment of one set of predictions: by class, and by area."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bandsift.evaluation.areas import adjust_areas
from bandsift.evaluation.class_scores import class_table, confusion_matrix
from bandsift.evaluation.pooled import Pooled
from bandsift.model_selection.cross_validation import FEW_GROUPS
from bandsift.report.figures.scores import draw_confusion
from bandsift.report.metrics import SHARE
from bandsift.report.page.blocks import Block, Caution, Folded, Paragraph, Picture, Table, file_name

CLASS_SCORES = {
    "producers": "Producer's accuracy %",
    "users": "User's accuracy %",
    "specificity": "Specificity %",
    "f1": "F1 %",
}


def assess_classes(
    pooled: Pooled,
    names: Mapping[int, str],
    place: tuple[str, ...],
    subject: str,
    cautions: Iterable[str] = (),
) -> Iterator[Block]:
    """`place` goes into the files' names, and `subject` says what is assessed."""
    codes = np.array(list(names))
    table = class_table(pooled, classes=codes).rename(index=names)
    cells = pd.DataFrame({"Class": table.index, "Tested": table.tested.astype(int).astype(str)})
    cells["Independent groups"] = table.groups.astype(int).astype(str)
    for score, title in CLASS_SCORES.items():
        cells[title] = _intervals(table, score)
    yield Paragraph(
        f"{subject}, with 95% intervals. Producer's accuracy (sensitivity) is the share of a class "
        "that was found, and user's accuracy (precision) the share of its predictions that hold."
    )
    yield from map(Caution, (*cautions, *_thin_classes(table)))
    yield Table(file_name("assessment", *place), cells, data=table.reset_index())
    yield confusion_picture(pooled, names, place, subject)
    matrix = confusion_matrix(pooled, classes=codes).rename(index=names, columns=names)
    matrix.insert(0, "Reference \\ predicted", matrix.index, allow_duplicates=True)
    yield Folded(
        "The confusion matrix as a table",
        [Table(file_name("confusion", *place), matrix.astype(str), data=matrix)],
    )


def _thin_classes(table: pd.DataFrame) -> Iterator[str]:
    if len(few := table.index[table.groups.between(1, FEW_GROUPS)]):
        yield (
            f"These classes are tested on {FEW_GROUPS} independent groups or fewer, so their "
            f"figures are uncertain: {', '.join(few)}."
        )


def confusion_picture(
    pooled: Pooled, names: Mapping[int, str], place: tuple[str, ...], subject: str
) -> Picture:
    counts = confusion_matrix(pooled, classes=np.array(list(names))).to_numpy()[:-1, :-1]
    return Picture(
        file_name("confusion", *place), draw_confusion(counts, list(names.values())), f"{subject}."
    )


def assess_areas(
    pixels: Mapping[int, int],
    hectares_a_pixel: float | None,
    names: Mapping[int, str],
    points: tuple[NDArray, NDArray] | None,
) -> Iterator[Block]:
    """`points` are the reference and the mapped classes of a probability sample, if any."""
    counts = np.array([pixels.get(code, 0) for code in names])
    data = pd.DataFrame(
        {"class": list(names.values()), "pixels": counts, "share": counts / counts.sum()}
    )
    cells = pd.DataFrame({"Class": data["class"], "Pixels": data.pixels.map("{:,}".format)})
    cells["Share %"] = data.share.map(SHARE.show)
    if hectares_a_pixel:
        data["hectares"] = counts * hectares_a_pixel
        cells["Hectares"] = data.hectares.map("{:,.2f}".format)
    if points is None:
        yield Paragraph(
            "These areas count the map's pixels, errors and all. If the labels are a probability "
            "sample of the scene, say so with `probability_sample: true` for error-adjusted areas."
        )
        yield Table("areas", cells, data=data)
        return
    unit, size = ("hectares", hectares_a_pixel) if hectares_a_pixel else ("pixels", 1)
    adjusted = adjust_areas(*points, {code: count * size for code, count in pixels.items()})
    table = adjusted.classes.reindex(list(names)).reset_index(drop=True)
    cells[f"Adjusted {unit} (95% interval)"] = [
        f"{area:,.1f} ({low:,.1f} to {high:,.1f})"
        for area, low, high in table[["area", "area_low", "area_high"]].fillna(0).to_numpy()
    ]
    for score in ("producers", "users"):
        cells[CLASS_SCORES[score]] = _intervals(table, score)
    yield Paragraph(
        "Areas and accuracies are adjusted by the reference points, taken as a probability sample "
        "(Olofsson et al. 2014). Weighted by area, the overall accuracy in % is "
        f"{SHARE.show_interval(*adjusted.overall[:3])}."
    )
    yield from map(Caution, adjusted.cautions)
    yield Table("areas", cells, data=pd.concat([data, table.drop(columns="mapped_area")], axis=1))


def _intervals(table: pd.DataFrame, score: str) -> list[str]:
    """The ends are whole numbers, so that four such columns fit the page."""
    return [
        SHARE.show(value)
        + f" ({np.floor(100 * low):.0f}–{np.ceil(100 * high):.0f})" * pd.notna(low)
        for value, low, high in table[[score, f"{score}_low", f"{score}_high"]].to_numpy()
    ]
