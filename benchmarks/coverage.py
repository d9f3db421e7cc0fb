"""How often the headline's 95% interval holds the truth, and how often noise is called useful.

Each run draws a data set, cross-validates several cheap models on it and takes the headline. The
truth is the score of the winner, refitted on all the data, on a large fresh sample.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from bandsift.evaluation.pooled import pool_predictions
from bandsift.evaluation.scores import Headline, headline
from bandsift.model_selection.cross_validation import cross_validation
from bandsift.model_selection.splits import Role
from bandsift.model_selection.targets import quantile_bins
from benchmarks.harness import parse_options, print_table, threads

BANDS = 20
FOLDS = 5
FRESH = 6000


class Scenario(NamedTuple):
    """`counts` holds each class's number of groups, or one number for a quantity."""

    name: str
    counts: tuple[int, ...]
    signal: float
    group_sizes: tuple[int, int] = (1, 1)
    # The share of the noise's variance that the samples of a group have in common.
    shared: float = 0.0
    heavy_tails: bool = False

    @property
    def metric(self) -> str:
        return "balanced_accuracy" if len(self.counts) > 1 else "rmse"


FIELDS = (2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 6)
SCENARIOS = [
    Scenario("40 rows, 2 classes", (20, 20), 0.4),
    Scenario("150 rows, 3 classes", (50,) * 3, 0.4),
    Scenario("600 rows, 4 classes", (150,) * 4, 0.4),
    Scenario("90 rows, 3 distinct classes", (30,) * 3, 0.8),
    Scenario("45 samples in triplicate", (15,) * 3, 0.5, (3, 3), 0.8),
    Scenario("12 rejects in 186", (174, 12), 0.45),
    Scenario("Classes of 200, 40 and 8", (200, 40, 8), 0.5),
    Scenario("24 fields, 4 classes", (6,) * 4, 0.55, (10, 60), 0.5),
    Scenario("43 fields, 12 classes", FIELDS, 0.7, (10, 60), 0.5),
    Scenario(
        "30 uneven fields, 9 similar classes", (2, 2, 3, 3, 3, 4, 4, 4, 5), 0.45, (2, 80), 0.5
    ),
    Scenario("Quantity, 40 rows", (40,), 2.0, shared=1),
    Scenario("Quantity, 200 rows", (200,), 2.0, shared=1),
    Scenario("Quantity, heavy tails", (150,), 2.0, shared=1, heavy_tails=True),
    Scenario("Quantity, 50 triplicates", (50,), 2.0, (3, 3), 0.8),
    Scenario("Noise, 60 rows", (30, 30), 0),
    Scenario("Noise, 300 rows", (100,) * 3, 0),
    Scenario("Noise, 40 triplicates", (20, 20), 0, (3, 3), 0.95),
    Scenario("Noise, 12 rejects in 186", (174, 12), 0),
    Scenario("Noise, 16 fields", (4,) * 4, 0, (10, 60), 0.9),
    Scenario("Noise, a quantity", (60,), 0),
]


