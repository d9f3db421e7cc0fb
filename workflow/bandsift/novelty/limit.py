"""The distance beyond which a given share of genuine new samples lies."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

# With this many independent groups, the held-out distances' own quantile is trusted alone.
GROUPS_FOR_QUANTILE = 500
# A few large groups still say more about the tail than as many single samples would.
SAMPLES_COUNTED = 20
# Four standard deviations, in medians of the absolute deviation.
WIDEST_DEVIATION = 6
LEAST_SPREAD = 0.05
# A stray lies at least this many times as far as is usual.
LEAST_STRAY = 3


def find_strays(distances: NDArray, dimensions: int) -> NDArray[np.bool_]:
    """The samples that lie so far out that one alone would distort a covariance. NaN is none."""
    logs = np.log(distances) - np.nanmedian(np.log(distances))
    distorting = np.sqrt(len(logs) / dimensions)
    least = max(WIDEST_DEVIATION * np.median(logs[logs >= 0]), np.log(max(LEAST_STRAY, distorting)))
    return logs > least


def distance_limit(distances: NDArray, n_groups: int, rate: float) -> float:
    """From held-out distances, which are positive.

    A few dozen samples do not show where one in a hundred ends. So the upper half of the distances
    is taken to be log-normal, and Student's t widens its quantile for the uncertain spread. That
    gives way to the observed quantile as the groups grow in number.
    """
    if rate == 0:
        return np.inf
    logs = np.log(distances)
    middle, count = np.median(logs), max(n_groups, min(len(logs), SAMPLES_COUNTED))
    above = logs[logs >= middle] - middle
    # One foreign sample among the training samples must not let in all others.
    above = np.minimum(above, WIDEST_DEVIATION * np.median(above))
    spread = max(np.sqrt(np.mean(above**2) * (1 + 1 / count)), LEAST_SPREAD)
    modelled = middle + stdtrit(max(count / 2, 3), 1 - rate) * spread
    observed = np.quantile(logs, min((1 - rate) * (1 + 1 / len(logs)), 1))
    trust = min(n_groups / GROUPS_FOR_QUANTILE, 1) ** 2
    return float(np.exp(trust * observed + (1 - trust) * modelled))
