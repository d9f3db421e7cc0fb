"""The classifiers that a config can name."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from bandsift.config.fields import Count, Positive, by_method, one_of
from bandsift.config.methods import Folds, Interval, Method, SampleCap, Search
from bandsift.config.steps import Features
from bandsift.optimize.registry import OPTIMIZERS

WITH_FEATURES = "bandsift.classification.with_features:WithFeatures"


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
    max_samples: SampleCap | None = None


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
    n_components: Count | None = None

    @property
    def window_radius(self) -> int:
        return self.radius


class Network(Method):
    """Trained with its heads untuned; `TunedHeads` entries then share the one network."""

    epochs: Count | None = None
    batch_size: Annotated[int, Field(ge=2)] | None = None
    learning_rate: Annotated[float, Field(gt=0, le=1)] | None = None
    device: Annotated[str, one_of(["auto", "cpu", "cuda"])] | None = None

    def describe(self) -> dict[str, Any]:
        own = super().describe()
        return {**own, "parameters": {**own["parameters"], "optimizer": None}}


class Recurrent(Network):
    estimator = "bandsift.classification.deep.recurrent:RecurrentNetwork"


class Synergic(Network):
    estimator = "bandsift.classification.deep.synergic:SynergicNetwork"
    networks: Annotated[int, Field(ge=1, le=8)] | None = None
    haar: bool | None = None
    patch: Annotated[int, Field(ge=2, le=64, multiple_of=2)] = 16
    backbone: Annotated[str, one_of(["small", "resnet101"])] | None = None
    synergy: Annotated[float, Field(ge=0, le=1000)] | None = None

    @property
    def window_radius(self) -> int:
        return self.patch // 2


class TunedHeads(Search):
    estimator = "bandsift.classification.deep.base:Network"
    network: str
    optimizer: Annotated[str, one_of(OPTIMIZERS)] = "aquila"


CLASSIFIERS: Mapping[str, type[Method]] = {
    "knn": KNN,
    "svm": SVM,
    "tuned-svm": TunedSVC,
    "plsda": PLSDA,
    "bayes": Bayes,
    "ensemble": Ensemble,
    "multiscale": Multiscale,
    "network": Synergic,
    "recurrent": Recurrent,
    "tuned-heads": TunedHeads,
}
Classifier = Annotated[Method, by_method(CLASSIFIERS)]
