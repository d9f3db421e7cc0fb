"""What every method in a config has.

A setting left out is not passed on, so each default lives in its estimator alone.
"""

from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field

from bandsift.config.fields import Count, Positive, Settings
from bandsift.optimize.registry import OPTIMIZERS


def ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError(f"write the lower end first, as in [{pair[1]:g}, {pair[0]:g}].")
    return pair


Interval = Annotated[tuple[Positive, Positive], AfterValidator(ascending)]
Folds = Annotated[int, Field(ge=2)]
SampleCap = Annotated[int, Field(ge=50)]


class Method(Settings):
    estimator: ClassVar[str]
    method: str

    def describe(self) -> dict[str, Any]:
        """The estimator's import path, and the arguments to build it with."""
        parameters = self.model_dump(exclude={"method"}, exclude_none=True)
        return {"estimator": self.estimator, "parameters": parameters}

    def modules(self) -> list[str]:
        """The modules that are loaded by name, which the import graph cannot show."""
        paths = [self.estimator, OPTIMIZERS.get(getattr(self, "optimizer", ""))]
        return [path.partition(":")[0] for path in paths if path]

    @property
    def window_radius(self) -> int:
        """How far from a pixel the method looks, as its estimator's `radius` says."""
        return 0


class Search(Method):
    population: Annotated[int, Field(ge=4)] | None = None
    iterations: Count | None = None
    max_evaluations: Count | None = None
