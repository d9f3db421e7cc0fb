"""The study as jobs: which files are wanted, and one recipe method for each rule."""

import zlib
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bandsift.config.datasets import PublicScene, ShareSplit, Table, Trays
from bandsift.config.methods import Method, Search
from bandsift.config.study import Run, Study
from bandsift.errors import InputError, offer_choices
from bandsift.locations import PACKAGE
from bandsift.planning.recipe import Recipe
from bandsift.planning.sources import list_trays, scene_source, table_source

SCENE_TRAIN_SHARE = 0.3
TABLE_TRAIN_SHARE = 0.7


class Plan:
    """Built once as Snakemake starts. Faults in the data's description surface here."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.runs = study.runs()
        self.datasets = list(dict.fromkeys(run.dataset for run in self.runs))
        self._sources: dict[str, Recipe] = {}
        self._trays: dict[str, dict[str, Recipe]] = {}
        for name in self.datasets:
            dataset = study.datasets[name]
            if isinstance(dataset, Trays):
                self._sources[name], self._trays[name] = list_trays(dataset)
            elif isinstance(dataset, Table):
                self._sources[name] = table_source(dataset)
            else:
                self._sources[name] = scene_source(name, dataset, study.catalog)
        self._check_given_splits()

    def files(self, pattern: str, **fixed: Any) -> list[str]:
        """The distinct files of this pattern, over the runs that match `fixed`."""
        return list(dict.fromkeys(pattern.format(**run._asdict()) for run in self._select(**fixed)))

    def gather(self, pattern: str, **fixed: Any) -> Callable[[Any], list[str]]:
        """An input function: the files of this pattern that lie under the job's own wildcards."""
        return lambda wildcards: self.files(pattern, **wildcards, **fixed)

    def trays(self, dataset: str) -> list[str]:
        return list(self._trays.get(dataset, ()))

    def is_scene(self, dataset: str) -> bool:
        return self._named("datasets", dataset).is_scene

    def is_downloaded(self, dataset: str) -> bool:
        return "public" in self.read_samples(dataset).settings

    def download_scene(self, dataset: str) -> Recipe:
        return Recipe("download", self.read_samples(dataset).settings)

    def extract_tray(self, dataset: str, tray: str) -> Recipe:
        return _look_up(self._trays.get(dataset, {}), tray, "tray")

    def read_samples(self, dataset: str) -> Recipe:
        return _look_up(self._sources, dataset, "dataset of an experiment")

    def tabulate_objects(self, dataset: str) -> Recipe:
        return Recipe("object_table")

    def split_samples(self, dataset: str, split: str, repeat: str) -> Recipe:
        entry = self._named("splits", split)
        settings = entry.model_dump()
        if isinstance(entry, ShareSplit) and entry.train is None:
            settings["train"] = SCENE_TRAIN_SHARE if self.is_scene(dataset) else TABLE_TRAIN_SHARE
        return Recipe("split", {**settings, "seed": self._seed(repeat)})

    def find_outliers(self, repeat: str, **_: str) -> Recipe:
        return Recipe("outliers", {**self.study.outliers.model_dump(), "seed": self._seed(repeat)})

    def preprocess_spectra(self, preprocess: str, **_: str) -> Recipe:
        steps = self._named("preprocess", preprocess)
        modules = [module for step in steps for module in step.modules()]
        return Recipe("preprocess", {"steps": [step.describe() for step in steps]}, modules)

    def select_bands(self, repeat: str, selector: str, **_: str) -> Recipe:
        method = self._named("selectors", selector)
        settings = self._describe(method, repeat, self.study.max_evaluations.selection)
        return Recipe("select", settings, method.modules())

    def train_classifier(self, repeat: str, classifier: str, **_: str) -> Recipe:
        method = self._named("classifiers", classifier)
        settings = self._describe(method, repeat, self.study.max_evaluations.tuning)
        # scikit-learn does not promise to load what another of its releases stored.
        release = version("scikit-learn").split(".")[:2]
        return Recipe("train", {**settings, "scikit-learn": ".".join(release)}, method.modules())

    def score_model(self, **_: str) -> Recipe:
        return Recipe("score")

    def map_scene(self, dataset: str, split: str) -> Recipe:
        source = self.read_samples(dataset)
        settings = {"scene": source.settings, "runs": self._select(dataset=dataset, split=split)}
        return Recipe("map", settings, sources=source.sources)

    def embed_samples(self, dataset: str) -> Recipe:
        wanted = self.study.embeddings
        methods = [name for name in wanted if name != "umap" or find_spec("umap")]
        return Recipe("embed", {"methods": methods, "wanted": wanted, "seed": self._seed("0")})

    def write_report(self, dataset: str) -> Recipe:
        page = sorted((PACKAGE / "report" / "templates").iterdir())
        return Recipe("report", {"runs": self._select(dataset=dataset)}, sources=page)

    def summarise_study(self) -> Recipe:
        return Recipe("summary", {"runs": self.runs})

    def _select(self, **fixed: Any) -> list[Run]:
        return [
            run
            for run in self.runs
            if all(getattr(run, name) == value for name, value in fixed.items())
        ]

    def _named(self, section: str, name: str) -> Any:
        return _look_up(getattr(self.study, section), name, f"entry of `{section}`")

    def _seed(self, repeat: str) -> int:
        return zlib.crc32(f"{self.study.seed}/{repeat}".encode())

    def _describe(self, method: Method, repeat: str, budget: int | None) -> dict[str, Any]:
        settings = method.describe()
        if budget and isinstance(method, Search):
            settings["parameters"].setdefault("max_evaluations", budget)
        return {**settings, "seed": self._seed(repeat)}

    def _check_given_splits(self) -> None:
        for run in self.runs:
            settings = self._sources[run.dataset].settings
            has_test_map = "test_labels" in (
                settings["public"].files if "public" in settings else settings
            )
            if self.study.splits[run.split].method == "given" and not has_test_map:
                raise InputError(
                    f"experiments: the split '{run.split}' cannot divide '{run.dataset}', "
                    "which has no `test_labels`. Use spatial or random."
                )


def _look_up(entries: dict[str, Any], name: str, kind: str) -> Any:
    if name not in entries:
        raise InputError(f"'{name}' is no {kind}. {offer_choices(name, entries)}")
    return entries[name]
