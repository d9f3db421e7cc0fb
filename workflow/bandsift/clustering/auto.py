"""Clustering that chooses its own features and count, and gives coarse and fine levels at once."""

from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from bandsift.clustering.base import MOST_CLUSTERS, RECORDS, ClusterCount, Radius, assign
from bandsift.clustering.consensus import agreement, join
from bandsift.clustering.gaps import has_gap
from bandsift.clustering.mixtures import Floats, Mixture, fit_mixtures, leading_components
from bandsift.clustering.views import ClusterViews, Kind
from bandsift.errors import InputError
from bandsift.methods.declaration import CLUSTERING, Method, Record
from bandsift.methods.settings import check_settings
from bandsift.methods.state import count, floats, indices, part
from bandsift.model_selection.folds import Seed
from bandsift.surroundings import Surroundings


class Recipe(NamedTuple):
    """How mixtures are fitted to one kind of data. See `fit_mixtures` and `Mixture.best_count`."""

    n_components: tuple[int, ...]
    shrinkage: float
    most_evidence: float
    least_gain: float


RECIPES: dict[Kind, Recipe] = {
    "table": Recipe((8, 12, 16), shrinkage=0, most_evidence=120, least_gain=0),
    "patches": Recipe((16,), shrinkage=0.2, most_evidence=np.inf, least_gain=0.03),
    "pixels": Recipe((6, 12), shrinkage=0.5, most_evidence=np.inf, least_gain=0.015),
}
N_MIXTURES = 36
# The most samples that the views, the consensus and one mixture are fitted on.
MOST_FOR_VIEWS, MOST_IN_POOL, MOST_IN_MIXTURE = 5000, 1500, 500
SHARE_IN_MIXTURE = 0.9
USUAL_MOST = 20
# The mixtures' finest partitions order the levels below those that they chose.
FINEST_WEIGHT = 0.1
# A coarser level is preferred if it loses only this share of what the best support lacks of 1.
TOLERANCE = 0.1
# There are no clusters unless this share of the mixtures prefer several to one.
LEAST_VOTING = 0.25
FEWEST_IN_CLUSTER = 2
WHITENING_RIDGE = 0.01

AnyCount = Annotated[int, Field(ge=1, le=MOST_CLUSTERS)]


