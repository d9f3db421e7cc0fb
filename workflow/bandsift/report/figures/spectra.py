"""Figures of spectra: by label, chosen bands, outliers and embeddings."""

from collections.abc import Mapping

import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from bandsift.report.figures.keys import Key
from bandsift.report.figures.methods import Look
from bandsift.report.figures.style import (
    MARK,
    add_legend,
    band_axis,
    name_rows,
    panels,
    plot_spectra,
    shorten,
    spectra_over_rows,
)

EMBEDDING_TITLES = {"pca": "PCA", "tsne": "t-SNE", "umap": "UMAP"}
MOST_LINES = 150


def draw_chosen_bands(
    training: xr.Dataset, key: Key, frequencies: Mapping[str, NDArray], looks: Mapping[str, Look]
) -> Figure:
    """Spectra above a row of bars for each selector: how often it chose each band."""
    figure, spectra, rows = spectra_over_rows(0.4 * len(frequencies) + 0.1)
    key.plot_spectra(spectra, training)
    for line in spectra.lines:
        line.set(color="0.55", linewidth=0.6)
    positions = band_axis(training)[0]
    for row, (name, frequency) in enumerate(frequencies.items()):
        chosen, look = frequency > 0, looks[name]
        rows.axhline(row + 0.4, color="0.85", linewidth=0.6)
        tops = row + 0.4 - 0.8 * frequency[chosen]
        rows.vlines(positions[chosen], row + 0.4, tops, color=look["color"], linewidth=1.6)
        rows.plot(0.005, row, **look, transform=rows.get_yaxis_transform(), clip_on=False)
    name_rows(spectra, rows, list(frequencies))
    return figure


def draw_preprocessing(stages: Mapping[str, xr.Dataset], key: Key) -> Figure:
    """A panel for the spectra as read, and one after each preprocessing."""
    figure, all_axes = panels(len(stages), columns=2, height=2.7)
    for axes, (title, samples) in zip(all_axes, stages.items(), strict=True):
        key.plot_spectra(axes, samples)
        axes.set_title(shorten(title))
    key.explain(figure)
    return figure


def draw_outliers(samples: xr.Dataset, outliers: xr.Dataset, key: Key) -> Figure:
    """Anomaly scores by label, and the removed spectra over those that were kept."""
    figure, (by_label, spectra) = panels(2, height=max(3.2, 0.2 * len(key) + 0.8))
    removed = outliers.outlier.values
    heights = key.place(by_label, outliers.label.values)
    handles = []
    for members, colour in ((~removed, "0.7"), (removed, MARK)):
        by_label.scatter(outliers.score[members], heights[members], 6, colour, rasterized=True)
        positions = outliers["sample"].values[members]
        shown = samples.spectra.values[positions[:: len(positions) // MOST_LINES + 1]]
        plot_spectra(spectra, samples, shown, color=colour, linewidth=0.4, rasterized=True)
        handles.append(Line2D([], [], color=colour, linewidth=4))
    by_label.set_xlabel("Anomaly score")
    spectra.set_ylabel("Value as read")
    add_legend(figure, handles, ["Kept", "Removed from training"])
    return figure


def draw_embeddings(embeddings: xr.Dataset, key: Key) -> Figure:
    figure, all_axes = panels(embeddings.sizes["method"], height=3.5)
    colours = key.colours(embeddings.label.values)
    for axes, method in zip(all_axes, embeddings.method.values, strict=True):
        points = embeddings.position.sel({"method": method}).values
        axes.scatter(
            points[:, 0], points[:, 1], 12, colours, linewidths=0, alpha=0.85, rasterized=True
        )
        axes.set(title=EMBEDDING_TITLES[method], xlabel="Component 1", ylabel="Component 2")
    key.explain(figure)
    return figure
