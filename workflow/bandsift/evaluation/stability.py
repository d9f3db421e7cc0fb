"""How much a selection changes from one fit to the next, by region of the spectrum."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

# Bands that are nearer than this share of the spectrum usually stand in for each other.
SAME_REGION = 0.015


def stability_index(selections: NDArray[np.bool_]) -> float:
    """The index of Nogueira, Sechidis and Brown (2018), for masks `(repeats, bands)`.

    It is 1 − mean(s²ⱼ)/(p(1 − p)), where s²ⱼ is the sample variance of band j's selection and p the
    share of bands selected: 1 for identical selections, near 0 for random ones, and NaN when
    there is one repeat or nothing was left out.
    """
    share = selections.mean()
    if len(selections) < 2 or share in (0, 1):
        return np.nan
    return float(1 - selections.var(axis=0, ddof=1).mean() / (share * (1 - share)))


def regional_stability(selections: NDArray[np.bool_]) -> float:
    """The same, after each chosen band is widened to its region.

    Regions shrink where many bands are chosen, so that they never fill the spectrum.
    """
    radius = int(min(SAME_REGION * selections.shape[1], 0.25 / max(selections.mean(), 1e-9)))
    return stability_index(maximum_filter1d(selections, 2 * radius + 1, axis=1))


def share_nearby(channels: NDArray, fits: Sequence[NDArray], span: float) -> NDArray[np.float64]:
    """For each channel, the share of fits with one that overlaps it or lies in its region.

    `channels` and each of `fits` are centres above widths. `span` is the spectrum's length.
    """
    centres, widths = channels[:, :, None]
    near = [
        (np.abs(centres - own[0]) <= np.maximum((widths + own[1]) / 2, SAME_REGION * span)).any(1)
        for own in fits
    ]
    return np.mean(near, axis=0) if near else np.full(len(centres), np.nan)
