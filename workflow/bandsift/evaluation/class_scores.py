"""The confusion matrix and each class's accuracies, from the same pooled predictions."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bandsift.evaluation.metrics import count_confusions
from bandsift.evaluation.pooled import Pooled
from bandsift.evaluation.proportions import GroupedMean, estimate_proportion
from bandsift.evaluation.scores import variance_inflation


def confusion_matrix(
    pooled: Pooled, pipeline: int = 0, classes: NDArray | None = None
) -> pd.DataFrame:
    """Reference classes in rows and predicted ones in columns, each followed by 'Total'."""
    classes = _classes(pooled, pipeline, classes)
    counts = count_confusions(pooled.truth, pooled.predicted[pipeline], classes)
    counts = np.column_stack([counts, counts.sum(axis=1)])
    names = [*classes.tolist(), "Total"]
    return pd.DataFrame(
        np.vstack([counts, counts.sum(axis=0)]),
        pd.Index(names, name="reference"),
        pd.Index(names, name="predicted"),
    )


def class_table(pooled: Pooled, pipeline: int = 0, classes: NDArray | None = None) -> pd.DataFrame:
    """A row for each class: `tested`, `groups`, and four scores, each with `_low` and `_high`.

    They are `producers` accuracy (sensitivity, recall), `users` accuracy (precision),
    `specificity` and `f1`. A class that was not tested has only its specificity: the others would
    count its false alarms and none of its hits.
    """
    classes = _classes(pooled, pipeline, classes)
    rows = []
    for name in classes:
        real, called = pooled.truth == name, pooled.predicted[pipeline] == name
        row: dict[str, float] = {
            "tested": real.sum(),
            "groups": len(np.unique(pooled.groups[real])),
        }
        overlap = _share(real & called, (real | called) & real.any(), pooled)
        for score, values in {
            "producers": _share(called, real, pooled),
            "users": _share(real, called & real.any(), pooled),
            "specificity": _share(~called, ~real, pooled),
            # F1 is no proportion, but rises with one: hits over hits, misses and false alarms.
            "f1": 2 * overlap / (1 + overlap),
        }.items():
            row |= dict(zip((score, f"{score}_low", f"{score}_high"), values, strict=True))
        rows.append(row)
    return pd.DataFrame(rows, pd.Index(classes, name="class"))


def _classes(pooled: Pooled, pipeline: int, listed: NDArray | None) -> NDArray:
    """The listed classes in their order, then any others that occur."""
    seen = np.union1d(pooled.truth, pooled.predicted[pipeline])
    return seen if listed is None else np.append(listed, np.setdiff1d(seen, listed))


def _share(hits: NDArray[np.bool_], among: NDArray[np.bool_], pooled: Pooled) -> NDArray:
    if not among.any():
        return np.full(3, np.nan)
    one_stratum = np.zeros(among.sum(), dtype=np.intp)
    mean = GroupedMean(hits[among], one_stratum, pooled.groups[among], pooled.samples[among])
    return np.array(estimate_proportion(mean, variance_inflation(pooled))[:3])
