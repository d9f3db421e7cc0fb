"""A correction to Snakemake's scheduler."""

from typing import Any


def stop_idle_wakeups(workflow: Any) -> None:
    """Switch off the limit on jobs per second for a local run, which has no use for it.

    With that limit, each finished job leaves a timer that wakes the scheduler every second for the
    rest of the run. After a few hundred jobs, this takes more time than the jobs do.
    """
    if workflow.local_exec:
        workflow.scheduler.job_rate_limiter = None
