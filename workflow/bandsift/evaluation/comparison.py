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
CLUSTER_MEASURES = [
    "n_clusters",
    "fitness",
    "ari",
    "nmi",
    "matched_accuracy",
    "f",
    "f_prime",
    "q",
    "seconds",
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


def tabulate_clusterings(results: Iterable[xr.Dataset]) -> pd.DataFrame:
    """One row a clustering run."""
    return pd.DataFrame(
        {
            **{key: result.attrs[key] for key in ("dataset", "repeat", "preprocess", "selector")},
            "clusterer": result.attrs["classifier"],
            "guided": bool(result.attrs["guided"]),
            **{measure: result[measure].item() for measure in CLUSTER_MEASURES},
        }
        for result in results
    )
