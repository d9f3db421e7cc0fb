"""How many genuine samples a detector keeps, and how many others it rejects."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from sklearn.metrics import roc_auc_score

from bandsift.evaluation.comparison import joined, mean_of
from bandsift.evaluation.pooled import Pooled
from bandsift.evaluation.scores import estimate_score
from bandsift.evaluation.uncertainty import Estimate


def measure_authentication(folds: Sequence[xr.Dataset]) -> dict[str, object]:
    """The summary's columns for one repeat. What needs other samples is NaN without them."""
    is_other, is_rejected = joined(folds, "truth") < 0, joined(folds, "prediction") < 0
    kept, rejected = (
        np.mean(right) if len(right) else np.nan
        for right in (~is_rejected[~is_other], is_rejected[is_other])
    )
    has_both = 0 < is_other.sum() < len(is_other)
    return {
        "n_bands": mean_of(folds, "n_bands"),
        "genuine_kept": kept,
        "others_rejected": rejected,
        "aa": (kept + rejected) / 2,
        "auroc": roc_auc_score(is_other, joined(folds, "novelty")) if has_both else np.nan,
        **{name: mean_of(folds, name) for name in ("n_raw_bands", "n_train")},
        "n_test": len(is_other),
    }


def estimate_side(pooled: Pooled, code: int) -> Estimate | None:
    """The share that is right among the genuine samples (1) or the others (−1), if any."""
    if not (own := pooled.truth == code).any():
        return None
    groups = np.unique(pooled.groups[own], return_inverse=True)[1]
    side = Pooled(
        pooled.truth[own], pooled.predicted[:, own], groups, pooled.samples[own], pooled.refitted
    )
    return estimate_score(side, "accuracy")
