"""What an estimator tells the torch code."""

from typing import NamedTuple


class Design(NamedTuple):
    """The networks' shape."""

    backbone: str
    networks: int = 1
    patch: int = 1
    haar: bool = False  # whether a patch is halved in height and width
    synergy: float = 0.0

    @property
    def radius(self) -> int:
        return self.patch // 2

    @property
    def step(self) -> int:
        """Pixels from one of a network's input cells to the next."""
        return 2 if self.haar else 1


class Schedule(NamedTuple):
    """How they are trained."""

    epochs: int
    batch_size: int
    learning_rate: float
    seed: int
