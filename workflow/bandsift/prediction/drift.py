"""A sample of everything that one prediction reads, for the drift check."""

import numpy as np
from numpy.typing import NDArray

from bandsift.instruments.drift import MOST_CHECKED, Drift, DriftCheck


class DriftWatch:
    """Keeps evenly spaced spectra of a stream of any length. Older models have no `check`."""

    def __init__(self, check: DriftCheck | None) -> None:
        self.check, self.step, self.seen = check, 1, 0
        self.kept: list[NDArray] = []

    def add(self, spectra: NDArray) -> None:
        self.kept.append(spectra[-self.seen % self.step :: self.step].copy())
        self.seen += len(spectra)
        # A step that is a power of two would keep to the same few columns of many scenes.
        while self.seen > 3 * MOST_CHECKED * self.step:
            self.kept, self.step = [np.concatenate(self.kept)[::3]], 3 * self.step

    def find(self) -> Drift | None:
        return self.check.find(np.concatenate(self.kept)) if self.check and self.kept else None
