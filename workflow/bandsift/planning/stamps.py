"""Stamps: the record, beside each result, of exactly what made it.

Snakemake keeps its own records in `.snakemake/`, accepts any result once they are gone, and cannot
see edits to imported code. So the stamps decide, and tell Snakemake through the one thing that it
always heeds, file times: a stale result is dated before `EPOCH`, an input of every rule, and a
current one gets back the time at which it was made. No result is deleted or altered here, so a dry
run with a mistaken config loses nothing.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from bandsift.files import atomic_path

STATE = Path(".snakemake/bandsift")
# A folder, because Snakemake forgives a newer file whose checksum has not changed.
EPOCH = STATE / "epoch"
EPOCH_TIME = 660_000_000
STALE_TIME = EPOCH_TIME - 86_400
REMEMBER_ABOVE_BYTES = 500_000


def create_epoch() -> None:
    EPOCH.mkdir(parents=True, exist_ok=True)
    if EPOCH.stat().st_mtime != EPOCH_TIME:
        os.utime(EPOCH, (EPOCH_TIME, EPOCH_TIME))


def digest(path: Path) -> str:
    """The SHA-256 of a file or folder. A large file is read again only if its times change."""
    if path.is_dir():
        members = {file.name: digest(file) for file in sorted(path.glob("[!.]*"))}
        return hashlib.sha256(json.dumps(members).encode()).hexdigest()
    status = path.stat()
    return _digest(path, status.st_size, f"{status.st_mtime_ns} {status.st_ctime_ns}")


@cache
def _digest(path: Path, size: int, times: str) -> str:
    memo = STATE / "digests" / hashlib.sha256(bytes(path.resolve())).hexdigest()
    identity = f"{size} {times}"
    with suppress(FileNotFoundError):
        remembered_for, _, remembered = memo.read_text().partition(":")
        if remembered_for == identity and remembered:
            return remembered
    with path.open("rb") as file:
        value = hashlib.file_digest(file, "sha256").hexdigest()
    if size > REMEMBER_ABOVE_BYTES:
        with atomic_path(memo) as scratch:
            scratch.write_text(f"{identity}:{value}")
    return value


def digests(paths: Iterable[Path]) -> dict[str, str]:
    return {path.as_posix(): digest(path) for path in paths}


def stamp_of(outputs: Sequence[Path]) -> Path:
    return outputs[0].with_name(f".{outputs[0].name}.stamp")


def write_stamp(outputs: Sequence[Path], fingerprint: str, inputs: dict[str, str]) -> None:
    """Record a finished job: its recipe's fingerprint, and digests of what it read and wrote."""
    stamp = {
        "fingerprint": fingerprint,
        "inputs": inputs,
        "outputs": digests(outputs),
        "made": max(path.stat().st_mtime_ns for path in outputs),
    }
    with atomic_path(stamp_of(outputs)) as scratch:
        scratch.write_text(json.dumps(stamp))


def date_results(outputs: Sequence[Path], fingerprint: str) -> None:
    """Date a job's results so that Snakemake reruns it exactly when they are stale."""
    made = _time_made_if_current(outputs, fingerprint)
    time = made or STALE_TIME * 10**9
    # Snakemake dates a folder by a hidden file in it.
    for path in (path / ".snakemake_timestamp" if path.is_dir() else path for path in outputs):
        try:
            if path.stat().st_mtime_ns != time:
                os.utime(path, ns=(time, time))
        except FileNotFoundError:
            continue
        except PermissionError:
            # Only its owner may date a file, but in a shared folder a colleague may remove it.
            if not made:
                path.unlink()


def _time_made_if_current(outputs: Sequence[Path], fingerprint: str) -> int | None:
    with suppress(FileNotFoundError, ValueError, KeyError):
        stamp = json.loads(stamp_of(outputs).read_bytes())
        if (
            stamp["fingerprint"] == fingerprint
            and stamp["outputs"] == digests(outputs)
            and stamp["inputs"] == digests(map(Path, stamp["inputs"]))
        ):
            return int(stamp["made"])
    return None
