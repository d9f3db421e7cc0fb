"""How a figure shows the samples' labels: a colour for each class, or a scale for a quantity."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from bandsift.report.colours import palette
from bandsift.report.figures.style import add_legend, plot_spectra, shorten

SPECTRA_DRAWN = 60


@dataclass(frozen=True)
class ClassKey:
    """Colours are handed out in the order of `classes`."""

    classes: Mapping[int, str]
    caption = "Mean spectrum of each class"

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def legend(self) -> dict[str, str]:
        """Each class name's colour."""
        return dict(zip(self.classes.values(), palette(len(self)), strict=True))

    def places(self, labels: NDArray) -> NDArray:
        """Each label's place among the classes; −1 for anything else, such as NaN."""
        return pd.Index(list(self.classes)).get_indexer(labels.ravel()).reshape(labels.shape)

    def colours(self, labels: NDArray) -> NDArray:
        return to_rgba_array(palette(len(self)))[self.places(labels)]

    def plot_spectra(self, axes: Axes, samples: xr.Dataset) -> None:
        for code, colour in zip(self.classes, palette(len(self)), strict=True):
            if (members := samples.label.values == code).any():
                mean = samples.spectra.values[members].mean(axis=0, keepdims=True)
                plot_spectra(axes, samples, mean, color=colour, linewidth=1.1)
        axes.set_ylabel("Class mean")

    def place(self, axes: Axes, labels: NDArray) -> NDArray:
        """Make the vertical axis one of labels, and give each sample's height on it."""
        axes.set_yticks(range(len(self)), [shorten(name) for name in self.classes.values()])
        axes.set_ylim(len(self) - 0.5, -0.5)
        rows = self.places(labels)
        return rows + np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))

    def explain(self, figure: Figure, beside: list[Axes] | None = None) -> None:
        handles = [Line2D([], [], color=colour, linewidth=4) for colour in palette(len(self))]
        add_legend(figure, handles, list(self.classes.values()))


@dataclass(frozen=True)
class QuantityKey:
    name: str
    scale: ScalarMappable
    caption = "Some spectra, coloured by their measured value"

    @classmethod
    def of(cls, name: str, values: NDArray) -> "QuantityKey":
        """A few extreme values must not leave all the others one colour."""
        low, high = np.quantile(values, [0.01, 0.99], method="nearest")
        return cls(name, ScalarMappable(Normalize(low, high), "viridis"))

    def __len__(self) -> int:
        return 1

    def colours(self, labels: NDArray) -> NDArray:
        return np.asarray(self.scale.to_rgba(labels))

    def plot_spectra(self, axes: Axes, samples: xr.Dataset) -> None:
        values = samples.label.values
        ranks = np.unique(np.linspace(0, len(values) - 1, SPECTRA_DRAWN).astype(int))
        shown = np.argsort(values)[ranks]
        lines = plot_spectra(
            axes, samples, samples.spectra.values[shown], linewidth=0.6, rasterized=True
        )
        for line, colour in zip(lines, self.colours(values[shown]), strict=True):
            line.set_color(colour)
        axes.set_ylabel("Value")

    def place(self, axes: Axes, labels: NDArray) -> NDArray:
        axes.set_ylabel(shorten(self.name))
        return labels

    def explain(self, figure: Figure, beside: list[Axes] | None = None) -> None:
        scale = ScalarMappable(self.scale.norm, self.scale.cmap)
        label = shorten(self.name)
        figure.colorbar(
            scale,
            ax=beside or figure.axes,
            label=label,
            extend="both",
            pad=0.02,
            aspect=25,
            shrink=0.85,
        )


Key = ClassKey | QuantityKey
