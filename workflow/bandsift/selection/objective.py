"""The fitness of a band subset: its k-NN accuracy, plus a bonus that needs no classifier."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bandsift.errors import InputError, offer_choices
from bandsift.selection.base import Labelled
from bandsift.selection.separability import hausdorff, jeffries_matusita

Masks = NDArray[np.bool_]
Floats = NDArray[np.float64]
Bonus = Callable[[Masks], float]

SEPARABILITY = {"accuracy": None, "hausdorff": hausdorff, "jm": jeffries_matusita}
FORMS = ("penalised", "share")
SEPARABILITY_WEIGHT = SIZE_WEIGHT = 0.25
# Far above rounding error and far below one sample's worth of accuracy.
MARGIN = 1e-12


@dataclass(frozen=True)
class Fitness:
    """weight × accuracy + bonus, for one mask. Higher is better."""

    accuracy: Callable[[Masks, Floats], Floats]
    """Takes masks, and the accuracy below which each one's exact value is of no interest."""
    bonus: Bonus
    weight: float = 1.0

    def costs(self, masks: Masks, bars: Floats) -> Floats:
        """Minus the fitness, as `minimize` wants it; only a lower bound where above its bar."""
        bonuses = np.array([self.bonus(mask) if mask.any() else -np.inf for mask in masks])
        minimum = (-bars - np.nan_to_num(bonuses, neginf=0)) / self.weight - MARGIN
        return -(self.weight * self.accuracy(masks, minimum) + bonuses)


def separability_bonus(objective: str, form: str, training: Labelled) -> Bonus:
    """What the objectives of Behera, Sarangi and Mishra (2025) add to the accuracy."""
    if objective not in SEPARABILITY:
        raise InputError(
            f"There is no objective {objective!r}. {offer_choices(objective, SEPARABILITY)}"
        )
    if form not in FORMS:
        raise InputError(f"There is no form {form!r}. {offer_choices(form, FORMS)}")
    measure = SEPARABILITY[objective]
    if measure is None:
        return lambda mask: 0.0
    scores = measure(training.spectra, training.classes)
    if form == "share":
        shares = scores / (scores.sum() or 1)
        return lambda mask: shares[mask].sum()
    relative = scores / (scores.max() or 1)
    return lambda mask: SEPARABILITY_WEIGHT * relative[mask].mean() - SIZE_WEIGHT * mask.mean()
