"""How much a selection changes from one repeat to the next."""

import numpy as np
from numpy.typing import NDArray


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
