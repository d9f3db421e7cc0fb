"""Everything that the stages found about one dataset, indexed for the report."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from bandsift.evaluation.comparison import average_repeats, tabulate_scores


def where(results: list[xr.Dataset], **keys: object) -> list[xr.Dataset]:
    """The results that belong to this split, selector and so on."""
    return [r for r in results if all(r.attrs[key] == str(value) for key, value in keys.items())]


def grouped(results: list[xr.Dataset], *keys: str) -> dict[tuple[str, ...], list[xr.Dataset]]:
    groups = defaultdict(list)
    for result in results:
        groups[tuple(result.attrs[key] for key in keys)].append(result)
    return groups


def notes_of(result: xr.Dataset) -> list[str]:
    return result.attrs["notes"].splitlines()


@dataclass(frozen=True)
class Findings:
    samples: xr.Dataset
    choice: xr.Dataset
    final: xr.Dataset
    lead: str
    splits: list[xr.Dataset]
    outliers: list[xr.Dataset]
    trainings: list[xr.Dataset]
    selections: list[xr.Dataset]
    models: list[xr.Dataset]
    scores: list[xr.Dataset]
    maps: list[xr.Dataset]
    embeddings: list[xr.Dataset]

    @property
    def name(self) -> str:
        return self.samples.attrs["dataset"]

    @property
    def is_scene(self) -> bool:
        return "row" in self.samples

    @cached_property
    def classes(self) -> dict[int, str]:
        """Each class code's name."""
        return dict(zip(self.samples["class"].values, self.samples.class_name.values, strict=True))

    @cached_property
    def rankings(self) -> dict[str, pd.DataFrame]:
        """For each split, its pipelines from best to worst. The leading split comes first."""
        runs = tabulate_scores(self.scores)
        names = sorted(runs.split.unique(), key=lambda name: name != self.lead)
        return {name: average_repeats(runs[runs.split == name]) for name in names}

    def scores_of(self, split: str, pipeline: tuple[str, str, str]) -> list[xr.Dataset]:
        preprocess, selector, classifier = pipeline
        return where(
            self.scores,
            split=split,
            preprocess=preprocess,
            selector=selector,
            classifier=classifier,
        )

    def names_of(self, codes: NDArray) -> NDArray:
        return self.samples.class_name.values[np.searchsorted(self.samples["class"].values, codes)]

    def identify(self, positions: NDArray) -> dict[str, NDArray]:
        """The columns by which a user can find these samples in their own data."""
        names = ["row", "column"] if self.is_scene else ["sample_id"]
        columns = {name: self.samples[name].values[positions] for name in names}
        if not self.is_scene:
            columns["spectrum_number"] = positions + 1
        return {**columns, "class": self.names_of(self.samples.label.values[positions])}
