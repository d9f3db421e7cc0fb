"""Many runs' scores, side by side."""

from collections.abc import Iterable

import pandas as pd
import xarray as xr

PIPELINE = ["preprocess", "selector", "classifier"]
KEYS = ["dataset", "split", "repeat", *PIPELINE]
MEASURES = [
    "n_bands",
    "oa",
    "aa",
    "kappa",
    "position_oa",
    "train_oa",
    "n_raw_bands",
    "n_train",
    "n_test",
]


def tabulate_scores(scores: Iterable[xr.Dataset]) -> pd.DataFrame:
    """One row a run."""
    rows = [
        {
            **{key: score.attrs[key] for key in KEYS},
            **{measure: score[measure].item() for measure in MEASURES},
            "untested_classes": "; ".join(score.class_name.values[score.class_accuracy.isnull()]),
        }
        for score in scores
    ]
    return pd.DataFrame(rows)


def average_repeats(runs: pd.DataFrame) -> pd.DataFrame:
    """One row a pipeline of one split, best first: means, with the sd of each score."""
    repeats = runs.groupby(PIPELINE, sort=False)
    table = (
        repeats[MEASURES]
        .mean()
        .join(repeats[["oa", "aa", "kappa", "position_oa"]].std(), rsuffix="_sd")
    )
    table["repeats"] = repeats.size()
    return table.sort_values("oa", ascending=False, kind="stable")
