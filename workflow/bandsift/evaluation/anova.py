"""Whether methods differ by more than their repeats do."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import f_oneway, tukey_hsd

LEVEL = 0.01
# Scores that agree to this share of their size differ only by rounding.
ROUNDING = 1e-12


class Pair(NamedTuple):
    """The mean of `first` less that of `second`, with Tukey's interval at 1 − `LEVEL`."""

    first: str
    second: str
    difference: float
    low: float
    high: float
    p: float


class Anova(NamedTuple):
    methods: list[str]  # those compared
    f: float = np.nan
    p: float = np.nan
    df_between: int = 0
    df_within: int = 0
    pairs: tuple[Pair, ...] = ()
    undefined: str | None = None  # a sentence on why there is no test

    @property
    def significant(self) -> bool:
        return bool(self.p < LEVEL)


def compare_methods(scores: Mapping[str, ArrayLike]) -> Anova:
    """One-way ANOVA and Tukey's test on each method's scores, one a run.

    Scores that are not finite are left out, and so are methods that then have fewer than two.
    """
    runs = {name: np.asarray(values, dtype=np.float64) for name, values in scores.items()}
    runs = {name: values[np.isfinite(values)] for name, values in runs.items()}
    methods = [name for name, values in runs.items() if len(values) > 1]
    groups = [runs[name] for name in methods]
    if len(groups) < 2:
        return Anova(methods, undefined="It takes two methods with at least two runs each.")
    if _all_equal(np.concatenate(groups)):
        return Anova(methods, undefined="All scores are equal.")
    if all(map(_all_equal, groups)):
        return Anova(methods, undefined="No method's score varies from run to run.")

    anova, tukey = f_oneway(*groups), tukey_hsd(*groups)
    interval = tukey.confidence_interval(1 - LEVEL)
    tables = (tukey.statistic, interval.low, interval.high, tukey.pvalue)
    pairs = tuple(
        Pair(methods[i], methods[j], *(float(table[i, j]) for table in tables))
        for i, j in combinations(range(len(methods)), 2)
    )
    within = sum(map(len, groups)) - len(groups)
    return Anova(
        methods, float(anova.statistic), float(anova.pvalue), len(groups) - 1, within, pairs
    )


def _all_equal(values: NDArray) -> bool:
    return bool(np.ptp(values) <= ROUNDING * np.abs(values).max())
