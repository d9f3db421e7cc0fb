"""What the exported model chose, and which parts of the spectrum it relies on."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from bandsift.report.band_lists import band_positions, with_wavenumbers
from bandsift.report.figures.models import draw_on_spectrum
from bandsift.report.findings import Findings
from bandsift.report.page.blocks import Attachment, Block, Paragraph, Picture

MOST_REGIONS = 4
# Peaks that are closer than this share of the spectrum are one region.
SAME_REGION = 0.02


def summary_of(model: xr.Dataset) -> str:
    """What a model says of itself, as a sentence; empty if it says nothing."""
    text = str(model["summary"].item() if "summary" in model else model.attrs.get("summary", ""))
    return text[:1].upper() + text[1:].removesuffix(".") + "." * bool(text)


def channels_of(selection: xr.Dataset) -> tuple[xr.Dataset, NDArray[np.intp]]:
    """For each channel that lies on the spectrum, in order, its weightiest band and its number."""
    channels = selection.response_channel.values
    order = np.lexsort((-np.abs(selection.response.values), channels))
    bands = selection.response_band.values[order[np.unique(channels[order], return_index=True)[1]]]
    spectral = np.flatnonzero(selection.band.values[bands] > 0)
    spectral = spectral[np.argsort(bands[spectral], kind="stable")]
    return selection[["selected"]].isel(band=bands[spectral]), spectral


def curve_table(bands: xr.Dataset, name: str, curves: dict[str, NDArray]) -> Attachment:
    table = bands.to_dataframe().reset_index().filter(["band", "wavelength"])
    table = table.rename(columns={"wavelength": "wavelength_nm"}).assign(**curves)
    return Attachment(name, with_wavenumbers(table, bands))


def explain_model(findings: Findings) -> Iterator[Block]:
    model = findings.final_model
    if summary := summary_of(model):
        yield Paragraph(f"The exported model tuned itself. {summary}")
    if "importance" not in model or not findings.is_useful:
        return
    bands, channels = channels_of(findings.final_selection)
    importance = model.importance.values[channels]
    if not (importance > 0).any():
        return
    positions, unit = band_positions(bands)
    regions = find_regions(positions, importance)
    spans = ("–".join(dict.fromkeys(f"{end:.0f}" for end in ends)) for ends in regions)
    listed = f"{', '.join(spans)} {unit}" if unit else f"bands {', '.join(spans)}"
    yield Paragraph(
        f"The model relies most on {listed}{', the strongest first' * (len(regions) > 1)}. "
        "Bands that vary together can stand in for each other, so this "
        "shows what the model uses, and not what causes the differences."
    )
    curves = {"Importance": importance}
    figure = draw_on_spectrum(findings.samples, findings.key, bands, curves, regions)
    caption = f"{findings.key.caption}. Below is how much the exported model relies on each band."
    yield Picture("importance", figure, caption)
    yield curve_table(bands, "importance", {"importance": importance})


def find_regions(positions: NDArray, importance: NDArray) -> list[tuple[float, float]]:
    """Runs of the most important bands that hold half of all importance; the weightiest first."""
    importance = importance.clip(min=0)
    ranked = np.argsort(-importance, kind="stable")
    count = np.searchsorted(np.cumsum(importance[ranked]), importance.sum() / 2) + 1
    top = np.sort(ranked[:count])
    steps = np.abs(np.diff(positions[top]))
    usual = np.median(np.abs(np.diff(positions))) if len(positions) > 1 else 0
    span = np.ptp(positions)
    apart = steps > max(SAME_REGION * span, min(1.5 * usual, 0.07 * span))
    runs = sorted(np.split(top, np.flatnonzero(apart) + 1), key=lambda run: -importance[run].sum())
    return [(float(positions[run[0]]), float(positions[run[-1]])) for run in runs[:MOST_REGIONS]]
