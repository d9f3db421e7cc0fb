"""Scores of pooled predictions: intervals, paired differences and the headline."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from bandsift.errors import InputError, offer_choices
from bandsift.evaluation import quantities
from bandsift.evaluation.pooled import Pooled
from bandsift.evaluation.proportions import GroupedMean, Z, estimate_proportion
from bandsift.evaluation.uncertainty import CONFIDENCE, Estimate, sign_flip_p
from bandsift.model_selection.groups import count_groups

ACCURACIES = ("balanced_accuracy", "accuracy")
METRICS = (*ACCURACIES, *quantities.METRICS)
HEADLINE_METRICS = (*ACCURACIES, "rmse")
# Each fold's test samples train the other folds' models, so errors are correlated, and a score
# varies more than its samples suggest (Bates, Hastie and Tibshirani 2024). The factor on the
# variance is set by benchmarks/coverage.py.
REFIT_INFLATION = 1.25
# Set by the same benchmark: the range of factors that turn `_refit_gain` into accuracy, and how
# much of the winner's luck comes off the top of an accuracy's interval.
LEAST_GAIN, MOST_GAIN = 1.0, 1.75
LUCK_AT_TOP = 0.2
DRAWS = 1000
# More groups than this are resampled in random bundles, which are as independent as the groups.
MOST_BUNDLES = 400


class Headline(NamedTuple):
    """The best pipeline's index, and its score after allowing for its having been chosen."""

    winner: int
    score: float
    low: float
    high: float
    control: float
    useful: bool
    uncorrected: float


class Frugality(NamedTuple):
    """Prefer the fewest bands that lose no more than all of these against the best pipeline.

    `standard_errors` are those of the paired difference. `points` applies to an accuracy, and
    `error_share` to an RMSE.
    """

    n_bands: Sequence[float]
    standard_errors: float
    points: float
    error_share: float

    def choose(self, losses: NDArray, errors: NDArray, metric: str) -> NDArray[np.intp]:
        """A pipeline for each row of `losses`. `errors` has the standard error of each pair."""
        best, least = losses.argmin(axis=1), losses.min(axis=1, keepdims=True)
        most = self.error_share * least if metric == "rmse" else self.points / 100
        allowed = np.minimum(self.standard_errors * errors[best], most)
        counts = np.where(losses <= least + allowed + 1e-12 * least, self.n_bands, np.inf)
        return np.where(counts == counts.min(axis=1, keepdims=True), losses, np.inf).argmin(axis=1)


def estimate_score(pooled: Pooled, metric: str, pipeline: int = 0) -> Estimate:
    """One pipeline's score and 95% interval. Balanced accuracy covers the classes tested."""
    _check(metric, METRICS)
    predicted = pooled.predicted[pipeline]
    if metric in ACCURACIES:
        hits = _grouped(predicted == pooled.truth, pooled, metric)
        return estimate_proportion(hits, variance_inflation(pooled))
    values = quantities.leave_groups_out(pooled.truth, predicted, pooled.groups)[metric]
    n_samples = len(np.unique(pooled.samples))
    return quantities.estimate_quantity(values, metric, n_samples, variance_inflation(pooled))


def compare_pipelines(pooled: Pooled, metric: str, first: int, second: int) -> Estimate:
    """The first's score less the second's, with its 95% interval and a two-sided p-value."""
    _check(metric, HEADLINE_METRICS)
    pair = pooled.predicted[[first, second]]
    counts, losses = _sum_losses(pooled._replace(predicted=pair), metric, pooled.groups)
    # Each group's part of the difference, but for the sign.
    parts = np.mean((losses[..., 0] - losses[..., 1]) / counts.sum(axis=0), axis=1)
    if metric in ACCURACIES:
        hits = (pair == pooled.truth).astype(np.float64)
        gain = _grouped(hits[0] - hits[1], pooled, metric)
        # Pipelines that agree on every group so far may yet differ on the next one. A class in one
        # group shows no variance at all, and is given the most that a proportion can have.
        unseen = gain.group_weight**2 + int(np.sum(~gain.several)) / (2 * len(gain.means)) ** 2
        difference, variance, freedom, limit = gain.mean, gain.variance + unseen, gain.freedom, 1.0
    else:
        ours, theirs = (
            quantities.leave_groups_out(pooled.truth, own, pooled.groups)[metric] for own in pair
        )
        difference, variance = ours[0] - theirs[0], quantities.jackknife_variance(ours - theirs)
        freedom, limit = max(pooled.groups.max(), 1), np.inf
        parts /= (ours[0] + theirs[0]) or 1
    error = np.sqrt(variance * variance_inflation(pooled))
    margin = error * stats.t.ppf((1 + CONFIDENCE) / 2, freedom)
    p = 2 * stats.t.sf(abs(difference) / error, freedom) if error else difference == 0
    # A few groups that happen to agree show no variance, which the t-test takes for certainty.
    by_chance = sign_flip_p(parts)
    if by_chance > 1 - CONFIDENCE:
        margin = max(margin, Z * np.linalg.norm(parts), abs(difference))
    p = max(p, by_chance)
    low, high = max(difference - margin, -limit), min(difference + margin, limit)
    return Estimate(float(difference), float(low), float(high), float(p))


def control_score(pooled: Pooled, metric: str) -> float:
    """The score of the best constant answer: any one class, the commonest class, or the mean."""
    _check(metric, METRICS)
    if metric in ACCURACIES:
        counts = np.unique(pooled.truth, return_counts=True)[1]
        return float(
            1 / len(counts) if metric == "balanced_accuracy" else max(counts / sum(counts))
        )
    mean = np.full(len(pooled.truth), pooled.truth.mean(dtype=np.float64))
    return float(quantities.leave_groups_out(pooled.truth, mean, pooled.groups)[metric][0])


