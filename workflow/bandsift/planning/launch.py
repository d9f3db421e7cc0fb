"""Running one job in a process of its own.

Importing scikit-learn, xarray and skops takes longer than most jobs do. So one fork server imports
them once, and each job starts as a fork of it.
"""

import logging
import multiprocessing
import os
import resource
import sys
import threading
import time
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path

from bandsift.errors import InputError
from bandsift.planning.recipe import Recipe
from bandsift.planning.stamps import digests, stamp_of, write_stamp
from bandsift.stages.job import Job

PRELOADED = [
    "bandsift.planning.launch",
    "snakemake.cli",  # each fork imports the parent's main module again
    "matplotlib.figure",
    "netCDF4",
    "numba",
    "skops.io",  # brings all of scikit-learn
    "xarray",
]
# Sums in BLAS and ties in OpenMP depend on the thread count. bandsift's own threads do not.
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONSAFEPATH": "1",  # a script in the user's folder must not shadow a library
}
EXPLAINED_FAILURE = 3

# Starting a process polls the others, and an exit status that two threads read at once is lost.
_PROCESSES = threading.Lock()
log = logging.getLogger("bandsift")


def launch(recipe: Recipe, job: Job, log_file: Path, threads: int) -> bool:
    """Run the job and stamp its results. A failure is printed, and returned as False."""
    os.environ.update(ENVIRONMENT)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    process = context.Process(target=_work, args=(recipe, job, log_file, threads))
    with _PROCESSES:
        process.start()
    wait([process.sentinel])
    with _PROCESSES:
        process.join()
    if process.exitcode not in (0, EXPLAINED_FAILURE):
        print(
            f"{_title(recipe, job)}: the job died with status {process.exitcode}"
            f"{', perhaps out of memory' if process.exitcode == -9 else ''}. See {log_file}.",
            file=sys.stderr,
        )
    return process.exitcode == 0


def _title(recipe: Recipe, job: Job) -> str:
    return f"[{recipe.stage} {'/'.join(job.wildcards.values())}]"


def _work(recipe: Recipe, job: Job, log_file: Path, threads: int) -> None:
    import numba

    _start_log(log_file, _title(recipe, job))
    numba.set_num_threads(min(threads, numba.get_num_threads()))
    outputs = list(job.outputs.values())
    log.debug("Started on %d threads with %s", threads, recipe.description)
    started = time.perf_counter()
    try:
        stamp_of(outputs).unlink(missing_ok=True)
        inputs = digests(path for paths in job.inputs.values() for path in paths)
        import_module(recipe.stage_module).run(job)
        write_stamp(outputs, recipe.fingerprint, inputs)
    except (InputError, OSError) as error:
        log.error("Error: %s", error)
        log.debug("Raised here:", exc_info=True)
    except Exception:
        log.exception("Unexpected error:")
    else:
        # macOS counts the peak in bytes, and Linux in kilobytes.
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
        log.debug("Finished in %.2f s, using %.0f MB", time.perf_counter() - started, megabytes)
        return
    sys.exit(EXPLAINED_FAILURE)


def _start_log(log_file: Path, title: str) -> None:
    """Send all output to the log file, and progress and errors to the terminal as well."""
    terminal = logging.StreamHandler(os.fdopen(os.dup(2), "w", errors="backslashreplace"))
    terminal.setLevel(logging.INFO)
    terminal.setFormatter(logging.Formatter("%(title)s %(message)s", defaults={"title": title}))
    with log_file.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    recorder = logging.StreamHandler()
    recorder.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.handlers = [terminal, recorder]
    log.setLevel(logging.DEBUG)
    log.propagate = False
