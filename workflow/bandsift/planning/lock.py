"""One run at a time in a folder, and clearing up after one that was killed.

Snakemake's own lock outlives a killed run, lets dry runs through, and is taken only after the
results have been dated. The lock here is the kernel's, so it ends with the process that holds it.
"""

import fcntl
import os
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from bandsift.errors import InputError
from bandsift.files import SCRATCH_NAME
from bandsift.planning.stamps import STATE

SNAKEMAKE_LOCKS = STATE.parent / "locks"
# Names the scheduler, if the last run gave its jobs to one, where they may outlive it.
SUBMITTED = STATE / "submitted"


@cache  # Snakemake's API may read the rules twice in one process.
def claim(folder: Path) -> None:
    """Keep other runs out of the working directory, `folder`, until this process ends."""
    STATE.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(STATE / "lock", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise InputError(
            f"Another run is at work in {folder}. Wait for it, stop it, or use another folder."
        ) from None
    except OSError:
        return  # This file system has no such locks, so Snakemake's own must do.
    if SUBMITTED.exists() and any(SNAKEMAKE_LOCKS.glob("*")):
        jobs = _queued_jobs(folder) if SUBMITTED.read_bytes() == b"slurm" else None
        if jobs is None:
            return
        if jobs:
            raise InputError(
                f"Jobs of an earlier run are still at work in {folder}. "
                f"Wait for them, or stop them: scancel {' '.join(jobs)}"
            )
    SUBMITTED.unlink(missing_ok=True)
    for leftover in (SNAKEMAKE_LOCKS, *STATE.parent.glob("tmp.*")):
        shutil.rmtree(leftover, ignore_errors=True)
    remove_scratch()


def remove_scratch() -> None:
    """Remove the half-written files of jobs that were killed."""
    for root in ("results", STATE):
        for folder, _, names in os.walk(root):
            for match in filter(None, map(SCRATCH_NAME.fullmatch, names)):
                # `bandsift predict` may be writing here too.
                if not _is_alive(int(match["writer"])):
                    Path(folder, match[0]).unlink(missing_ok=True)


def _is_alive(process: int) -> bool:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(process).status() != psutil.STATUS_ZOMBIE
    return False


def _queued_jobs(folder: Path) -> list[str] | None:
    """Snakemake's SLURM jobs in this folder, or None if SLURM cannot be asked."""
    command = ["squeue", "--all", "--noheader", "--format", "%i|%Z|%k"]
    try:
        listing = subprocess.check_output(command, text=True, errors="replace", timeout=60)
    except (OSError, subprocess.SubprocessError):
        return None
    return [line.partition("|")[0] for line in listing.splitlines() if f"|{folder}|rule_" in line]
