"""Leave-one-group-out k-NN accuracy of many band subsets."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg.lapack import dgeqrf, dorgqr
from sklearn.utils import check_scalar, check_X_y
from sklearn.utils.extmath import randomized_svd

from bandsift.errors import InputError
from bandsift.selection.knn_kernel import (
    BOX_AXES,
    LANES,
    SKETCH_AXES,
    Samples,
    Subset,
    count_errors,
    fill_subset,
)
from bandsift.threads import map_threads, thread_count
from bandsift.validation import encode_classes, encode_groups

# The kernel compares group numbers as float32, which counts exactly up to here.
MAX_SAMPLES = 2**24
SAMPLES_FOR_AXES = 2000
TILES_WORTH_A_SKETCH = 6
TILES_WORTH_A_THREAD = 32


class KnnAccuracy:
    """Exact leave-one-group-out k-NN accuracy, for any subset of the bands.

    Each sample is classified by a vote of its `k` nearest samples in other groups, or of all of
    them if there are fewer. Distances are Euclidean, on `X` as given. Of equally distant samples
    the earlier row is nearer, and a tied vote goes to the lowest label.

    Parameters
    ----------
    X : array of shape (n_samples, n_bands)
    y : array of shape (n_samples,)
    groups : array of shape (n_samples,), optional
        By default each sample is its own group.
    k : int
    """

    def __init__(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, k: int = 5
    ) -> None:
        check_scalar(k, "k", Integral, min_val=1)
        spectra, labels = check_X_y(X, y, dtype=np.float64, order="C", copy=True)
        n_samples, self._n_bands = spectra.shape
        if n_samples > MAX_SAMPLES:
            raise InputError(f"{n_samples} samples are too many; give at most {MAX_SAMPLES}.")
        classes, groups = encode_classes(labels)[1], encode_groups(groups, n_samples)

        centred = spectra - spectra.mean(axis=0)
        centred /= max(centred.max(), -centred.min()) or 1
        centred = centred.astype(np.float32)
        few = centred[:: 1 + n_samples // SAMPLES_FOR_AXES]
        self._axes = randomized_svd(few, min(SKETCH_AXES, *few.shape), random_state=0)[2].T

        rows = _order_by_similarity(centred @ self._axes)
        padded = np.pad(rows, (0, LANES - n_samples % LANES), mode="edge")
        tiles = _aligned(len(padded) // LANES, self._n_bands)
        tiles[:] = centred[padded].reshape(-1, LANES, self._n_bands).transpose(0, 2, 1)
        themselves = np.arange(n_samples).repeat(min(k, n_samples)).reshape(n_samples, -1)
        self._samples = Samples(
            tiles, groups[padded].astype(np.float32), classes[rows], rows, spectra, themselves
        )
        self._errors_of_tile = np.zeros(len(tiles), dtype=np.intp)

    def __call__(self, masks: ArrayLike, minimum: ArrayLike = 0.0) -> NDArray[np.float64]:
        """The accuracies `(m,)` of boolean masks `(m, n_bands)`. An empty mask scores 0.

        A mask is dropped as soon as it cannot reach `minimum`, one number or one for each mask.
        It then gets the highest possible accuracy below that minimum.
        """
        masks = np.asarray(masks)
        if masks.dtype != bool or masks.shape[1:] != (self._n_bands,):
            raise InputError(
                f"masks must be boolean with shape (m, {self._n_bands}), "
                f"not {masks.dtype} with shape {masks.shape}."
            )
        minimum = np.full(len(masks), minimum, dtype=np.float64)
        if np.isnan(minimum).any():
            raise InputError(f"minimum must hold numbers, not {minimum}.")
        n_samples = len(self._samples.rows)
        possible = np.arange(n_samples + 1) / n_samples
        limits = n_samples - np.searchsorted(possible, minimum)
        # With too few masks to go round, the threads share each mask instead.
        spread = map_threads if len(masks) >= thread_count() else map
        errors = spread(lambda job: self._count_errors(*job), zip(masks, limits, strict=True))
        return possible[n_samples - np.minimum(np.fromiter(errors, np.intp), limits + 1)]

    def _count_errors(self, mask: NDArray[np.bool_], limit: int) -> int:
        if limit < 0 or not mask.any():
            return len(self._samples.rows)
        subset = self._subset(np.flatnonzero(mask))
        hardest_first = np.argsort(-self._errors_of_tile, kind="stable")
        shares = min(thread_count(), 1 + len(hardest_first) // TILES_WORTH_A_THREAD)
        return sum(
            map_threads(
                lambda tiles: count_errors(
                    self._samples, subset, tiles, limit, self._errors_of_tile
                ),
                [hardest_first[share::shares].copy() for share in range(shares)],
            )
        )

    def _subset(self, bands: NDArray[np.intp]) -> Subset:
        n_tiles = len(self._samples.tiles)
        basis = np.zeros((len(bands), SKETCH_AXES), dtype=np.float32)
        if n_tiles >= TILES_WORTH_A_SKETCH:
            # The principal axes of all bands, cut down to these, are close to the subset's own.
            # QR makes them orthonormal again. numpy's takes longer than a small table's search.
            axes = dorgqr(*dgeqrf(self._axes[bands, : len(bands)])[:2])[0]
            basis[:, : axes.shape[1]] = axes
        subset = Subset(
            bands,
            _aligned(n_tiles, len(bands) + 1),
            _aligned(n_tiles, SKETCH_AXES + 1),
            np.empty((n_tiles, BOX_AXES, 2), dtype=np.float32),
        )
        fill_subset(self._samples.tiles, len(self._samples.rows), basis, subset)
        return subset


def _order_by_similarity(points: NDArray[np.float32]) -> NDArray[np.intp]:
    """An order in which each run of `LANES` points is a leaf of a k-d tree."""
    if len(points) <= LANES:
        return np.arange(len(points))
    middle = LANES * ((len(points) + LANES) // (2 * LANES))
    order = np.argpartition(points[:, points.var(axis=0).argmax()], middle)
    halves = np.split(order, [middle])
    return np.concatenate([half[_order_by_similarity(points[half])] for half in halves])


def _aligned(n_tiles: int, rows: int) -> NDArray[np.float32]:
    """An empty array `(n_tiles, rows, LANES)` in which no row straddles two cache lines."""
    size = n_tiles * rows * LANES
    room = np.empty(size + LANES, dtype=np.float32)
    start = -(room.ctypes.data // room.itemsize) % LANES
    return room[start : start + size].reshape(n_tiles, rows, LANES)
