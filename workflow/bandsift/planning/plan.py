"""The study as files: which results are wanted, and which others each is made from."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from bandsift.config.runs import calibrating_runs, folds_of, runs_of, traces_curve
from bandsift.config.study import FINAL, Run, Study
from bandsift.errors import InputError
from bandsift.io.kinds import is_table
from bandsift.methods.names import point_name
from bandsift.planning.sources import Sources
from bandsift.tasks.registry import TASKS

Pattern = Path | str


class Plan:
    """A dataset or prediction whose files are faulty is left out, and named in `faults`."""

    def __init__(self, study: Study, is_made: Callable[[Path], bool] = lambda path: False) -> None:
        self.study, self._is_made = study, is_made

    @cached_property
    def sources(self) -> Sources:
        """Read on first use, when the rules that may make a missing file are all known."""
        return Sources(self.study, self._is_made)

    @cached_property
    def runs(self) -> dict[str, list[Run]]:
        """For each dataset, its runs, with one for each fold of a cross-validation."""
        runs: dict[str, list[Run]] = {}
        for run in self.study.runs():
            if run.dataset not in self.sources.faults:
                runs.setdefault(run.dataset, []).extend(folds_of(self.study, run))
        if not runs:
            raise InputError("\n".join(dict.fromkeys(self.sources.faults.values())))
        return runs

    def select(
        self, dataset: str | None = None, task: str | None = None, **fixed: str
    ) -> list[Run]:
        return [
            run
            for name in ([dataset] if dataset else self.runs)
            for run in self.runs.get(name, ())
            if task in (None, self.study.task_of(name, run.split))
            and all(getattr(run, key) == value for key, value in fixed.items())
        ]

    def modelled(self, dataset: str, task: str | None, pipelines: Sequence[str]) -> list[Run]:
        """The runs that keep their models: all but the curves, and these points of those.

        A split with nothing else has the first point of its first curve.
        """
        runs = self.select(dataset, task)
        kept = [run for run in runs if not traces_curve(self.study, run)]
        kept += [run for name in pipelines if name for run in runs_of(self.study, runs, name)]
        for split in sorted({run.split for run in runs} - {run.split for run in kept}):
            own = [run for run in runs if run.split == split]
            first = point_name(own[0].selector, self.study.selectors[own[0].selector].counts[0])
            kept += runs_of(self.study, own, own[0]._replace(selector=first).pipeline)
        return list(dict.fromkeys(kept))

    def files(self, pattern: Pattern, **fixed: str) -> list[str]:
        """The distinct files of this pattern, over the runs that match `fixed`."""
        return paths(pattern, self.select(**fixed))

    def tasks(self, dataset: str | None = None) -> list[str]:
        runs = self.select(dataset)
        return list(dict.fromkeys(self.study.task_of(run.dataset, run.split) for run in runs))

    def summaries(self) -> list[str]:
        return [TASKS[task].summary for task in self.tasks()]

    def exported(self, dataset: str, split: str, repeat: str = "", **pipeline: str) -> list[Run]:
        """The runs from which a saved model comes: the refit on everything, or else each repeat."""
        if split == FINAL:
            return [Run(dataset, FINAL, "all", **pipeline)]
        return self.select(dataset, split=split, **pipeline)

    def calibrating(self, dataset: str, split: str, **pipeline: str) -> list[Run]:
        """The runs from which a saved model's intervals or confidence come, if it holds any out."""
        if TASKS[self.study.task_of(dataset, split)].folder:
            return []
        return calibrating_runs(self.study, dataset, Run("", "", "", **pipeline).pipeline)

    def is_one_scene(self, dataset: str) -> bool:
        return self.study.is_scene(dataset) and len(self.study.members(dataset)) == 1

    def predictions(self) -> list[str]:
        faults = self.sources.faults
        return [
            name
            for name, entry in self.study.predictions.items()
            if entry.dataset not in faults and f"predictions.{name}" not in faults
        ]

    def prediction_file(self, name: str) -> str:
        """A map for a cube given to a scene's model, and a table for everything else."""
        entry = self.study.predictions[name]
        is_map = self.study.is_scene(entry.dataset) and not is_table(entry.input, entry.variable)
        return f"predictions/{name}.{'tif' if is_map else 'csv'}"


def paths(pattern: Pattern, runs: Iterable[Run]) -> list[str]:
    return list(dict.fromkeys(str(pattern).format(**run._asdict()) for run in runs))
