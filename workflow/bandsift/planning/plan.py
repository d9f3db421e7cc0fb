"""The study as jobs: which files are wanted, and one recipe method for each rule."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from bandsift.config.consistency import window_fault
from bandsift.config.datasets import ShareSplit
from bandsift.config.methods import Features, Method, Search
from bandsift.config.study import FINAL, Prediction, Run, Study
from bandsift.errors import InputError, look_up
from bandsift.io.companions import format_of
from bandsift.locations import PACKAGE
from bandsift.planning.recipe import Recipe
from bandsift.planning.sources import Sources, files_among

SCENE_TRAIN_SHARE = 0.3
USUAL_TRAIN_SHARE = 0.7
INNER_FOLDS = 3
# The most trustworthy kind of split that a dataset has is the one that chooses its model.
LEADING_METHODS = ("holdout", "given", "spatial", "random", "kennard-stone")


class Plan:
    """Built once as Snakemake starts. Faults in the data's description surface here."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.runs = study.runs()
        self._runs_of: dict[str, list[Run]] = defaultdict(list)
        for run in self.runs:
            self._runs_of[run.dataset].append(run)
        self.sources = Sources(study, self._runs_of)
        for dataset, split in {run[:2] for run in self.runs}:
            if study.splits[split].method == "given" and not self.sources.has_test_map(dataset):
                raise InputError(
                    f"experiments: the split '{split}' cannot divide '{dataset}', which has no "
                    f"`test_labels`. Use {' or '.join(study.usual_splits(dataset))}."
                )

    # Which files are wanted

    def files(self, pattern: str, **fixed: str) -> list[str]:
        """The distinct files of this pattern, over the runs that match `fixed`."""
        return _format(pattern, self._select(**fixed))

    def gather(self, pattern: str, **fixed: str) -> Callable[[Any], list[str]]:
        """An input function: the files of this pattern that lie under the job's own wildcards."""
        return lambda wildcards: self.files(pattern, **wildcards, **fixed)

    def leading_split(self, dataset: str) -> str:
        splits = dict.fromkeys(run.split for run in self._select(dataset=dataset))
        return min(splits, key=lambda name: LEADING_METHODS.index(self.study.splits[name].method))

    def outer_split(self, pattern: str, dataset: str, split: str, repeat: str) -> list[str]:
        """The split that an inner fold, or the final refit, is derived from."""
        if repeat.isdigit():
            return []
        outer = self.leading_split(dataset) if split == FINAL else split
        return [pattern.format(dataset=dataset, split=outer, repeat=1)]

    def inner_files(self, pattern: str, dataset: str) -> list[str]:
        """The files of inner validation, which runs only when there is a choice to make."""
        candidates = self._candidates(dataset)
        folds = range(1, INNER_FOLDS + 1) if len(candidates) > 1 else ()
        return _format(
            pattern, (r._replace(repeat=f"inner-{n}") for n in folds for r in candidates)
        )

    def own_maps(self, pattern: str, dataset: str) -> list[str]:
        is_one_scene = self.study.is_scene(dataset) and not self.sources.parts(dataset)
        return [pattern.format(dataset=dataset)] if is_one_scene else []

    def predictions(self, pattern: str) -> list[str]:
        """A map for a cube given to a scene's model, and a table for everything else."""
        return [
            pattern.format(prediction=name, suffix="tif" if self._maps(entry) else "csv")
            for name, entry in self.study.predictions.items()
        ]

    def model_for(self, prediction: str, chosen: str, named: str) -> str:
        entry = self._named("predictions", prediction)
        if entry.pipeline is None:
            return chosen.format(dataset=entry.dataset)
        return named.format(**Run(entry.dataset, "", "", *entry.pipeline.split("/"))._asdict())

    # One recipe for each rule

    def download_scene(self, dataset: str) -> Recipe:
        return Recipe("download", {"public": self.read_samples(dataset).settings["public"]})

    def extract_tray(self, dataset: str, tray: str) -> Recipe:
        return look_up(self.sources.trays(dataset), tray, "tray")

    def read_samples(self, dataset: str) -> Recipe:
        return self.sources.samples(dataset)

    def tabulate_objects(self, dataset: str) -> Recipe:
        return Recipe("object_table")

    def split_samples(self, dataset: str, split: str, repeat: str) -> Recipe:
        if split == FINAL:
            return Recipe("inner_split")
        entry = self._named("splits", split)
        if not repeat.isdigit():
            gap = getattr(entry, "gap", 0)
            return Recipe(
                "inner_split", {"folds": INNER_FOLDS, "gap": gap, "seed": self._seed("1")}
            )
        settings = entry.model_dump()
        if isinstance(entry, ShareSplit) and entry.train is None:
            of_pixels = self.study.is_scene(dataset) and entry.method != "holdout"
            settings["train"] = SCENE_TRAIN_SHARE if of_pixels else USUAL_TRAIN_SHARE
        return Recipe("split", {**settings, "seed": self._seed(repeat)})

    def find_outliers(self, repeat: str, **_: str) -> Recipe:
        return Recipe("outliers", {**self.study.outliers.model_dump(), "seed": self._seed(repeat)})

    def preprocess_spectra(self, dataset: str, preprocess: str, **_: str) -> Recipe:
        steps = self._named("preprocess", preprocess)
        settings: dict[str, Any] = {"steps": [step.describe() for step in steps]}
        if steps and isinstance(steps[-1], Features):
            settings["features"] = settings["steps"].pop()
        recipe = Recipe("preprocess", settings, [m for step in steps for m in step.modules()])
        return self._with_scenes(recipe, dataset, "features" in settings)

    def select_bands(self, repeat: str, selector: str, **_: str) -> Recipe:
        method = self._named("selectors", selector)
        return self._fit("select", method, repeat, self.study.max_evaluations.selection)

    def train_classifier(
        self, dataset: str, repeat: str, preprocess: str, classifier: str, **_: str
    ) -> Recipe:
        method = self._named("classifiers", classifier)
        self._named("preprocess", preprocess)
        if fault := window_fault(self.study, dataset, preprocess, classifier):
            raise InputError(fault)
        recipe = self._fit("train", method, repeat, self.study.max_evaluations.tuning)
        return self._with_scenes(recipe, dataset, method.window_radius > 0)

    def score_model(self, dataset: str, preprocess: str, classifier: str, **_: str) -> Recipe:
        looks_around = self.study.window_radius(preprocess, classifier) > 0
        return self._with_scenes(Recipe("score"), dataset, looks_around)

    def choose_pipeline(self, dataset: str) -> Recipe:
        candidates = ["/".join(run[3:]) for run in self._candidates(dataset)]
        return Recipe("choose", {"candidates": candidates, "named": dataset in self.study.export})

    def export_model(self, dataset: str, **_: str) -> Recipe:
        entry = self.study.datasets[self.study.members(dataset)[0]]
        reading = entry.model_dump(include={"panel", "saturation", "objects"}, exclude_none=True)
        return Recipe("export", {"reading": reading}, sources=files_among(reading.values()))

    export_named_model = export_model

    def map_own_scene(self, dataset: str) -> Recipe:
        scene = self.read_samples(dataset)
        # The labelled pixels may be a speck in a scene that is mostly something else.
        return Recipe("predict", {**scene.settings, "any_range": True}, sources=scene.sources)

    def predict_new_data(self, prediction: str, suffix: str) -> Recipe:
        settings = self._named("predictions", prediction).model_dump(exclude_none=True)
        return Recipe("predict", settings, sources=files_among(settings.values()))

    def map_scene(self, dataset: str, split: str) -> Recipe:
        runs = self._select(dataset=dataset, split=split, repeat="1")
        settings = {"pipelines": [run[3:] for run in runs], "maps": self.study.maps}
        return self._with_scenes(Recipe("map", settings), dataset, True)

    def embed_samples(self, dataset: str) -> Recipe:
        wanted = self.study.embeddings
        methods = [name for name in wanted if name != "umap" or find_spec("umap")]
        return Recipe("embed", {"methods": methods, "wanted": wanted, "seed": self._seed("0")})

    def write_report(self, dataset: str) -> Recipe:
        settings = {"runs": self._select(dataset=dataset), "lead": self.leading_split(dataset)}
        return Recipe("report", settings, sources=sorted(PACKAGE.glob("report/templates/*")))

    def summarise_study(self) -> Recipe:
        return Recipe("summary", {"runs": self.runs})

    def _select(self, dataset: str | None = None, **fixed: str) -> list[Run]:
        runs = self.runs if dataset is None else look_up(self._runs_of, dataset, "studied dataset")
        return [run for run in runs if all(getattr(run, k) == v for k, v in fixed.items())]

    def _candidates(self, dataset: str) -> list[Run]:
        split = self.leading_split(dataset)
        if named := self.study.export.get(dataset):
            return [Run(dataset, split, "1", *named.split("/"))]
        return self._select(dataset=dataset, split=split, repeat="1")

    def _maps(self, prediction: Prediction) -> bool:
        return self.study.is_scene(prediction.dataset) and format_of(prediction.input) != "other"

    def _named(self, section: str, name: str) -> Any:
        return look_up(getattr(self.study, section), name, f"entry of `{section}`")

    def _seed(self, repeat: str) -> int:
        return zlib.crc32(f"{self.study.seed}/{repeat}".encode())

    def _fit(self, stage: str, method: Method, repeat: str, budget: int | None) -> Recipe:
        if budget and isinstance(method, Search) and method.max_evaluations is None:
            method = method.model_copy(update={"max_evaluations": budget})
        return Recipe(stage, {**method.describe(), "seed": self._seed(repeat)}, method.modules())

    def _with_scenes(self, recipe: Recipe, dataset: str, wanted: bool) -> Recipe:
        """Let a job read the cube as well as the samples."""
        if not wanted:
            return recipe
        scenes = [self.read_samples(member) for member in self.study.members(dataset)]
        return replace(
            recipe,
            settings={**recipe.settings, "scenes": [scene.settings for scene in scenes]},
            sources=[path for scene in scenes for path in scene.sources],
        )


def _format(pattern: str, runs: Iterable[Run]) -> list[str]:
    return list(dict.fromkeys(pattern.format(**run._asdict()) for run in runs))
