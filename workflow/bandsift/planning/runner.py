"""The few calls that join the rules to the plan."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snakemake.exceptions import SpawnedJobError
from snakemake.io import ancient, apply_wildcards

from bandsift.config.load import load_study
from bandsift.errors import InputError
from bandsift.planning.launch import launch
from bandsift.planning.plan import Plan
from bandsift.planning.recipe import Recipe
from bandsift.planning.recipes import Recipes
from bandsift.planning.stamps import EPOCH, create_epoch, date_results
from bandsift.stages.job import Job

MOST_THREADS = 16


class JobFailed(SpawnedJobError, SystemExit):
    """The job has explained itself. With these two bases, Snakemake adds no traceback."""


@contextmanager
def _exit_on_input_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)


class Runner:
    """One start of Snakemake."""

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow = workflow
        self._recipes: dict[tuple, Recipe] = {}
        with _exit_on_input_error():
            self.plan = Plan(load_study(config))
        create_epoch()

    def sources(self, rule: str) -> Callable[[Any], list]:
        """The input function that lists a job's outside files, and marks its results if stale."""

        def inputs(wildcards: Any) -> list:
            recipe = self._recipe(rule, wildcards)
            return [str(EPOCH), *(ancient(str(path)) for path in recipe.sources)]

        return inputs

    def of_chosen(self, pattern: str, checkpoint: Any) -> Callable[[Any], str]:
        """An input function: the file of this pattern for the pipeline that was chosen."""

        def path(wildcards: Any) -> str:
            choice = Path(checkpoint.get(dataset=wildcards.dataset).output.name)
            parts = choice.read_text(encoding="utf-8").strip().split("/")
            names = dict(zip(("preprocess", "selector", "classifier"), parts, strict=True))
            return pattern.format(dataset=wildcards.dataset, **names)

        return path

    def threads(self, pattern: str) -> int:
        """The cores for each job of this pattern. Jobs side by side beat threads within one."""
        cores = self._workflow.resource_settings.cores or 1
        jobs = max(1, len(self.plan.files(pattern) + self.plan.cluster_files(pattern)))
        # Twice the even share, since some of the jobs (`all`, `knn`) finish at once.
        return max(1, min(2 * cores // jobs, cores, MOST_THREADS))

    def resources(self, rule: str) -> dict[str, Any]:
        """What a job of this rule asks a scheduler for."""
        return {}

    def run(
        self, rule: str, wildcards: Any, inputs: Any, outputs: Any, log: Any, threads: int
    ) -> None:
        recipe = self._recipe(rule, wildcards)
        job = Job(
            settings=recipe.settings,
            description=recipe.description,
            wildcards=dict(wildcards.items()),
            inputs={
                name: [Path(paths)] if isinstance(paths, str) else list(map(Path, paths))
                for name, paths in inputs.items()
            },
            outputs={name: Path(path) for name, path in outputs.items()},
        )
        if not launch(recipe, job, Path(log[0]), threads):
            raise JobFailed

    def print_headlines(self, pattern: str) -> None:
        """Print the short results of each dataset whose report this run was asked for."""
        for rule, *wildcards in self._recipes:
            if rule == "write_report":
                headline = Path(pattern.format(**dict(wildcards)))
                if headline.exists() and headline.stat().st_mtime > EPOCH.stat().st_mtime:
                    print(f"\n{headline.read_text(encoding='utf-8')}")

    def _recipe(self, rule: str, wildcards: Any) -> Recipe:
        values = dict(wildcards.items())
        key = (rule, *values.items())
        if key not in self._recipes:
            with _exit_on_input_error():
                recipe = self._recipes[key] = getattr(Recipes(self.plan), rule)(**values)
            # A cluster job reads the rules again, but is told what to run.
            if self._workflow.is_main_process:
                patterns = self._workflow.get_rule(rule).output
                date_results(
                    [Path(apply_wildcards(p, values)) for p in patterns], recipe.fingerprint
                )
        return self._recipes[key]
