"""Progress of long loops: a bar on a terminal, and log lines for jobs that have none."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")

SECONDS_BETWEEN_LINES = 5.0
log = logging.getLogger(__name__)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items`, showing progress once the loop has proved slow."""
    with tqdm(items, desc=description, total=total, delay=2, leave=False, disable=None) as bar:
        started = reported = time.monotonic()
        for done, item in enumerate(bar, 1):
            yield item
            if (now := time.monotonic()) - reported >= SECONDS_BETWEEN_LINES:
                reported = now
                log.info(
                    tqdm.format_meter(done, bar.total, now - started, ncols=0, prefix=description)
                )
