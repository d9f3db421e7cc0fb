"""Floating search: grow a subset band by band, and revisit earlier choices on the way."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from bandsift.progress import track

Subset = tuple[int, ...]

SHORTLIST = 3
REVISITS = 6


class Criterion(Protocol):
    """A loss to minimise over sorted band subsets, with a cheap guess at its neighbours."""

    def loss(self, subset: Subset) -> float: ...

    def screen(self, subset: Subset, without: int | None = None) -> NDArray[np.float64]:
        """A guess at the loss when each band joins `subset`, in place of `without` if given."""
        ...


class FloatingSearch:
    """The best subset found at each size. Screens only propose; the loss decides."""

    def __init__(self, criterion: Criterion) -> None:
        self._criterion = criterion
        self.losses: dict[Subset, float] = {}

    def run(self, n_bands: int) -> list[Subset]:
        queue: list[int] = []
        found = []
        for size in track(range(1, n_bands + 1), "Floating search"):
            queue.append(self._best_band(queue))
            for _ in range(min(size, REVISITS) if size < n_bands else 2 * size):
                self._revisit(queue)
            found.append(_subset(queue))
        return found

    def _loss(self, bands: list[int]) -> float:
        subset = _subset(bands)
        if subset not in self.losses:
            self.losses[subset] = self._criterion.loss(subset)
        return self.losses[subset]

    def _best_band(self, bands: list[int]) -> int:
        ranked = np.argsort(self._criterion.screen(_subset(bands)), kind="stable")
        shortlist = ranked[~np.isin(ranked, bands)][:SHORTLIST].tolist()
        return min(shortlist, key=lambda band: self._loss([*bands, band]))

    def _revisit(self, queue: list[int]) -> None:
        guesses = self._criterion.screen(_subset(queue), without=queue[0])
        band = queue.pop(0)
        guesses[queue] = np.inf
        rival = int(guesses.argmin())
        queue.append(min(band, rival, key=lambda band: self._loss([*queue, band])))


def _subset(bands: list[int]) -> Subset:
    return tuple(sorted(bands))
