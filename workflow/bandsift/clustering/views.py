"""The views in which `AutoClustering` looks for clusters."""

from functools import reduce
from typing import Literal, Self

import numpy as np
from sklearn.base import BaseEstimator

from bandsift.auto.views import SpectralViews
from bandsift.clustering.base import Radius
from bandsift.clustering.mixtures import Floats
from bandsift.clustering.space import ClusterSpace
from bandsift.methods.state import count
from bandsift.surroundings import Surroundings

Kind = Literal["table", "patches", "pixels"]

N_COMPONENTS = 16
MOST_BINS = 512
TABLE_VIEWS = ((), ("snv", "slope"), ("snv", "fine_slope", "fine_slope"), ("curvature_snv",))
# A scene is one of patches if smoothing keeps this share of the variation between its spectra.
LEAST_KEPT = 0.91
N_JUDGED = 4


class ClusterViews(BaseEstimator):
    """One or more sets of components, each in order of importance.

    Attributes
    ----------
    kind_ : str
        "table": principal components of several preprocessings.
        "patches": a scene's noise-whitened components, smoothed within edges.
        "pixels": principal components of a scene's spectra, with their brightness evened out.
    spaces_ : list of ClusterSpace
    """

    stored_state = {"n_features_in_": count("bands")}

    def __init__(self, radius: Radius = 0) -> None:
        self.radius = radius

    def fit(self, spectra: Floats, surroundings: Surroundings | None = None) -> Self:
        self.n_features_in_ = spectra.shape[1]
        if surroundings is None:
            self._fit_table(spectra)
            return self
        self.kind_: Kind = "pixels"
        self.dim_ = float(np.linalg.norm(spectra, axis=1).mean() / 2) or 1.0
        self.spaces_ = [_fit_space(self._even_out(spectra))]
        if self.radius:
            window = _fit_space(spectra, self.radius, surroundings)
            smoothed = window.transform(spectra, surroundings)
            if _share_kept(self.transform(spectra)[0], smoothed) >= LEAST_KEPT:
                self.kind_, self.spaces_ = "patches", [window]
        return self

    def transform(self, spectra: Floats, surroundings: Surroundings | None = None) -> list[Floats]:
        if self.kind_ == "table":
            bins = self.preprocessing_.bin(spectra)
            views = [reduce(self.preprocessing_.view, steps, bins) for steps in self.steps_]
        else:
            views = [spectra if self.kind_ == "patches" else self._even_out(spectra)]
        pairs = zip(self.spaces_, views, strict=True)
        return [space.transform(view, surroundings) for space, view in pairs]

    def _fit_table(self, spectra: Floats) -> None:
        self.kind_, self.preprocessing_ = "table", SpectralViews(MOST_BINS).fit(spectra)
        bins, self.steps_, self.spaces_ = self.preprocessing_.bin(spectra), [], []
        for steps in TABLE_VIEWS if self.preprocessing_.continuous_ else [()]:
            view = reduce(self.preprocessing_.view, steps, bins)
            # Spectra that differ only in offset or scale leave some views nothing but rounding.
            if not steps or np.ptp(view, axis=0).max() > 1e-6 * abs(view).max():
                self.steps_.append(steps)
                self.spaces_.append(_fit_space(view))

    def _even_out(self, spectra: Floats) -> Floats:
        """Shade and slope change brightness. Dark spectra stay dark, or their noise would lead."""
        return spectra / np.hypot(np.linalg.norm(spectra, axis=1, keepdims=True), self.dim_)

    def _state_is_consistent(self) -> bool:
        radii = {space.radius * space.needs_surroundings_ for space in self.spaces_}
        if self.kind_ == "patches":
            return radii == {self.radius} and self.spaces_[0].mean_.shape == (self.n_features_in_,)
        return radii == {0} and np.isfinite(np.hstack(self.transform(np.ones((1, self.n_features_in_))))).all()


def _fit_space(
    spectra: Floats, radius: int = 0, surroundings: Surroundings | None = None
) -> ClusterSpace:
    """Without the components that hold only rounding errors."""
    space = ClusterSpace(radius, N_COMPONENTS, wide=True).fit(spectra, surroundings)
    spread = ((spectra - space.mean_) @ space.components_.T).std(axis=0)
    space.components_ = space.components_[spread > 1e-6 * spread.max()]
    return space


def _share_kept(components: Floats, smoothed: Floats) -> float:
    """How much of the leading `components` a regression on the `smoothed` features explains.

    Losing noise does no harm. Its variance is taken to be that of the last component.
    """
    leading, noise = components[:, : min(N_JUDGED, components.shape[1] - 1) or 1], components[:, -1]
    design = np.column_stack([smoothed, np.ones(len(smoothed))])
    residuals = leading - design @ np.linalg.lstsq(design, leading, rcond=None)[0]
    lost = np.maximum(residuals.var(axis=0) - noise.var(), 0)
    return float(1 - lost.sum() / leading.var(axis=0).sum())
