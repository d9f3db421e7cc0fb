"""Thread-level parallelism, all under numba's one thread limit."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """Threads that may be used: `NUMBA_NUM_THREADS` or `numba.set_num_threads`, else all cores."""
    return numba.get_num_threads()


def map_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `work`, which must release the GIL to gain anything, and keep the order."""
    items = list(items)
    workers = min(thread_count(), len(items))
    if workers <= 1:
        return [work(item) for item in items]
    # Workers get a limit of one, so nested calls stay within the caller's limit.
    with ThreadPoolExecutor(workers, initializer=numba.set_num_threads, initargs=(1,)) as pool:
        return list(pool.map(work, items))