def draw(
    scenario: Scenario, pattern: np.ndarray, random: np.random.Generator, fresh: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Spectra, truth and groups. A fresh sample has one spectrum from each of many groups."""
    n_classes = len(scenario.counts)
    kinds = np.repeat(np.arange(n_classes), FRESH // n_classes if fresh else scenario.counts)
    sizes = 1 if fresh else random.integers(*scenario.group_sizes, len(kinds), endpoint=True)
    groups = np.repeat(np.arange(len(kinds)), sizes)
    common = random.normal(size=(len(kinds), BANDS))
    own = random.normal(size=(len(groups), BANDS))
    noise = np.sqrt(scenario.shared) * common[groups] + np.sqrt(1 - scenario.shared) * own
    if n_classes > 1:
        return noise + scenario.signal * pattern[kinds[groups]], kinds[groups], groups
    error = random.standard_t(5 if scenario.heavy_tails else 1000, len(kinds))
    quantity = scenario.signal * common @ pattern[0] / np.sqrt(BANDS) + error
    return noise, quantity[groups], groups


def discriminant(bands: slice, shrinkage: float) -> Callable:
    def predict(spectra: np.ndarray, labels: np.ndarray, new: np.ndarray) -> np.ndarray:
        spectra, new = spectra[:, bands], new[:, bands]
        names, classes = np.unique(labels, return_inverse=True)
        means = np.stack([spectra[classes == c].mean(axis=0) for c in range(len(names))])
        within = np.cov(spectra - means[classes], rowvar=False)
        within = (1 - shrinkage) * within + shrinkage * np.eye(len(within))
        weights = np.linalg.solve(within, means.T)
        return names[(new @ weights - (means * weights.T).sum(axis=1) / 2).argmax(axis=1)]

    return predict


def ridge(bands: slice, penalty: float) -> Callable:
    def predict(spectra: np.ndarray, values: np.ndarray, new: np.ndarray) -> np.ndarray:
        centre = spectra[:, bands].mean(axis=0)
        centred = spectra[:, bands] - centre
        gram = centred.T @ centred + penalty * np.eye(len(centre))
        return (new[:, bands] - centre) @ np.linalg.solve(gram, centred.T @ values) + values.mean()

    return predict


def nearest_neighbour(spectra: np.ndarray, truth: np.ndarray, new: np.ndarray) -> np.ndarray:
    return truth[((spectra**2).sum(axis=1) - 2 * new @ spectra.T).argmin(axis=1)]


SUBSETS = [slice(None), slice(0, 14), slice(6, None), slice(None, None, 2)]
MODELS = {
    "balanced_accuracy": [discriminant(bands, s) for bands in SUBSETS for s in (0.2, 1)],
    "rmse": [ridge(bands, penalty) for bands in SUBSETS for penalty in (2, 20)],
}


def simulate(scenario: Scenario, seed: int) -> tuple[Headline, float]:
    """The headline of one data set, and the true score of its exported model."""
    random = np.random.default_rng(seed)
    pattern = random.normal(size=(len(scenario.counts), BANDS))
    spectra, truth, groups = draw(scenario, pattern, random)
    classes = len(scenario.counts) > 1
    strata = truth if classes else quantile_bins(truth, FOLDS)
    plan = cross_validation(strata, groups, FOLDS, seed, classes=classes)
    folds = [(roles == Role.TRAIN, roles == Role.TEST) for roles in plan.roles]
    folds = [(train, test) for train, test in folds if test.any()]
    models = [*MODELS[scenario.metric], nearest_neighbour]
    predicted = [
        [model(spectra[train], truth[train], spectra[test]) for train, test in folds]
        for model in models
    ]
    pooled = pool_predictions(truth, plan.groups, [test for _, test in folds], predicted)
    best = headline(pooled, scenario.metric)
    new, expected, _ = draw(scenario, pattern, random, fresh=True)
    found = models[best.winner](spectra, truth, new)
    real = np.mean(found == expected) if classes else np.sqrt(np.mean((found - expected) ** 2))
    return best, float(real)


def summarise(scenario: Scenario, runs: int) -> dict[str, object]:
    headlines, real = zip(*(simulate(scenario, seed) for seed in range(runs)), strict=True)
    table = pd.DataFrame(headlines).assign(real=real)
    return {
        "Scenario": scenario.name,
        "Truth": f"{table.real.mean():.3f}",
        "Headline": f"{table.score.mean():.3f}",
        "Uncorrected": f"{table.uncorrected.mean():.3f}",
        "Width": f"{(table.high - table.low).mean():.3f}",
        "Covered": f"{table.real.between(table.low, table.high).mean():.1%}",
        "Truth below": f"{(table.real < table.low).mean():.1%}",
        "Useful": f"{table.useful.mean():.1%}",
    }


def main() -> None:
    runs = 2 if parse_options(__doc__).quick else 500
    with threads(1):
        rows = [summarise(scenario, runs) for scenario in SCENARIOS]
    print_table(f"Balanced accuracy or RMSE, {runs} runs a scenario", rows)


if __name__ == "__main__":
    main()
