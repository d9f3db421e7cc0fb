"""Faults that lie between a config's entries, not within one."""

from collections.abc import Collection, Iterator

from bandsift.config.datasets import AnyScene, Combined, HoldoutSplit, SpatialSplit
from bandsift.config.methods import Features
from bandsift.config.study import FINAL, SECTIONS, Study
from bandsift.errors import offer_choices

PIPELINE_SECTIONS = ("preprocess", "selectors", "classifiers")


def find_faults(study: Study) -> list[str]:
    """Each check relies on those before it, so the first that finds anything answers."""
    for check in (_names, _combinations, _runs):
        if faults := list(dict.fromkeys(check(study))):
            return faults
    return []


def _unknown(key: str, name: str, choices: Collection[str]) -> Iterator[str]:
    if name not in choices:
        yield f"{key}: unknown name '{name}'. {offer_choices(name, choices)}"


def _pipeline(key: str, name: str, study: Study) -> Iterator[str]:
    parts = name.split("/")
    if len(parts) != len(PIPELINE_SECTIONS):
        yield f"{key}: write preprocess/selector/classifier, as in raw/floating/svm, not '{name}'."
        return
    for part, section in zip(parts, PIPELINE_SECTIONS, strict=True):
        yield from _unknown(key, part, getattr(study, section))


def _names(study: Study) -> Iterator[str]:
    for section in SECTIONS:
        entries = getattr(study, section)
        for number, experiment in enumerate(study.experiments, 1):
            for name in getattr(experiment, section) or ():
                yield from _unknown(f"experiments[{number}].{section}", name, entries)
        seen: dict[str, str] = {}
        for name in entries:
            if (twin := seen.setdefault(name.casefold(), name)) != name:
                yield f"{section}: '{name}' and '{twin}' differ only in letter case."
    if FINAL in map(str.casefold, study.splits):
        yield f"splits: the name '{FINAL}' is kept for the refit on all samples. Choose another."
    studied = {name for experiment in study.experiments for name in experiment.datasets}
    for dataset, pipeline in study.export.items():
        yield from _unknown("export", dataset, study.datasets)
        yield from _pipeline(f"export.{dataset}", pipeline, study)
    for name, prediction in study.predictions.items():
        yield from _unknown(f"predictions.{name}.dataset", prediction.dataset, sorted(studied))
        if prediction.pipeline:
            yield from _pipeline(f"predictions.{name}.pipeline", prediction.pipeline, study)
    single = [name for name, entry in study.datasets.items() if not isinstance(entry, Combined)]
    for name in study.datasets.keys() - single:
        for member in study.members(name):
            yield from _unknown(f"datasets.{name}.combine", member, single)


def _combinations(study: Study) -> Iterator[str]:
    for name in study.datasets:
        members = study.members(name)
        if len({isinstance(study.datasets[member], AnyScene) for member in members}) > 1:
            yield f"datasets.{name}.combine: scenes combine only with scenes."
        if len(set(members)) < len(members):
            yield f"datasets.{name}.combine: a dataset is listed twice."
    for name, steps in study.preprocess.items():
        if any(isinstance(step, Features) for step in steps[:-1]):
            yield f"preprocess.{name}: `features` must be the last step."


def _runs(study: Study) -> Iterator[str]:
    for dataset, split, _, preprocess, _, classifier in study.runs():
        entry, is_scene = study.splits[split], study.is_scene(dataset)
        needs_columns = isinstance(entry, HoldoutSplit) and len(study.members(dataset)) == 1
        if (isinstance(entry, SpatialSplit) and not is_scene) or (needs_columns and is_scene):
            lacks = "columns to hold out by" if is_scene else "pixel positions"
            yield (
                f"experiments: the split '{split}' cannot divide '{dataset}', which has no "
                f"{lacks}. Use {' or '.join(study.usual_splits(dataset))}."
            )
        if fault := window_fault(study, dataset, preprocess, classifier):
            yield f"experiments: {fault}"
        elif isinstance(entry, SpatialSplit):
            radius = study.window_radius(preprocess, classifier)
            if radius > entry.gap:
                yield (
                    f"experiments: '{preprocess}' with '{classifier}' looks {radius} pixels from "
                    f"each pixel, past the gap of {entry.gap} in the split '{split}', so training "
                    "would see test pixels. Widen the gap, or use a smaller window."
                )


def window_fault(study: Study, dataset: str, preprocess: str, classifier: str) -> str | None:
    """Why this pipeline cannot look at windows of this dataset, if it wants to and cannot."""
    radius = study.window_radius(preprocess, classifier)
    if radius and not study.is_scene(dataset):
        return (
            f"'{preprocess}' with '{classifier}' looks at each pixel's neighbours, and "
            f"'{dataset}' is not a scene."
        )
    if 0 < study.classifiers[classifier].window_radius < radius:
        return f"'{classifier}' looks at a window itself, so it cannot follow '{preprocess}'."
    return None
