"""Which bands were chosen, how steadily, and what a sensor would need to measure."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from bandsift.evaluation.stability import stability_index
from bandsift.report.blocks import Block, Folded, Heading, Paragraph, Table, decimal
from bandsift.report.findings import Findings, grouped, where
from bandsift.report.spectra_figures import draw_chosen_bands
from bandsift.report.style import picture

MOST_LISTED = 60
CSV_COLUMNS = [
    "split",
    "preprocess",
    "selector",
    "band",
    "wavelength_nm",
    "times_chosen",
    "frequency",
    "chosen_in_repeats",
    "needed_in_repeats",
    "stability",
]


def _choices(findings: Findings) -> dict[tuple[str, ...], list[xr.Dataset]]:
    """Each selector's repeats, leaving out those that always keep every band."""
    groups = grouped(findings.selections, "split", "preprocess", "selector")
    return {key: repeats for key, repeats in groups.items() if not _masks(repeats).all()}


def _masks(repeats: Sequence[xr.Dataset], name: str = "selected") -> NDArray[np.bool_]:
    return np.array([repeat[name].values for repeat in repeats])


def band_table(findings: Findings) -> pd.DataFrame:
    """A row for each band that a selector chose, or that its preprocessing needs."""
    rows = []
    for key, repeats in _choices(findings).items():
        wavelengths = {**_wavelengths(findings.samples), **_wavelengths(repeats[0])}
        numbers = np.array([repeat.attrs["repeat"] for repeat in repeats])
        chosen = dict(zip(repeats[0].band.values, _masks(repeats).T, strict=True))
        stability = stability_index(_masks(repeats))
        for band, needed in zip(
            repeats[0].raw_band.values, _masks(repeats, "needed").T, strict=True
        ):
            picks = chosen.get(band, np.zeros_like(needed))
            if needed.any() or picks.any():
                lists = (" ".join(numbers[mask]) for mask in (picks, needed))
                counts = (picks.sum(), picks.mean())
                rows.append([*key, band, wavelengths.get(band), *counts, *lists, stability])
    return pd.DataFrame(rows, columns=CSV_COLUMNS)


def _wavelengths(result: xr.Dataset) -> dict[int, float]:
    if "wavelength" not in result.coords:
        return {}
    return dict(zip(result.band.values, result.wavelength.values, strict=True))


def band_section(findings: Findings) -> Iterator[Block]:
    choices = _choices(findings)
    if not choices:
        return
    numbering = "in nm, with the file's own band numbers in brackets"
    yield Paragraph(
        f"Bands are given {numbering if _wavelengths(findings.samples) else 'by their number in the file'}. "
        "Stability is 1 when every repeat chooses the same bands and near 0 when they agree only by "
        "chance; neighbouring bands often stand in for each other, which lowers it. "
        "bands.csv holds the full lists."
    )
    for split in findings.rankings:
        for training in where(findings.trainings, split=split):
            preprocess = training.attrs["preprocess"]
            selectors = {key[2]: r for key, r in choices.items() if key[:2] == (split, preprocess)}
            if selectors:
                yield Heading(f"Split: {split}, preprocessing: {preprocess}")
                yield from _describe(findings, training, selectors)


def _describe(
    findings: Findings, training: xr.Dataset, selectors: dict[str, list[xr.Dataset]]
) -> Iterator[Block]:
    frequencies = {name: _masks(repeats).mean(axis=0) for name, repeats in selectors.items()}
    yield picture(
        draw_chosen_bands(training, findings.classes, frequencies),
        "Mean training spectrum of each class, and the bands that each selector chose. "
        "A bar of full height means every repeat.",
    )
    summary = pd.DataFrame(
        {
            "Selector": name,
            "Bands": f"{frequencies[name].sum():.0f}",
            "Raw bands needed": f"{_masks(repeats, 'needed').sum(axis=1).mean():.0f}",
            "Stability": decimal(stability_index(_masks(repeats)), 2),
            "Chosen in most repeats": list_bands(training, frequencies[name] > 0.5),
        }
        for name, repeats in selectors.items()
    )
    each_repeat = pd.DataFrame(
        {
            "Selector": name,
            "Repeat": repeat.attrs["repeat"],
            "Bands chosen": list_bands(training, repeat.selected.values),
            "Raw bands needed": _list_ranges(findings.samples, repeat.needed.values),
        }
        for name, repeats in selectors.items()
        for repeat in repeats
    )
    if any(r.needed.sum() != r.selected.sum() for repeats in selectors.values() for r in repeats):
        yield Paragraph(
            "This preprocessing computes each chosen band from others, so a sensor would still "
            "have to measure the raw bands counted here and listed under each repeat."
        )
    else:
        del summary["Raw bands needed"], each_repeat["Raw bands needed"]
    yield Table(summary, prose=1)
    yield Folded("The bands of each repeat", [Table(each_repeat, prose=each_repeat.shape[1] - 2)])
    for name, repeats in selectors.items():
        if "part" in repeats[0].dims:
            yield Folded(f"{name}: both swarms and their intersection", [_parts(repeats)])
        if "subsets" in repeats[0]:
            yield Folded(f"{name}: the bands for each count, in repeat 1", [_sizes(repeats[0])])


def _parts(repeats: Sequence[xr.Dataset]) -> Table:
    rows = (
        {
            "Repeat": repeat.attrs["repeat"],
            "Part": part.part.item(),
            "Bands": str(part.part_selected.values.sum()),
            "Fitness": decimal(part.part_fitness.item(), 4),
            "Inner accuracy %": decimal(100 * part.part_accuracy.item()),
        }
        for repeat in repeats
        for part in (repeat.isel(part=i) for i in range(repeat.sizes["part"]))
    )
    return Table(pd.DataFrame(rows), labels=2)


def _sizes(selection: xr.Dataset) -> Table:
    rows = (
        {
            "Count": str(mask.sum()),
            "Inner accuracy %": decimal(100 * accuracy),
            "Bands": list_bands(selection, mask),
        }
        for mask, accuracy in zip(
            selection.subsets.values, selection.subset_accuracy.values, strict=True
        )
    )
    return Table(pd.DataFrame(rows), labels=0, prose=1)


def list_bands(result: xr.Dataset, mask: NDArray[np.bool_], most: int = MOST_LISTED) -> str:
    wavelengths = _wavelengths(result)
    return _join(
        [
            f"{wavelengths[band]:.1f}\N{NO-BREAK SPACE}[{band}]" if wavelengths else str(band)
            for band in result.band.values[mask]
        ],
        most,
    )


def _list_ranges(samples: xr.Dataset, mask: NDArray[np.bool_]) -> str:
    if mask.all():
        return f"all {len(mask)}"
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    ends = (np.isin(np.arange(len(mask)), [start, stop - 1]) for start, stop in edges)
    return _join([list_bands(samples, pair).replace(", ", " to ") for pair in ends], MOST_LISTED)


def _join(items: list[str], most: int) -> str:
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest or "none"
