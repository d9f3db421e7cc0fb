"""Nested levels of clusters on which many partitions agree."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from bandsift.clustering.mixtures import Floats

# A set of partitions, after the weight that they share.
Ballot = tuple[float, Sequence[NDArray] | NDArray]


def join(ballots: Sequence[Ballot], most: int) -> NDArray[np.intp]:
    """Labels `(most, samples)` with 1, 2, ... clusters.

    They come of average linkage on how often two samples are apart (Fred and Jain 2005).
    """
    votes = np.vstack(
        [
            _members(p) * np.float32(np.sqrt(weight / len(each)))
            for weight, each in ballots
            for p in each
        ]
    )
    together = squareform(votes.T @ votes, checks=False)
    apart = together.max() - together
    merges = linkage(apart, "average")[:, :2].astype(np.intp)
    n = len(merges) + 1
    # From the root down, one child of each of the last merges takes a new label.
    levels = np.zeros((2 * n - 1, most), dtype=np.intp)
    for depth, (first, second) in enumerate(merges[::-1], 1):
        levels[first] = levels[second] = levels[2 * n - 1 - depth]
        levels[second, depth:] = depth
    return levels[:n].T


def agreement(first: NDArray, others: NDArray) -> Floats:
    """The adjusted Rand index between a partition and each of `others` `(partitions, samples)`."""
    shape = len(others), int(others.max()) + 1, int(first.max()) + 1
    cells = (np.arange(len(others))[:, None] * shape[1] + others) * shape[2] + first
    table = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)

    def pairs(sizes: NDArray) -> Floats:
        return (sizes * (sizes - 1.0)).reshape(len(others), -1).sum(axis=1)

    ours, theirs = pairs(table.sum(axis=1)), pairs(table.sum(axis=2))
    chance = ours * theirs / (len(first) * (len(first) - 1))
    room = (ours + theirs) / 2 - chance
    return np.divide(pairs(table) - chance, room, out=np.ones(len(others)), where=room > 0)


def _members(labels: NDArray) -> NDArray[np.float32]:
    return (labels == np.unique(labels)[:, None]).astype(np.float32)
