"""Clusters against known classes. Pass only the samples that have a class."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix


class ClusterScores(NamedTuple):
    ari: float
    nmi: float
    matched_accuracy: float


def score_clusters(truth: ArrayLike, clusters: ArrayLike) -> ClusterScores:
    """The adjusted Rand index, normalised mutual information, and accuracy after matching.

    The samples of a cluster that `match_clusters` leaves over count as wrong. All three are NaN
    for fewer than two classes, where they would only reward a single cluster.
    """
    if len(np.unique(np.asarray(truth))) < 2:
        return ClusterScores(np.nan, np.nan, np.nan)
    return ClusterScores(
        adjusted_rand_score(truth, clusters),
        normalized_mutual_info_score(truth, clusters),
        float(_match(truth, clusters)[2].sum() / np.size(truth)),
    )


def match_clusters(truth: ArrayLike, clusters: ArrayLike) -> dict[Any, Any]:
    """Cluster -> class, one to one, so that as many samples as possible agree.

    A cluster is left out if no class that it overlaps remains for it.
    """
    classes, matched, shared = _match(truth, clusters)
    return dict(zip(matched[shared > 0].tolist(), classes[shared > 0].tolist(), strict=True))


def _match(truth: ArrayLike, clusters: ArrayLike) -> tuple[NDArray, NDArray, NDArray]:
    """For each pair: its class, its cluster and how many samples they share."""
    truth, clusters = np.asarray(truth), np.asarray(clusters)
    table = contingency_matrix(truth, clusters)
    rows, columns = linear_sum_assignment(table, maximize=True)
    return np.unique(truth)[rows], np.unique(clusters)[columns], table[rows, columns]
