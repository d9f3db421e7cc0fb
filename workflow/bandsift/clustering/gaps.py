"""Whether a partition follows real gaps, or only cuts one cloud into pieces."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from bandsift.clustering.mixtures import RIDGE, Floats, leading_components

N_COMPONENTS = (4, 8, 16)
LEAST_GAP, LEAST_VOTES = 1.07, 0.25
# Seen along a straight line, the samples on a curve crowd together, so its pieces score above 1.
LEAST_GAP_ON_CURVE, CURVE_FIT = 1.5, 0.9
# A group of up to this many counts as one sample. A larger one is a batch, not replicates.
MOST_REPLICATES = 12
# A search finds gaps by chance: the wider, the more features and the fewer samples it has.
CHANCE_BY_FEATURES, CHANCE_BY_SAMPLES, CHANCE_IN_ALL = 1.5, 0.8, 4
# Anything smaller is a few outliers.
FEWEST_SAMPLES, LEAST_SHARE = 4, 0.01


def has_gap(views: list[Floats], levels: NDArray, votes: NDArray, units: NDArray) -> bool:
    """Whether any of the `levels`, or a fair share of the `votes`, follows a gap in some view.

    One misplaced sample can close a level's gap, hence the votes. Samples with the same number in
    `units` are not independent.
    """
    _, units, sizes = np.unique(units, return_inverse=True, return_counts=True)
    weights = np.where(sizes <= MOST_REPLICATES, 1 / sizes, 1)[units]
    spaces = [part for view in views for part in leading_components(view, N_COMPONENTS)]
    least = LEAST_GAP_ON_CURVE if any(map(_is_curve, views)) else LEAST_GAP

    def follows_gap(labels: NDArray) -> bool:
        return any(widest_gap(space, labels, weights) > least for space in spaces)

    return any(map(follows_gap, levels)) or bool(np.mean([*map(follows_gap, votes)]) >= LEAST_VOTES)


def widest_gap(features: Floats, labels: NDArray, weights: Floats) -> float:
    """The widest gap that leaves a fair number of samples on each side, allowing for chance.

    Each pair of clusters is judged along the line that separates it best: the distance between
    their means, over how far they extend towards each other. Adjoining pieces of a uniform spread
    score 1, and those of a Gaussian less. `weights` say how many independent samples each is worth.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    members = labels == np.arange(labels.max() + 1)[:, None]
    if len(members) == 1:
        return 0
    averages, sizes = members / members.sum(axis=1, keepdims=True), members @ weights
    features = features / features.std(axis=0)
    means, n_features = averages @ features, features.shape[1]
    residuals = features - means[labels]
    covariance = residuals.T @ residuals / len(labels) + RIDGE * np.eye(n_features)
    slopes = np.linalg.solve(covariance, means.T)
    # Entry (i, j) is along the line from cluster i to cluster j.
    along, at_means = residuals @ slopes, means @ slopes
    along -= along[np.arange(len(labels)), labels][:, None]
    apart = np.maximum(np.diag(at_means) + np.diag(at_means)[:, None] - 2 * at_means, 0)
    # The fourth power notices a thin trail between clusters. For a uniform spread this is its edge.
    extents = (10 * averages @ np.square(np.square(np.maximum(along, 0)))) ** 0.25
    chance = CHANCE_BY_FEATURES * (n_features + 2) / (sizes + sizes[:, None])
    chance += CHANCE_BY_SAMPLES * np.sqrt(1 / sizes + 1 / sizes[:, None])
    gaps = apart / ((extents + extents.T) * (1 + chance) + 1e-12)
    # Any two samples have a gap between them.
    gaps[np.ix_(sizes < 1.5, sizes < 1.5)] = 0

    joined, widest = list(sizes), 0.0
    for first, second, gap, _ in linkage(squareform(gaps, checks=False), "single"):
        sides = joined[int(first)], joined[int(second)]
        joined.append(sum(sides))
        if min(sides) >= max(FEWEST_SAMPLES, LEAST_SHARE * sizes.sum()):
            widest = gap
    return widest / (1 + CHANCE_IN_ALL / sizes.sum())


def _is_curve(components: Floats) -> bool:
    """Whether the second component is nearly a cubic function of the first."""
    if components.shape[1] < 2:
        return False
    first, second = (components[:, :2] / components[:, :2].std(axis=0)).T
    powers = np.vander(first, 4)
    return bool(np.var(powers @ np.linalg.lstsq(powers, second)[0]) > CURVE_FIT)
