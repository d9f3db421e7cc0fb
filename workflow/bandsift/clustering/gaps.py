"""Whether a partition follows real gaps, or only cuts one cloud into pieces."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from bandsift.clustering.mixtures import RIDGE, Floats

# The means of two adjoining pieces of a uniform spread are this many standard deviations apart.
TOUCHING = np.sqrt(12)
# A search finds chance gaps, the wider the fewer the samples and the more the features.
MARGIN, CHANCE = 0.1, 3
# Anything smaller is a few outliers.
FEWEST_SAMPLES, LEAST_SHARE = 4, 0.005


def count_separate(features: Floats, labels: NDArray) -> int:
    """How many groups of some size are left once the clusters that touch are joined.

    Each pair is judged along the line that separates it best.
    """
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) == 1:
        return 1
    averages = (labels == np.arange(len(sizes))[:, None]) / sizes[:, None]
    means, n_features = averages @ features, features.shape[1]
    residuals = features - means[labels]
    covariance = residuals.T @ residuals / len(labels) + RIDGE * np.eye(n_features)
    slopes = np.linalg.solve(covariance, means.T)
    # Entry (i, j) is along the line from cluster i to cluster j.
    along, at_means = residuals @ slopes, means @ slopes
    along -= along[np.arange(len(labels)), labels][:, None]
    spread = np.sqrt(averages @ along**2)
    apart = np.diag(at_means) + np.diag(at_means)[:, None] - 2 * at_means
    by_chance = MARGIN + CHANCE * (n_features + 4) / (sizes + sizes[:, None])
    touching = TOUCHING * (1 + by_chance) * (spread + spread.T) / 2
    gaps = squareform(np.maximum(apart, 0) / (touching + 1e-12), checks=False)
    groups = fcluster(linkage(gaps, "single"), 1, "distance")
    large = np.bincount(groups, sizes) >= max(FEWEST_SAMPLES, LEAST_SHARE * len(labels))
    return max(int(large.sum()), 1)
