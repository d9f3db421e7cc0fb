"""A dataset with several targets, as one dataset for each."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from bandsift.config.fields import as_list
from bandsift.errors import InputError
from bandsift.io.tables.cells import without_unit

# For each dataset with several targets, the endings of the names that replace it.
Endings = dict[str, list[str]]


def separate_targets(config: dict[str, Any]) -> dict[str, Any]:
    """The config with `<dataset>-<target>` wherever it names such a dataset.

    It is not yet validated, so whatever has the wrong form is passed on as it is.
    """
    if not isinstance(given := config.get("datasets"), Mapping):
        return config
    entries = {name: entry for name, entry in given.items() if isinstance(entry, Mapping)}
    parts = {name: own for name, entry in entries.items() if (own := _by_target(name, entry))}
    parts |= {
        name: own
        for name, entry in entries.items()
        if (own := _combined_by_target(name, entry, parts))
    }
    endings = {name: list(own) for name, own in parts.items()}
    datasets = {name: entry for name, entry in given.items() if name not in parts}
    for name, own in parts.items():
        for ending, entry in own.items():
            if datasets.setdefault(name + ending, entry) is not entry:
                raise InputError(f"datasets.{name}: another dataset is called '{name + ending}'.")
    config = {**config, "datasets": datasets}
    config["experiments"] = [
        _with_separated_datasets(each, endings) for each in as_list(config["experiments"])
    ]
    if isinstance(export := config.get("export"), Mapping):
        # An entry for one target wins over the entry for them all.
        shared = {n + end: export[n] for n in export for end in endings.get(n, ())}
        config["export"] = shared | {n: export[n] for n in export if n not in endings}
    if isinstance(predictions := config.get("predictions"), Mapping):
        config["predictions"] = {
            name + end: {**entry, "dataset": entry["dataset"] + end} if end else entry
            for name, entry in predictions.items()
            for end in endings.get(_dataset_of(entry), [""])
        }
    return config


def _dataset_of(prediction: Any) -> str:
    return str(prediction.get("dataset")) if isinstance(prediction, Mapping) else ""


def _by_target(name: str, entry: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    if len(targets := as_list(entry.get("target"))) < 2:
        return {}
    are_files = "cube" in entry and not entry.get("labels")
    words = [PurePath(str(target)).stem if are_files else str(target) for target in targets]
    for spellings in (map(without_unit, words), words):
        endings = ["-" + re.sub(r"[^\w+-]+", "-", word).strip("-") for word in spellings]
        if len({ending.casefold() for ending in endings}) == len(targets):
            return {e: {**entry, "target": t} for e, t in zip(endings, targets, strict=True)}
    raise InputError(f"datasets.{name}.target: two targets have the same name. List each once.")


def _combined_by_target(
    name: str, entry: Mapping[str, Any], parts: Mapping[str, Mapping[str, Any]]
) -> dict[str, Mapping[str, Any]]:
    members = list(map(str, as_list(entry.get("combine"))))
    own = [parts.get(member, {}).keys() for member in members]
    if any(endings != own[0] for endings in own):
        raise InputError(f"datasets.{name}.combine: its datasets must list the same targets.")
    return {end: {**entry, "combine": [member + end for member in members]} for end in own[0]}


def _with_separated_datasets(experiment: Any, endings: Endings) -> Any:
    if not isinstance(experiment, Mapping) or not experiment.get("datasets"):
        return experiment
    names = [
        f"{name}{end}" if end else name
        for name in as_list(experiment["datasets"])
        for end in endings.get(str(name), [""])
    ]
    return {**experiment, "datasets": names}
