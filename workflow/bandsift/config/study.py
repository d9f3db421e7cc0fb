"""A whole study: named entries, and the experiments that combine them."""

import re
from itertools import product
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from bandsift.config.datasets import AnyDataset, AnySplit, Dataset
from bandsift.config.fields import Count, File, Settings, Several, one_of
from bandsift.config.methods import Classifier, Selector, Step
from bandsift.errors import offer_choices

SECTIONS = ("datasets", "splits", "preprocess", "selectors", "classifiers")
MAX_RUNS = 200_000


def _folder_name(name: str) -> str:
    # No dots, so that a name can never equal one of the result files beside its folder.
    if not re.fullmatch(r"\w[\w+-]{0,79}", name):
        raise ValueError("a name becomes a folder, so use up to 80 letters, digits, -, + and _.")
    return name


Name = Annotated[str, AfterValidator(_folder_name)]
Names = Annotated[Several[str], Field(min_length=1)]


class Run(NamedTuple):
    """One pipeline on one division of one dataset."""

    dataset: str
    split: str
    repeat: int
    preprocess: str
    selector: str
    classifier: str


class Experiment(Settings):
    datasets: Names
    splits: Names | None = None
    preprocess: Names = ["raw"]
    selectors: Names = ["all", "even", "floating"]
    classifiers: Names = ["knn", "svm"]
    repeats: Annotated[int, Field(ge=1, le=1000)] = 3


class Outliers(Settings):
    share: Annotated[float, Field(ge=0, le=0.5)]
    min_class_size: Annotated[int, Field(ge=2)]


class Budgets(Settings):
    selection: Count | None = None
    tuning: Count | None = None


class Study(Settings):
    seed: Annotated[int, Field(ge=0)]
    experiments: Annotated[Several[Experiment], Field(min_length=1)]
    datasets: dict[Name, AnyDataset]
    splits: dict[Name, AnySplit]
    preprocess: dict[Name, Several[Step]]
    selectors: dict[Name, Selector]
    classifiers: dict[Name, Classifier]
    outliers: Outliers
    max_evaluations: Budgets = Budgets()
    embeddings: Several[Annotated[str, one_of(["pca", "tsne", "umap"])]]
    catalog: File | None = None

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        faults = [
            f"experiments[{number}].{section}: unknown name '{name}'. "
            + offer_choices(name, getattr(self, section))
            for number, experiment in enumerate(self.experiments, 1)
            for section in SECTIONS
            for name in getattr(experiment, section) or ()
            if name not in getattr(self, section)
        ]
        for section in SECTIONS:
            seen: dict[str, str] = {}
            for name in getattr(self, section):
                if (twin := seen.setdefault(name.casefold(), name)) != name:
                    faults.append(f"{section}: '{name}' and '{twin}' differ only in letter case.")
        if faults:
            raise ValueError("\n".join(faults))
        return self

    @model_validator(mode="after")
    def _splits_apply(self) -> Self:
        for dataset, split in dict.fromkeys(run[:2] for run in self.runs()):
            if fault := self.splits[split].fault_with(self.datasets[dataset]):
                raise ValueError(
                    f"experiments: the split '{split}' cannot divide '{dataset}': {fault}. "
                    f"Use {' or '.join(_usual_splits(self.datasets[dataset]))}."
                )
        return self

    def runs(self) -> list[Run]:
        """Every run that the experiments ask for, once each, in the order given."""
        runs: dict[Run, None] = {}
        for experiment in self.experiments:
            for dataset in experiment.datasets:
                for combination in product(
                    experiment.splits or _usual_splits(self.datasets[dataset]),
                    range(1, experiment.repeats + 1),
                    experiment.preprocess,
                    experiment.selectors,
                    experiment.classifiers,
                ):
                    runs[Run(dataset, *combination)] = None
                    if len(runs) > MAX_RUNS:
                        raise ValueError(f"experiments: the grids hold over {MAX_RUNS:,} runs.")
        return list(runs)


def _usual_splits(dataset: Dataset) -> list[str]:
    if getattr(dataset, "test_labels", None):
        return ["given"]
    return ["spatial", "random"] if dataset.is_scene else ["random"]
