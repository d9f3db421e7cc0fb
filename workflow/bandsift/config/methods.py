"""The methods that a config can name, and the settings that each takes.

A setting left out is not passed on, so each default lives in its estimator alone.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bandsift.config.fields import Count, Fraction, Positive, Settings, by_method, one_of
from bandsift.optimize.registry import OPTIMIZERS


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError(f"write the lower end first, as in [{pair[1]:g}, {pair[0]:g}].")
    return pair


Interval = Annotated[tuple[Positive, Positive], AfterValidator(_ascending)]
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


class Search(Method):
    population: Annotated[int, Field(ge=4)] | None = None
    iterations: Count | None = None
    max_evaluations: Count | None = None
    max_samples: SampleCap | None = None


class SavitzkyGolay(Method):
    estimator = "bandsift.preprocessing.savgol:SavitzkyGolay"
    # Spelt out, because the three limit each other.
    window: Annotated[int, Field(ge=3)] = 11
    order: Annotated[int, Field(ge=0)] = 2
    derivative: Annotated[int, Field(ge=0)] = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.window % 2 == 0 or not self.derivative <= self.order < self.window:
            raise ValueError(
                f"needs an odd window and derivative ≤ order < window, but has derivative "
                f"{self.derivative}, order {self.order} and window {self.window}."
            )
        return self


class MSC(Method):
    estimator = "bandsift.preprocessing.msc:MSC"


class SNV(Method):
    estimator = "bandsift.preprocessing.snv:SNV"


class LinearBaseline(Method):
    estimator = "bandsift.preprocessing.baseline:LinearBaseline"


class AsLS(Method):
    estimator = "bandsift.preprocessing.asls:AsLS"
    smoothness: Positive | None = None
    asymmetry: Fraction | None = None
    iterations: Count | None = None


def _known_wavelet(name: str) -> str:
    import pywt

    return one_of(pywt.wavelist(kind="discrete")).func(name)  # type: ignore[call-arg]


class WaveletDenoise(Method):
    estimator = "bandsift.preprocessing.wavelet:WaveletDenoise"
    wavelet: Annotated[str, AfterValidator(_known_wavelet)] | None = None
    level: Count | None = None


class Haar(Method):
    estimator = "bandsift.preprocessing.haar:Haar"
    levels: Count | None = None


class DropRanges(Method):
    estimator = "bandsift.preprocessing.drop:DropRanges"
    ranges: list[Annotated[tuple[float, float], AfterValidator(_ascending)]]


class AllBands(Method):
    estimator = "bandsift.selection.even:EvenSelector"


class Even(Method):
    estimator = "bandsift.selection.even:EvenSelector"
    n_bands: Count


class Wrapper(Search):
    estimator = "bandsift.selection.wrapper:WrapperSelector"
    optimizer: Annotated[str, one_of(OPTIMIZERS)] = "ejaya"
    objective: Annotated[str, one_of(["accuracy", "hausdorff", "jm"])] | None = None
    form: Annotated[str, one_of(["penalised", "share"])] | None = None
    n_bands: Count | None = None
    neighbors: Count | None = None
    patience: Count | None = None


class Hybrid(Search):
    estimator = "bandsift.selection.hybrid:HybridSelector"
    neighbors: Count | None = None


class Floating(Method):
    estimator = "bandsift.selection.floating:FloatingSelector"
    n_bands: Count | None = None
    max_samples: SampleCap | None = None


class CARS(Method):
    estimator = "bandsift.selection.cars:CARS"
    runs: Folds | None = None
    folds: Folds | None = None
    max_components: Count | None = None


class BSSV(Method):
    estimator = "bandsift.selection.bssv:BSSV"
    n_bands: Count | None = None
    reading: Annotated[str, one_of(["dissimilar", "lowest"])] | None = None


class KNN(Method):
    estimator = "bandsift.classification.knn:KNN"
    neighbors: Count | None = None


class SVM(Method):
    estimator = "bandsift.classification.svm:SVM"
    C: Positive | None = None
    gamma: Positive | Literal["auto"] | None = None


class TunedSVC(Search):
    estimator = "bandsift.classification.tuned_svc:TunedSVC"
    optimizer: Annotated[str, one_of([*OPTIMIZERS, "grid"])] = "gwo"
    cv: Folds | None = None
    c_range: Interval | None = None
    gamma_range: Interval | None = None


class PLSDA(Method):
    estimator = "bandsift.classification.plsda:PLSDA"
    n_components: Count | None = None
    max_components: Count | None = None
    cv: Folds | None = None


STEPS: Mapping[str, type[Method]] = {
    "savgol": SavitzkyGolay,
    "msc": MSC,
    "snv": SNV,
    "baseline": LinearBaseline,
    "asls": AsLS,
    "wavelet": WaveletDenoise,
    "haar": Haar,
    "drop": DropRanges,
}
SELECTORS: Mapping[str, type[Method]] = {
    "all": AllBands,
    "even": Even,
    "wrapper": Wrapper,
    "hybrid": Hybrid,
    "floating": Floating,
    "cars": CARS,
    "bssv": BSSV,
}
CLASSIFIERS: Mapping[str, type[Method]] = {
    "knn": KNN,
    "svm": SVM,
    "tuned-svm": TunedSVC,
    "plsda": PLSDA,
}

Step = Annotated[Method, by_method(STEPS)]
Selector = Annotated[Method, by_method(SELECTORS)]
Classifier = Annotated[Method, by_method(CLASSIFIERS)]
