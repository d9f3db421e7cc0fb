"""The methods that a config can name, and the settings that each takes.

A setting left out is not passed on, so each default lives in its estimator alone.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bandsift.config.fields import Count, Fraction, Positive, Settings, by_method, one_of
from bandsift.errors import offer_choices
from bandsift.optimize.registry import OPTIMIZERS


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError(f"write the lower end first, as in [{pair[1]:g}, {pair[0]:g}].")
    return pair


Interval = Annotated[tuple[Positive, Positive], AfterValidator(_ascending)]
Folds = Annotated[int, Field(ge=2)]
SampleCap = Annotated[int, Field(ge=50)]
WITH_FEATURES = "bandsift.classification.with_features:WithFeatures"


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
    smoothness: Annotated[float, Field(gt=0, le=1e10)] | None = None
    asymmetry: Fraction | None = None
    iterations: Count | None = None


def _known_wavelet(name: str) -> str:
    import pywt

    names = [name for family in ("haar", "db", "sym", "coif") for name in pywt.wavelist(family)]
    if name not in names:
        raise ValueError(f"unknown name '{name}'. {offer_choices(name, names, most=8)}")
    return name


class WaveletDenoise(Method):
    estimator = "bandsift.preprocessing.wavelet:WaveletDenoise"
    wavelet: Annotated[str, AfterValidator(_known_wavelet)] | None = None
    level: Count | None = None


class Haar(Method):
    estimator = "bandsift.preprocessing.haar:Haar"
    levels: Annotated[int, Field(ge=1, le=16)] | None = None


class DropRanges(Method):
    estimator = "bandsift.preprocessing.drop:DropRanges"
    ranges: list[Annotated[tuple[float, float], AfterValidator(_ascending)]]


class Features(Method):
    estimator = "bandsift.features.spatial:SpatialFeatures"
    method: str = "features"
    spectrum: bool = True
    glrlm: bool = True
    sift: bool = True

    @model_validator(mode="after")
    def _adds_something(self) -> Self:
        if not (self.glrlm or self.sift):
            raise ValueError("switch on `glrlm`, `sift` or both, or leave the features out.")
        return self

    @property
    def window_radius(self) -> int:
        return 8 if self.sift else 4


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


class SpectralClassifier(Method):
    """Sees one spectrum, unless `features` of the chosen bands are put in front of it."""

    features: Features | None = None

    def describe(self) -> dict[str, Any]:
        own = super().describe()
        if self.features is None:
            return own
        del own["parameters"]["features"]
        parts = {"classifier": own, "features": self.features.describe()}
        return {"estimator": WITH_FEATURES, "parameters": parts}

    def modules(self) -> list[str]:
        added = [WITH_FEATURES.partition(":")[0], *self.features.modules()] if self.features else []
        return super().modules() + added

    @property
    def window_radius(self) -> int:
        return self.features.window_radius if self.features else 0


class KNN(SpectralClassifier):
    estimator = "bandsift.classification.knn:KNN"
    neighbors: Count | None = None


class SVM(SpectralClassifier):
    estimator = "bandsift.classification.svm:SVM"
    C: Positive | None = None
    gamma: Positive | Literal["auto"] | None = None


class TunedSVC(SpectralClassifier, Search):
    estimator = "bandsift.classification.tuned_svc:TunedSVC"
    optimizer: Annotated[str, one_of([*OPTIMIZERS, "grid"])] = "gwo"
    cv: Folds | None = None
    c_range: Interval | None = None
    gamma_range: Interval | None = None


class PLSDA(SpectralClassifier):
    estimator = "bandsift.classification.plsda:PLSDA"
    n_components: Count | None = None
    max_components: Count | None = None
    cv: Folds | None = None


class Bayes(SpectralClassifier):
    estimator = "bandsift.classification.bayes:NaiveBayes"


class Ensemble(SpectralClassifier):
    estimator = "bandsift.classification.ensemble:VotingEnsemble"
    cv: Folds | None = None


class Multiscale(Method):
    estimator = "bandsift.classification.multiscale:MultiscaleClassifier"
    radius: Annotated[int, Field(ge=1, le=32)] = 8

    @property
    def window_radius(self) -> int:
        return self.radius


STEPS: Mapping[str, type[Method]] = {
    "savgol": SavitzkyGolay,
    "msc": MSC,
    "snv": SNV,
    "baseline": LinearBaseline,
    "asls": AsLS,
    "wavelet": WaveletDenoise,
    "haar": Haar,
    "drop": DropRanges,
    "features": Features,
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
    "bayes": Bayes,
    "ensemble": Ensemble,
    "multiscale": Multiscale,
}

Step = Annotated[Method, by_method(STEPS)]
Selector = Annotated[Method, by_method(SELECTORS)]
Classifier = Annotated[Method, by_method(CLASSIFIERS)]
