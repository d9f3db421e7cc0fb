"""Lloyd's k-means steps, and the sums that validity indices need.

Points are `(feature, sample)` in single precision, so that the inner loops run along the samples,
eight or more at a time. Sums are kept in double precision.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import kmeans_plusplus

Points = NDArray[np.float32]
Labels = NDArray[np.int32]
Floats = NDArray[np.float64]

# The number of features is fixed, so that a distance compiles to straight-line code.
N_FEATURES = 12
# The points of a block stay in the first-level cache while every centre visits them.
BLOCK = 512


class Partition(NamedTuple):
    """What the validity indices need to know of each cluster."""

    sizes: Floats
    means: Floats
    distances: Floats  # summed over the members, to the mean
    squares: Floats  # the same, squared
    silhouettes: Floats  # summed over the members
    spread: float  # every sample's distance to the overall mean, summed


class Sample:
    """The features `(sample, feature)` on which partitions are made and judged."""

    def __init__(self, features: Floats) -> None:
        self.features = features
        self._points = np.zeros((N_FEATURES, len(features)), dtype=np.float32)
        self._points[: features.shape[1]] = features.T
        self._spread = np.linalg.norm(features - features.mean(axis=0), axis=1).sum()

    def draw_seeds(self, count: int, random: np.random.RandomState) -> NDArray[np.intp]:
        """Indices of well spread samples, by k-means++."""
        return kmeans_plusplus(self.features, count, random_state=random)[1]

    def refine(self, seeds: NDArray[np.intp], steps: int) -> tuple[Floats, Labels]:
        """Centres after at most `steps` steps from the samples `seeds`, and each sample's nearest.

        Centres that lose all their samples are dropped.
        """
        starts = np.array(self._points[:, seeds].T, dtype=np.float64, order="C")
        centres, labels = _refine(self._points, starts, steps)
        return centres[:, : self.features.shape[1]], labels

    def describe(self, labels: Labels) -> Partition:
        """For labels that use every number from 0 to their largest."""
        return Partition(*_describe(self._points, labels, int(labels.max()) + 1), self._spread)


@numba.njit(inline="always")
def _square(points: Points, i: int, centres: Points, cluster: int) -> np.float32:
    total = np.float32(0)
    for row in range(N_FEATURES):
        difference = points[row, i] - centres[cluster, row]
        total += difference * difference
    return total


@numba.njit(nogil=True, cache=True, fastmath={"contract"})
def _assign(points: Points, centres: Floats, sizes: Floats, labels: Labels) -> None:
    """Label each point with its nearest centre among those whose size is not 0."""
    rounded = centres.astype(np.float32)
    least = np.full(len(labels), np.inf, dtype=np.float32)
    labels[:] = 0
    for start in range(0, len(labels), BLOCK):
        for cluster in range(len(centres)):
            if sizes[cluster] == 0:
                continue
            # Unsigned indices spare the test for negative ones, which would stop vectorisation.
            for i in range(np.uint64(start), np.uint64(min(start + BLOCK, len(labels)))):
                square, so_far = _square(points, i, rounded, cluster), least[i]
                # A plain choice would compile to a masked store, which is slow on some CPUs.
                labels[i] = max(labels[i], np.int32(cluster if square < so_far else 0))
                least[i] = square if square < so_far else so_far


@numba.njit(nogil=True, cache=True)
def _add_up(points: Points, labels: Labels, n_clusters: int) -> tuple[Floats, Floats]:
    sizes, sums = np.zeros(n_clusters), np.zeros((n_clusters, len(points)))
    for i in range(len(labels)):
        cluster = np.uint32(labels[i])
        sizes[cluster] += 1
        for row in range(N_FEATURES):
            sums[cluster, row] += points[row, i]
    return sizes, sums


@numba.njit(nogil=True, cache=True)
def _refine(points: Points, centres: Floats, steps: int) -> tuple[Floats, Labels]:
    labels, before = np.zeros(points.shape[1], np.int32), np.zeros(points.shape[1], np.int32)
    _assign(points, centres, np.ones(len(centres)), labels)
    sizes, sums = _add_up(points, labels, len(centres))
    for _ in range(steps):
        for cluster in range(len(centres)):
            for row in range(N_FEATURES):
                centres[cluster, row] = sums[cluster, row] / max(sizes[cluster], 1)
        labels, before = before, labels
        _assign(points, centres, sizes, labels)
        # Few points change cluster, so the sums are corrected, not made again.
        settled = True
        for i in range(len(labels)):
            old, new = before[i], labels[i]
            if old != new:
                settled = False
                sizes[old] -= 1
                sizes[new] += 1
                for row in range(N_FEATURES):
                    sums[old, row] -= points[row, i]
                    sums[new, row] += points[row, i]
        if settled:
            break

    kept, numbers = 0, np.zeros(len(centres), np.int32)
    for cluster in range(len(centres)):
        if sizes[cluster]:
            for row in range(N_FEATURES):
                centres[kept, row] = centres[cluster, row]
            numbers[cluster] = kept
            kept += 1
    for i in range(len(labels)):
        labels[i] = numbers[labels[i]]
    return centres[:kept], labels


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _describe(
    points: Points, labels: Labels, n_clusters: int
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    sizes, means = _add_up(points, labels, n_clusters)
    for cluster in range(n_clusters):
        for row in range(N_FEATURES):
            means[cluster, row] /= sizes[cluster]
    rounded = means.astype(np.float32)
    to_means = np.empty((n_clusters, len(labels)), dtype=np.float32)
    for cluster in range(n_clusters):
        for i in range(len(labels)):
            to_means[cluster, i] = _square(points, i, rounded, cluster)
    distances, squares = np.zeros(n_clusters), np.zeros(n_clusters)
    own = np.empty(len(labels), dtype=np.float32)
    for i in range(len(labels)):
        own[i], to_means[labels[i], i] = to_means[labels[i], i], np.inf
        distances[labels[i]] += np.sqrt(own[i])
        squares[labels[i]] += own[i]

    # The mean squared distance to a cluster's members is that to its mean, plus its variance.
    other = np.full(len(labels), np.inf, dtype=np.float32)
    for cluster in range(n_clusters):
        variance = np.float32(squares[cluster] / sizes[cluster])
        for i in range(len(labels)):
            square, so_far = to_means[cluster, i] + variance, other[i]
            other[i] = square if square < so_far else so_far
    silhouettes = np.zeros(n_clusters)
    for i in range(len(labels)):
        size = sizes[labels[i]]
        if size > 1 and other[i] > 0:
            ratio = np.sqrt((own[i] * size + squares[labels[i]]) / ((size - 1) * other[i]))
            silhouettes[labels[i]] += 1 - ratio if ratio <= 1 else 1 / ratio - 1
    return sizes, means, distances, squares, silhouettes
