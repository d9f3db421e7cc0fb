"""Scores of a map without ground truth, from its connected regions (Borsotti et al. 1998)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from skimage.measure import label

from bandsift.errors import InputError

Blocks = Iterable[tuple[slice, NDArray]]


class BorsottiScores(NamedTuple):
    """Lower is better."""

    f: float
    f_prime: float
    q: float
    n_regions: int


def score_regions(labels: ArrayLike, blocks: Blocks, rescale: bool = True) -> BorsottiScores:
    """F, F′ and Q of a map `(y, x)` of whole numbers, negative where there is no data.

    `blocks` are `(rows, values)`: a slice, and those rows of the cube `(rows, x, band)`. They must
    cover the map once, and are read once. With `rescale`, each band counts as if it ran from 0 to
    255 over the mapped pixels.

    For M pixels in R 4-connected regions, of areas A and summed squared distances e² to their
    means, n(A) being the number of regions of area A:

        F  = √R · Σ e²/√A / (1000 M)
        F′ = √(Σ n(A)^(1 + 1/A), over distinct A) · Σ e²/√A / (10000 M)
        Q  = √R · Σ [e²/(1 + ln A) + (n(A)/A)²] / (10000 M)
    """
    regions = label(np.maximum(np.asarray(labels, dtype=np.int64), -1), -1, connectivity=1) - 1
    areas = np.bincount(regions[regions >= 0])
    if not len(areas):
        raise InputError("The map has no pixel with a cluster, so it has no regions to score.")
    weights = np.array([1 / np.sqrt(areas), 1 / (1 + np.log(areas))])
    errors, spans = _weighted_errors(regions, areas, weights, blocks)
    if rescale:
        errors *= (255 / np.where(spans > 0, spans, np.inf)) ** 2
    by_root, by_log = errors.sum(axis=1)

    distinct, counts = np.unique(areas, return_counts=True)
    root_regions, pixels = np.sqrt(len(areas)), areas.sum()
    return BorsottiScores(
        f=float(root_regions * by_root / (1e3 * pixels)),
        f_prime=float(np.sqrt((counts ** (1 + 1 / distinct)).sum()) * by_root / (1e4 * pixels)),
        q=float(root_regions * (by_log + counts @ (counts / distinct) ** 2) / (1e4 * pixels)),
        n_regions=len(areas),
    )


def _weighted_errors(
    regions: NDArray, areas: NDArray, weights: NDArray, blocks: Blocks
) -> tuple[NDArray, NDArray]:
    """Σ weight · e² for each row of weights and each band, and each band's range.

    e² = Σx² − (Σx)²/A, so only the sums Σx of unfinished regions are held between blocks.
    """
    unseen, unfinished = areas.copy(), np.empty(0, dtype=np.intp)
    origin = None
    for rows, values in blocks:
        if values.shape[:2] != regions[rows].shape:
            raise InputError(
                f"A block has shape {values.shape}, but its rows of the map {regions[rows].shape}."
            )
        mapped = regions[rows] >= 0
        members, pixels = regions[rows][mapped], np.asarray(values[mapped], dtype=np.float64)
        if not len(members):
            continue
        if not np.isfinite(pixels).all():
            raise InputError("The map gives a cluster to pixels that have no data in some band.")
        if origin is None:
            # Measuring from a real pixel keeps the digits that the subtraction needs.
            origin = pixels[0].copy()
            low = high = np.zeros_like(origin)
            errors, sums = np.zeros((len(weights), len(origin))), np.empty((0, len(origin)))
        pixels -= origin
        low, high = np.minimum(low, pixels.min(axis=0)), np.maximum(high, pixels.max(axis=0))
        errors += weights[:, members] @ pixels**2
        np.subtract.at(unseen, members, 1)

        present, places = np.unique(np.append(unfinished, members), return_inverse=True)
        adder = csr_array((np.ones(len(places)), (places, np.arange(len(places)))))
        sums = adder @ np.vstack([sums, pixels])
        done = unseen[present] == 0
        errors -= (weights[:, present[done]] / areas[present[done]]) @ sums[done] ** 2
        unfinished, sums = present[~done], sums[~done]
    if unseen.any():
        raise InputError("The blocks must cover each row of the map exactly once.")
    return np.maximum(errors, 0), high - low
