"""The start and end of a run: the summaries stay true, and each dataset's outcome is printed."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bandsift.planning.stamps import files_match_stamp

SUMMARY_RULES = ("summarise_study", "summarise_clusters")


def withdraw_summaries(dag: Any) -> None:
    """Remove the summaries that this run will replace, in case it does not get that far."""
    for job in _unfinished_summaries(dag):
        Path(job.output[0]).unlink(missing_ok=True)


def withdraw_overtaken_summaries(workflow: Any) -> None:
    """Remove a summary whose scores were recomputed by a run that was not asked for it."""
    for rule in SUMMARY_RULES:
        table = Path(workflow.get_rule(rule).output[0])
        if not files_match_stamp([table]):
            table.unlink(missing_ok=True)


def summarise_finished(dag: Any, run: Callable[[Any, Mapping[str, list[str]]], bool]) -> None:
    """After a failure, write each summary from the runs that did finish."""
    finished = {file for job in dag.jobs if dag.noneedrun_finished(job) for file in job.output}
    for job in _unfinished_summaries(dag):
        found = {name: [f for f in files if f in finished] for name, files in job.input.items()}
        if any(found.values()) and run(job, found):
            print(f"{job.output[0]} holds only the runs that finished.", file=sys.stderr)


def print_outcomes(dag: Any, faults: Mapping[str, str]) -> None:
    """Print the short results of each dataset whose report was asked for, and then what failed."""
    unfinished = dict(faults)
    for job in (job for job in dag.jobs if job.rule.name == "write_report"):
        if dag.noneedrun_finished(job):
            print(f"\n{Path(job.output.headline).read_text(encoding='utf-8')}", flush=True)
        else:
            name = job.wildcards.dataset
            unfinished[name] = f"Any report or model in results/{name} is from an earlier run."
    for name, remark in unfinished.items():
        print(f"Not finished: {name}. {remark}", file=sys.stderr)


def print_errors(failed: Any) -> None:
    """Repeat what failed cluster jobs wrote to their logs."""
    for job in (job for each in failed for job in (each.jobs if each.is_group() else [each])):
        for log in filter(Path.is_file, map(Path, job.log)):
            for line in log.read_text(errors="replace").splitlines():
                if " Error: " in line:
                    print(f"[{log}] Error: {line.partition(' Error: ')[2]}", file=sys.stderr)


def _unfinished_summaries(dag: Any) -> list[Any]:
    return [job for job in dag.needrun_jobs() if job.rule.name in SUMMARY_RULES]
