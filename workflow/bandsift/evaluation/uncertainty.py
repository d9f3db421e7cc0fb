"""Intervals and paired tests for scores whose repeats share samples.

Two things make a score uncertain, and each estimate here takes the larger:

- the choice of split, by the corrected resampled t of Nadeau and Bengio (2003). Its variance,
  s²(1/J + n_test/n_train), does not vanish with more repeats J, because they overlap;
- the finite test set, counting each sample once however often it was tested, and each group of
  replicates or block of pixels as one draw.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

CONFIDENCE = 0.95


class Trial(NamedTuple):
    """One repeat: which samples were tested, what each scored, and how many others trained."""

    samples: NDArray[np.intp]
    values: NDArray[np.float64]
    n_train: int


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    p: float = np.nan


class _Error(NamedTuple):
    size: float
    freedom: int

    @property
    def margin(self) -> float:
        return self.size * stats.t.ppf((1 + CONFIDENCE) / 2, self.freedom)


def estimate_accuracy(trials: Sequence[Trial], groups: NDArray) -> Estimate:
    """The mean accuracy, from values of 1 and 0. `groups` covers every sample of the dataset."""
    mean, errors = _mean_and_errors(trials, groups)
    tested = np.unique(np.concatenate([trial.samples for trial in trials]))
    # Near 0 and 1 the spread says too little. A perfect score is worth only its groups.
    count = len(np.unique(groups[tested])) if mean in (0, 1) else len(tested)
    floor = stats.binomtest(round(mean * count), count).proportion_ci(CONFIDENCE, "wilson")
    margin = max((error.margin for error in errors), default=0)
    low, high = min(mean - margin, floor.low), max(mean + margin, floor.high)
    return Estimate(mean, max(low, 0), min(high, 1))


def estimate_difference(
    first: Sequence[Trial], second: Sequence[Trial], groups: NDArray
) -> Estimate:
    """How much better `first` is, over the repeats that both have, with a two-sided p."""
    pairs = zip(first, second, strict=False)
    mean, errors = _mean_and_errors(
        [a._replace(values=a.values - b.values) for a, b in pairs], groups
    )
    if not errors:
        return Estimate(mean, np.nan, np.nan)
    # Two methods that agree on n samples may still disagree on 3 in n others.
    unseen = 3 / len(np.unique(np.concatenate([trial.samples for trial in first])))
    margin = max(unseen, *(error.margin for error in errors))
    p = max(
        2 * stats.t.sf(abs(mean) / error.size, error.freedom) if error.size else float(mean == 0)
        for error in errors
    )
    return Estimate(mean, mean - margin, mean + margin, p)


def holm(p_values: Sequence[float]) -> NDArray[np.float64]:
    """Holm's adjustment for making all these tests at once. NaN stays NaN and does not count."""
    adjusted = np.array(p_values, dtype=np.float64)
    order = np.argsort(adjusted)[: np.isfinite(adjusted).sum()]
    scaled = adjusted[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return adjusted


def _mean_and_errors(trials: Sequence[Trial], groups: NDArray) -> tuple[float, list[_Error]]:
    scores = np.array([trial.values.mean() for trial in trials])
    errors = []
    # Repeats that share one split differ only in their seeds, so they count as one.
    if (splits := len({trial.samples.tobytes() for trial in trials})) > 1:
        overlap = np.mean([len(trial.samples) / trial.n_train for trial in trials])
        errors.append(_Error(np.sqrt(scores.var(ddof=1) * (1 / splits + overlap)), splits - 1))

    tested, places = np.unique(np.concatenate([t.samples for t in trials]), return_inverse=True)
    values = np.bincount(places, np.concatenate([t.values for t in trials])) / np.bincount(places)
    residuals = np.bincount(
        np.unique(groups[tested], return_inverse=True)[1], values - values.mean()
    )
    if (count := len(residuals)) > 1:
        size = np.sqrt(count / (count - 1) * (residuals**2).sum()) / len(tested)
        errors.append(_Error(size, count - 1))
    return float(scores.mean()), errors
