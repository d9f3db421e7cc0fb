"""Accuracy of predictions against the truth."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from bandsift.evaluation.comparison import joined, mean_of


def count_confusions(reference: NDArray, predicted: NDArray, classes: NDArray) -> NDArray[np.intp]:
    """Counts `(reference, predicted)`, in the order of `classes`, which must hold every value."""
    rows, columns = (pd.Index(classes).get_indexer(values) for values in (reference, predicted))
    shape = (len(classes), len(classes))
    cells = np.ravel_multi_index((rows, columns), shape)
    return np.bincount(cells, minlength=len(classes) ** 2).reshape(shape)


def score_predictions(truth: NDArray, predicted: NDArray, classes: NDArray) -> xr.Dataset:
    """OA, AA, kappa, each class's accuracy and the confusion matrix, for sorted `classes`.

    AA averages over the classes that were tested. Kappa is (OA − pₑ)/(1 − pₑ), pₑ being chance
    agreement, and NaN when that is 1.
    """
    confusion = count_confusions(truth, predicted, classes)
    tested, total = confusion.sum(axis=1), len(truth)
    recall = np.diag(confusion) / np.where(tested > 0, tested, np.nan)
    overall = np.trace(confusion) / total
    chance = (tested / total) @ (confusion.sum(axis=0) / total)
    kappa = (overall - chance) / (1 - chance) if chance < 1 else np.nan

    def fraction(meaning: str) -> dict[str, str]:
        return {"long_name": meaning, "units": "1"}

    return xr.Dataset(
        {
            "oa": ((), overall, fraction("overall accuracy")),
            "aa": ((), np.nanmean(recall), fraction("mean accuracy of the tested classes")),
            "kappa": ((), kappa, fraction("Cohen's kappa")),
            "class_accuracy": ("class", recall, fraction("recall; NaN if the class is untested")),
            "confusion": (("class", "predicted"), confusion, {"long_name": "test samples"}),
        },
        coords={"class": classes, "predicted": classes},
    )


def measure_classes(folds: Sequence[xr.Dataset]) -> dict[str, object]:
    """The summary's columns for one repeat, from the stored predictions of its folds."""
    truth, first = joined(folds, "truth"), folds[0]
    pooled = score_predictions(truth, joined(folds, "prediction"), first["class"].values)
    position = np.nan
    if "position_prediction" in first:
        position = np.mean(joined(folds, "position_prediction") == truth)
    return {
        "n_bands": mean_of(folds, "n_bands"),
        **{name: pooled[name].item() for name in ("oa", "aa", "kappa")},
        "position_oa": position,
        **{name: mean_of(folds, name) for name in ("train_oa", "n_raw_bands", "n_train")},
        "n_test": len(truth),
        "untested_classes": "; ".join(first.class_name.values[pooled.class_accuracy.isnull()]),
    }
