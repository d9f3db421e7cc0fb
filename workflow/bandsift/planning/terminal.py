"""A calmer terminal. Snakemake's log file and logger plugins still get every message."""

import logging
import os
import time

from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from bandsift.files import NO_ROOM

SECONDS_BETWEEN_COUNTS = 2.0
ROUTINE_EVENTS = (LogEvent.JOB_STARTED, LogEvent.JOB_FINISHED, LogEvent.RESOURCES_INFO)
ROUTINE_LINES = ("Select jobs to", "Updating checkpoint", "DAG of jobs will be", "Using shell")


def calm_terminal(*, on_cluster: bool) -> None:
    for handler in logger.handlers:
        if handler.name == "DefaultStreamHandler":
            handler.filters = [_Calm(handler.filters, on_cluster)]


class _Calm:
    def __init__(self, usual: list, on_cluster: bool) -> None:
        self._usual, self._on_cluster = usual, on_cluster
        self._counted_at = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        event, text, fields = getattr(record, "event", None), str(record.msg), vars(record)
        if event in ROUTINE_EVENTS or text.startswith(ROUTINE_LINES):
            return False
        if event == LogEvent.PROGRESS and fields["done"] < fields["total"]:
            if time.monotonic() - self._counted_at < SECONDS_BETWEEN_COUNTS:
                return False
            self._counted_at = time.monotonic()
        # A cluster job cannot reach the terminal, and a refused submission has no job at all.
        if self._on_cluster and event in (LogEvent.JOB_ERROR, LogEvent.GROUP_ERROR):
            return not fields.get("indent")
        if event == LogEvent.ERROR:
            for cause in map(os.strerror, NO_ROOM):
                if cause in text:
                    record.msg = f"Error: {cause}. Make room, and run the same command again."
        return all(usual.filter(record) for usual in self._usual)