class AutoClustering(ClusterMixin, BaseEstimator):
    """The consensus of Gaussian mixtures on several views and subsets of the samples.

    Parameters
    ----------
    n_clusters : int, optional
        Exactly this many clusters.
    min_clusters, max_clusters : int
        Otherwise, the range to choose from. If it allows, data without gaps get one cluster.
    radius : int
        How far from a pixel the scene may affect its cluster.
    random_state : int, RandomState or None

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        From 0 to `n_clusters_` − 1, the largest cluster first.
    n_clusters_ : int
    classes_ : ndarray of shape (n_clusters,)
    has_clusters_ : bool
        Whether gaps divide the data. If not, any clusters are pieces of one cloud.
    counts_ : ndarray of shape (n_levels,)
        1, 2, ...: the nested levels, any of which `predict` can give.
    support_, stability_ : ndarrays of shape (n_levels,)
        Each level's mean adjusted Rand index with the mixtures: at the counts that they chose,
        and at the level's own count.
    score_ : float
        The chosen level's support.
    centres_ : ndarray of shape (n_levels, n_features)
        The finest level's, after `whitening_`. A sample belongs to the nearest.
    levels_ : ndarray of shape (n_levels, n_levels)
        At each level, the cluster of each centre.
    radius_ : int
        0 unless the model uses a window, and so needs surroundings to predict.
    """

    declaration = Method(
        "auto",
        "the consensus of Gaussian mixtures on several views and subsets of the samples",
        CLUSTERING,
        window="optional",
        records={
            "n_clusters_": RECORDS["n_clusters_"],
            "score_": Record("fitness", "the support of the chosen level"),
            "has_clusters_": Record("has_clusters", "whether gaps divide the data"),
            "counts_": Record("count", "clusters at each level", ("count",)),
            "support_": Record("support", "mean ARI with the mixtures' choices", ("count",)),
            "stability_": Record("stability", "mean ARI with the mixtures at a count", ("count",)),
        },
    )
    stored_state = {
        "n_features_in_": count("bands"),
        "views_": part("bands"),
        "whitening_": floats("features", "axes"),
        "centres_": floats("levels", "axes"),
        "levels_": indices("levels", "levels", below="levels"),
        "n_clusters_": count("clusters"),
        "classes_": indices("clusters", below="clusters"),
    }
    index = "support"

    def __init__(
        self,
        n_clusters: AnyCount | None = None,
        min_clusters: AnyCount = 1,
        max_clusters: ClusterCount = USUAL_MOST,
        radius: Radius = 9,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_clusters = min_clusters
        self.max_clusters = max_clusters
        self.radius = radius
        self.random_state = random_state

    def _check_combination(self) -> None:
        if self.min_clusters > self.max_clusters:
            raise ValueError(
                f"min_clusters is {self.min_clusters}, above max_clusters ({self.max_clusters})."
            )

    @property
    def radius_(self) -> int:
        return self.views_.radius if self.views_.kind_ == "patches" else 0

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        groups: ArrayLike | None = None,
        surroundings: Surroundings | None = None,
    ) -> Self:
        """Cluster spectra `(n, bands)`; `y` is ignored.

        A mixture's subset leaves out whole `groups`, such as replicates. For pixels,
        `surroundings` show the scene around them.
        """
        check_settings(self)
        spectra = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        check_consistent_length(spectra, groups)
        random = check_random_state(self.random_state)
        fewest, most = self.n_clusters or self.min_clusters, self.n_clusters or self.max_clusters

        drawn = random.permutation(len(spectra))[:MOST_FOR_VIEWS]
        around = None if surroundings is None else surroundings.take(drawn)
        self.views_ = ClusterViews(self.radius).fit(spectra[drawn], around)
        views = self.views_.transform(spectra, surroundings)
        recipe, pool = RECIPES[self.views_.kind_], drawn[:MOST_IN_POOL]
        units = pool if groups is None else np.asarray(groups)[pool]
        finest = min(max(most, USUAL_MOST), max(len(pool) // 4, 2 * fewest, 3), len(pool))
        mixtures = _fit_ensemble([view[pool] for view in views], units, finest, recipe, random)

        votes = _votes(mixtures, recipe)
        weights = np.repeat(
            [1 / len(votes), FINEST_WEIGHT / len(mixtures)], [len(votes), len(mixtures)]
        )
        # Some clusters will be too small to keep.
        levels = join(
            [*votes, *(m.labels[-1] for m in mixtures)], weights, min(2 * finest, len(pool))
        )
        nearest = self._place_centres(np.hstack(views), pool, levels, fewest, finest)

        self.counts_ = np.arange(1, len(self.levels_) + 1)
        pooled, at_counts = (
            self.levels_[:, nearest[pool]],
            np.stack([m.labels for m in mixtures], 1),
        )
        self.support_ = np.array([agreement(level, votes).mean() for level in pooled])
        self.stability_ = np.array(
            [agreement(*pair).mean() for pair in zip(pooled, at_counts, strict=False)]
        )
        undistorted = self.views_.undistorted(spectra[pool], [view[pool] for view in views])
        is_split = votes.any() and len(votes) >= LEAST_VOTING * len(mixtures)
        self.has_clusters_ = bool(is_split) and has_gap(undistorted, pooled, votes, units)
        self.n_clusters_ = self._choose(fewest, most)
        self.score_ = float(self.support_[self.n_clusters_ - 1])
        self.classes_ = np.arange(self.n_clusters_)
        self.labels_ = self.levels_[self.n_clusters_ - 1, nearest]
        return self

    def fit_predict(
        self,
        X: ArrayLike,
        y: object = None,
        groups: ArrayLike | None = None,
        surroundings: Surroundings | None = None,
    ) -> NDArray[np.intp]:
        return self.fit(X, y, groups, surroundings).labels_

    def classify(
        self, X: ArrayLike, surroundings: Surroundings | None = None, n_clusters: int | None = None
    ) -> tuple[NDArray[np.intp], Floats]:
        """Each sample's cluster, and a confidence: 0 on the border with another cluster."""
        check_is_fitted(self)
        spectra = validate_data(self, X, dtype=np.float64, reset=False)
        level = self.n_clusters_ if n_clusters is None else n_clusters
        if level not in range(1, len(self.levels_) + 1):
            raise InputError(f"The levels have 1 to {len(self.levels_)} clusters, not {level}.")
        features = np.hstack(self.views_.transform(spectra, surroundings))
        return assign(features @ self.whitening_, self.centres_, self.levels_[level - 1])

    def predict(
        self, X: ArrayLike, surroundings: Surroundings | None = None, n_clusters: int | None = None
    ) -> NDArray[np.intp]:
        """The clusters at the chosen level, or at the level with `n_clusters`."""
        return self.classify(X, surroundings, n_clusters)[0]

    def _place_centres(
        self, features: Floats, pool: NDArray, levels: NDArray, fewest: int, most: int
    ) -> NDArray[np.intp]:
        """Turn the pool's `levels` into a rule for any sample. Returns each one's nearest centre."""
        sizes = [np.bincount(level) for level in levels]
        for least in (FEWEST_IN_CLUSTER, 1):
            kept = np.array([np.count_nonzero(each >= least) for each in sizes])
            if kept.max() >= fewest:
                break
        depth = np.argmax(kept >= min(most, kept.max()))
        cells = np.flatnonzero(sizes[depth] >= least)
        members = levels[depth] == cells[:, None]
        known, inside = features[pool], members.any(axis=0)
        means = members @ known / members.sum(axis=1, keepdims=True)
        scales = known.std(axis=0)
        residuals = (known - members.T @ means)[inside] / scales
        values, vectors = np.linalg.eigh(residuals.T @ residuals / len(residuals))
        # On one more axis every sample is at 0 and a rare cluster stands off, by its prior odds.
        self.whitening_ = np.pad(
            vectors / np.sqrt(values + WHITENING_RIDGE) / scales[:, None], [(0, 0), (0, 1)]
        )
        centres = means @ self.whitening_
        centres[:, -1] = np.sqrt(2 * np.log(sizes[depth].max() / sizes[depth][cells]))
        used, nearest, sizes = np.unique(
            assign(features @ self.whitening_, centres)[0], return_inverse=True, return_counts=True
        )
        self.centres_ = centres[used]
        by_count = {
            len(set(level)): _largest_first(level, sizes)
            for level in levels[: depth + 1, members.argmax(axis=1)[used]]
        }
        self.levels_ = np.array(list(by_count.values()))
        return nearest

    def _choose(self, fewest: int, most: int) -> int:
        if fewest > len(self.counts_):
            raise InputError(
                f"These samples fill at most {len(self.counts_)} clusters, not {fewest}. "
                "Ask for fewer."
            )
        if fewest == 1 and (most == 1 or not self.has_clusters_ or len(self.counts_) == 1):
            return 1
        fewest = max(fewest, 2)
        # Where no mixture votes for more than one cluster, no level has any support.
        merit = (self.support_ if self.support_[0] < 1 else self.stability_)[fewest - 1 : most]
        return fewest + int(np.argmax(merit >= merit.max() - TOLERANCE * (1 - merit.max())))

    def _state_is_consistent(self) -> bool:
        width = sum(len(space.components_) for space in self.views_.spaces_)
        counted = np.array_equal(self.levels_.max(axis=1), np.arange(len(self.levels_)))
        return counted and width == len(self.whitening_) and self.n_clusters_ <= len(self.levels_)


def _fit_ensemble(
    views: list[Floats], units: NDArray, most: int, recipe: Recipe, random: np.random.RandomState
) -> list[Mixture]:
    n_samples, units = len(units), np.unique(units, return_inverse=True)[1]
    n_kept = int(np.ceil(SHARE_IN_MIXTURE * n_samples))

    def subset() -> NDArray:
        kept = np.argsort(random.random(n_samples)[units], kind="stable")[:n_kept]
        return random.permutation(kept)[:MOST_IN_MIXTURE]

    repeats = N_MIXTURES // (len(views) * len(recipe.n_components))
    leading = [part for view in views for part in leading_components(view, recipe.n_components)]
    mixtures = []
    for width in sorted({each.shape[1] for each in leading}):
        features = np.array([each for each in leading if each.shape[1] == width] * repeats)
        rows = np.array([subset() for _ in features])
        mixtures += fit_mixtures(features, rows, most, recipe.shrinkage, random)
    return mixtures


def _votes(mixtures: list[Mixture], recipe: Recipe) -> NDArray:
    """Each mixture's choice of partition. One that sees no clusters abstains, unless all do."""
    counts = [mixture.best_count(recipe.most_evidence, recipe.least_gain) for mixture in mixtures]
    chosen = np.array([m.labels[n - 1] for m, n in zip(mixtures, counts, strict=True)])
    return chosen[np.array(counts) >= min(2, max(counts))]


def _largest_first(labels: NDArray, sizes: NDArray) -> NDArray[np.intp]:
    labels = np.unique(labels, return_inverse=True)[1]
    return np.argsort(np.argsort(-np.bincount(labels, sizes), kind="stable"))[labels]
