"""Everything that the clusterings found about one dataset, indexed for the report."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import xarray as xr

from bandsift.evaluation.comparison import (
    PIPELINE,
    fittest_clustering,
    grouped,
    tabulate_clusterings,
)


@dataclass(frozen=True)
class ClusterFindings:
    data: xr.Dataset
    truth: xr.Dataset | None
    selections: list[xr.Dataset]
    fits: list[xr.Dataset]
    results: list[xr.Dataset]

    @cached_property
    def repeats(self) -> dict[tuple[str, ...], list[xr.Dataset]]:
        return grouped(self.results, *PIPELINE)

    @cached_property
    def fittest(self) -> dict[tuple[str, ...], xr.Dataset]:
        """Each pipeline's repeat with the best fitness, which is the one that is saved."""
        return {key: runs[fittest_clustering(runs)] for key, runs in self.repeats.items()}

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run, with its pipeline's name under `method`."""
        names = [self.name_of(tuple(r.attrs[key] for key in PIPELINE)) for r in self.results]
        return tabulate_clusterings(self.results).assign(method=names)

    def name_of(self, pipeline: tuple[str, ...]) -> str:
        """The parts that tell a pipeline from the others, and a mark if it saw labels."""
        varies = [len({key[part] for key in self.repeats}) > 1 for part in (0, 1)] + [True]
        name = " / ".join(part for part, shown in zip(pipeline, varies, strict=True) if shown)
        return name + " (supervised)" * self.repeats[pipeline][0].attrs["guided"]
