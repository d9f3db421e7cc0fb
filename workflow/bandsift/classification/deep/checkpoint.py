"""The state of an unfinished training, kept in a file."""

import hashlib
import logging
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bandsift.files import atomic_path

SECONDS_BETWEEN_SAVES = 30.0
log = logging.getLogger(__name__)

State = dict[str, NDArray]


class Checkpoint:
    """An npz file, sealed with a digest of its contents and of the training that it belongs to."""

    def __init__(self, path: str | Path, settings: object, data: State) -> None:
        self.path = Path(path)
        self.owner = _digest(repr(settings), data)
        self.saved_at = time.monotonic()

    def load(self) -> State | None:
        if not self.path.exists():
            return None
        try:
            with self.path.open("rb") as file:
                state = dict(np.load(file, allow_pickle=False))
            if state.pop("seal") == _digest(self.owner, state):
                return state
        except Exception as error:  # Damage surfaces as almost any error of zipfile or numpy.
            log.debug("Reading %s failed: %r", self.path, error)
        log.info("%s is damaged or from another training; starting afresh.", self.path)
        return None

    def save_if_due(self, gather: Callable[[], State]) -> None:
        if time.monotonic() - self.saved_at < SECONDS_BETWEEN_SAVES:
            return
        state = gather()
        with atomic_path(self.path) as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, seal=_digest(self.owner, state), **state)
        self.saved_at = time.monotonic()

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


def _digest(text: str, arrays: State) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
