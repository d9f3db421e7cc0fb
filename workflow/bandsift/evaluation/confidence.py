"""Making a classifier's confidence the chance of being right, from held-out predictions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

SUREST = 1 - 1e-6
# The pixels of a field err together, so all predictions weigh no more than this many.
MOST_EVIDENCE = 1000
# How firmly the three coefficients are drawn to those that leave a confidence as it is.
UNCHANGED, FIRMNESS = np.array([0.0, 1.0, 0.0]), np.array([0.05, 0.2, 0.5])
FOLDS, BINS = 5, 10


class Calibration(NamedTuple):
    """logit p = intercept + slope × logit(confidence) − decay × log(distance).

    Distances below `nearest` count as that, since no held-out sample came nearer.
    """

    intercept: float
    slope: float
    decay: float
    nearest: float

    def apply(self, confidence: NDArray, distances: NDArray) -> NDArray:
        return expit(_terms(confidence, np.maximum(distances, self.nearest)) @ self[:3])


class Bin(NamedTuple):
    """Some held-out predictions: their mean confidence, the share that was right, their number."""

    confidence: float
    right: float
    size: int


def calibrate(confidence: NDArray, distances: NDArray, is_right: NDArray) -> Calibration:
    """A logistic regression in which confidence cannot rise with distance (after Platt 1999)."""
    from scipy.optimize import minimize

    nearest = float(np.quantile(distances, 0.05))
    terms = _terms(confidence, np.maximum(distances, nearest))
    evidence = min(len(terms), MOST_EVIDENCE)
    # Forty right answers out of forty do not prove certainty.
    targets = (is_right * evidence + 1) / (evidence + 2)

    def loss(coefficients: NDArray) -> tuple[float, NDArray]:
        odds, change = terms @ coefficients, coefficients - UNCHANGED
        value = evidence * np.mean(np.logaddexp(0, odds) - targets * odds)
        gradient = evidence * (expit(odds) - targets) @ terms / len(terms)
        return value + FIRMNESS @ change**2 / 2, gradient + FIRMNESS * change

    best = minimize(loss, UNCHANGED, jac=True, bounds=[(None, None), (0, None), (0, None)])
    intercept, slope, decay = best.x.tolist()
    return Calibration(intercept, slope, decay, nearest)


def cross_calibrate(
    confidence: NDArray, distances: NDArray, is_right: NDArray, groups: NDArray
) -> NDArray:
    """Each confidence as calibrated on other groups, so that its reliability is not flattered."""
    fold_of, calibrated = np.unique(groups, return_inverse=True)[1] % FOLDS, confidence.copy()
    for held in fold_of == np.unique(fold_of)[:, None]:
        if not held.all():
            others = calibrate(confidence[~held], distances[~held], is_right[~held])
            calibrated[held] = others.apply(confidence[held], distances[held])
    return calibrated


def reliability(confidence: NDArray, is_right: NDArray) -> list[Bin]:
    """Bins of about equal size, by rising confidence. Equal confidences share a bin."""
    count = int(np.clip(len(confidence) // 20, 1, BINS))
    edges = np.quantile(confidence, np.arange(1, count) / count)
    places = np.searchsorted(edges, confidence)
    return [
        Bin(float(confidence[own].mean()), float(is_right[own].mean()), int(own.sum()))
        for own in places == np.unique(places)[:, None]
    ]


def calibration_error(bins: list[Bin]) -> float:
    """The mean gap between confidence and the share that was right."""
    confidence, right, sizes = np.transpose(bins)
    return float(np.average(np.abs(confidence - right), weights=sizes))


def _terms(confidence: NDArray, distances: NDArray) -> NDArray:
    odds = logit(np.clip(confidence, 1 - SUREST, SUREST))
    return np.column_stack([np.ones(len(odds)), odds, -np.log(distances)])
