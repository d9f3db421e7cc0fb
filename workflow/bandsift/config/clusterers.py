"""The clusterings that a config can name."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from bandsift.config.fields import Count, by_method, one_of
from bandsift.config.methods import Method, SampleCap
from bandsift.optimize.registry import OPTIMIZERS

VALIDITY_INDICES = ("balanced-silhouette", "silhouette", "calinski-harabasz", "pbm")
ClusterCount = Annotated[int, Field(ge=2, le=100)]


class Clusterer(Method):
    index: Annotated[str, one_of(VALIDITY_INDICES)] | None = None
    radius: Annotated[int, Field(ge=0, le=32)] | None = None
    max_samples: SampleCap | None = None


class KMeans(Clusterer):
    estimator = "bandsift.clustering.kmeans:KMeansClustering"
    n_clusters: ClusterCount


class KMeansSweep(Clusterer):
    estimator = "bandsift.clustering.kmeans:KMeansSweep"
    max_clusters: ClusterCount | None = None


class Walrus(Clusterer):
    estimator = "bandsift.clustering.walrus:WalrusClustering"
    variant: Annotated[str, one_of(["qutrit", "qubit", "classical"])] | None = None
    optimizer: Annotated[str, one_of(OPTIMIZERS)] = "walrus"
    population: Annotated[int, Field(ge=4)] | None = None
    iterations: Count | None = None
    max_clusters: ClusterCount | None = None
    # The split whose training labels guide the search.
    guided_by: str | None = None

    @model_validator(mode="after")
    def _moves_as_its_variant_can(self) -> Self:
        if self.optimizer != "walrus" and self.variant != "classical":
            raise ValueError("only `variant: classical` takes another optimizer.")
        return self

    def describe(self) -> dict[str, Any]:
        own = super().describe()
        own["parameters"]["guided"] = own["parameters"].pop("guided_by", None) is not None
        return own


CLUSTERERS: Mapping[str, type[Method]] = {
    "walrus": Walrus,
    "kmeans": KMeans,
    "kmeans-sweep": KMeansSweep,
}
AnyClusterer = Annotated[Method, by_method(CLUSTERERS)]