def headline(
    pooled: Pooled, metric: str, seed: int = 0, frugality: Frugality | None = None
) -> Headline:
    """Choose a pipeline, and take its luck out of its score.

    Without `frugality` it is the best, and the first among equals. The luck is the bootstrap bias
    correction of Tsamardinos, Greasidou and Borboudakis (2018), over groups: each resample chooses
    a pipeline, and the groups that it left out judge the choice.
    """
    _check(metric, HEADLINE_METRICS)
    random = np.random.default_rng(seed)
    n_groups = pooled.groups.max() + 1
    n_bundles = min(n_groups, MOST_BUNDLES)
    bundles = (random.permutation(n_groups) % n_bundles)[pooled.groups]
    counts, losses = _sum_losses(pooled, metric, bundles)

    def loss(weights: NDArray) -> NDArray:
        """`(draw, pipeline)`: the mean over the strata that the weighted bundles hold."""
        sizes = weights @ counts
        scale = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
        scale /= (sizes > 0).sum(axis=1, keepdims=True)
        means = np.einsum("dsp,ds->dp", np.tensordot(weights, losses, 1), scale)
        return np.sqrt(means) if metric == "rmse" else means.round(12)

    drawn = random.multinomial(n_bundles, np.full(n_bundles, 1 / n_bundles), DRAWS)
    drawn = drawn[(drawn == 0).any(axis=1)].astype(np.float64)
    # The first row is the real choice, and the others are the resamples'.
    seen = loss(np.vstack([np.ones(n_bundles), drawn]))
    choices = seen.argmin(axis=1)
    if frugality:
        errors = np.array([(seen - own[:, None]).std(axis=0) for own in seen.T])
        choices = frugality.choose(seen, errors * np.sqrt(variance_inflation(pooled)), metric)
    winner, luck = int(choices[0]), 0.0
    if len(drawn):
        judged = loss((drawn == 0).astype(np.float64))
        chosen = judged[np.arange(len(drawn)), choices[1:]]
        # Measured against the winner on the same groups, so that one pipeline has no correction.
        luck = max(0.0, float(np.mean(chosen - judged[:, winner])))

    # The correction chooses on fewer groups than the real choice did, so it errs on the bad side,
    # and the good end of the interval takes little or none of it.
    plain, low, high, _ = estimate_score(pooled, metric, winner)
    control = control_score(pooled, metric)
    if metric == "rmse":
        score, high = plain + luck, high + luck
        return Headline(winner, score, low, high, control, bool(high < control), plain)
    score, low = max(plain - luck, 0.0), max(low - luck, 0.0)
    high = max(high - LUCK_AT_TOP * luck, plain)
    if expects_refit_gain(pooled, metric, score):
        gain = _refit_gain(pooled, metric) * (score - control) * (1 - score) / (1 - control)
        # A hoped-for gain never makes a model useful.
        low += min(LEAST_GAIN * gain, (score - low) / 2) if low > control else 0
        high = min(high + MOST_GAIN * gain, 1.0)
    return Headline(winner, score, low, high, control, bool(low > control), plain)


def expects_refit_gain(pooled: Pooled, metric: str, score: float) -> bool:
    """Whether the headline's interval allows for the exported model's learning from more."""
    return metric in ACCURACIES and pooled.refitted and score > control_score(pooled, metric)


def _refit_gain(pooled: Pooled, metric: str) -> float:
    """How much more the exported model knows than the models of the folds.

    A class of g groups is tested after learning from at most g − 1, and the error in what is
    learnt falls as 1/g. That matters for a class of three fields, and not for one of thirty.
    """
    classes = np.unique(pooled.truth, return_inverse=True)[1]
    spans = np.maximum(count_groups(classes, pooled.groups), 2)
    weights = None if metric == "balanced_accuracy" else np.bincount(classes)
    return float(np.average(1 / (spans - 1) - 1 / spans, weights=weights))


def variance_inflation(pooled: Pooled) -> float:
    return REFIT_INFLATION if pooled.refitted else 1.0


def _check(metric: str, known: tuple[str, ...]) -> None:
    if metric not in known:
        raise InputError(f"The metric '{metric}' cannot be used. {offer_choices(metric, known)}")


def _strata(pooled: Pooled, metric: str) -> NDArray[np.intp]:
    if metric == "balanced_accuracy":
        return np.unique(pooled.truth, return_inverse=True)[1]
    return np.zeros(len(pooled.truth), dtype=np.intp)


def _grouped(values: NDArray, pooled: Pooled, metric: str) -> GroupedMean:
    return GroupedMean(values, _strata(pooled, metric), pooled.groups, pooled.samples)


def _sum_losses(pooled: Pooled, metric: str, bundles: NDArray) -> tuple[NDArray, NDArray]:
    """Counts `(bundle, stratum)`, and misses or squared errors `(bundle, stratum, pipeline)`."""
    strata = _strata(pooled, metric)
    shape = (bundles.max() + 1, strata.max() + 1)
    cells = np.ravel_multi_index((bundles, strata), shape)

    def total(values: NDArray) -> NDArray:
        return np.bincount(cells, values, shape[0] * shape[1]).reshape(shape)

    def losses(predicted: NDArray) -> NDArray:
        if metric == "rmse":
            # A pipeline that fails to give a number must lose, not spoil the comparison.
            errors = np.subtract(predicted, pooled.truth, dtype=np.float64)
            return np.where(np.isfinite(errors), errors**2, 1e200)
        return predicted != pooled.truth

    return total(np.ones(len(cells))), np.dstack([total(losses(own)) for own in pooled.predicted])
