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
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from bandsift.errors import InputError
from bandsift.files import write_text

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
    if size <= REMEMBER_ABOVE_BYTES:
        return _read_digest(path)
    memo = STATE / "digests" / hashlib.sha256(bytes(path.resolve())).hexdigest()
    identity = f"{size} {times}"
    if remembered := _read_sealed(memo).get(identity):
        return remembered
    value = _read_digest(path)
    with suppress(OSError):  # It only saves time.
        _write_sealed(memo, {identity: value})
    return value


def _read_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digests(paths: Iterable[Path]) -> dict[str, str]:
    return {path.as_posix(): digest(path) for path in paths}


def verify_inputs(paths: Iterable[Path]) -> dict[str, str]:
    """Digests of a job's inputs, read afresh: a failing disk changes bytes but no file time."""
    found = {}
    for path in dict.fromkeys(paths):
        name, stamp = path.as_posix(), stamp_of([path])
        found[name] = _read_digest(path)
        if _read_sealed(stamp).get("outputs", found).get(name, found[name]) != found[name]:
            stamp.unlink(missing_ok=True)
            raise InputError(
                f"{path} has changed since it was written. "
                "Run the same command again, and it will be computed afresh."
            )
    return found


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
    _write_sealed(stamp_of(outputs), stamp)


def date_results(
    outputs: Sequence[Path], fingerprint: str, inputs: Iterable[Path], *, all_known: bool = True
) -> None:
    """Date a job's results so that Snakemake reruns it exactly when they are stale.

    A job that waits for a checkpoint knows only some of its `inputs`, and these decide the rest.
    """
    stamp = _read_sealed(stamp_of(outputs))
    wanted, read = {path.as_posix() for path in inputs}, set(stamp.get("inputs", ()))
    is_current = (
        stamp.get("fingerprint") == fingerprint
        and (wanted == read if all_known else wanted <= read)
        and files_match_stamp(outputs)
    )
    time = stamp["made"] if is_current else STALE_TIME * 10**9
    # Snakemake dates a folder by a hidden file in it, and a link by the link itself.
    for path in (path / ".snakemake_timestamp" if path.is_dir() else path for path in outputs):
        try:
            if path.lstat().st_mtime_ns != time:
                os.utime(path, ns=(time, time), follow_symlinks=False)
        except FileNotFoundError:
            continue
        except PermissionError:
            # Only its owner may date a file, but in a shared folder a colleague may remove it.
            if not is_current:
                path.unlink()


def files_match_stamp(outputs: Sequence[Path]) -> bool:
    """Whether a job's results, and the files that it read, are still as it left them."""
    stamp = _read_sealed(stamp_of(outputs))
    with suppress(OSError):
        return (
            bool(stamp)
            and stamp["outputs"] == digests(outputs)
            and stamp["inputs"] == digests(map(Path, stamp["inputs"]))
        )
    return False


def _write_sealed(path: Path, record: dict[str, Any]) -> None:
    text = json.dumps(record)
    write_text(path, f"{text}\n{zlib.crc32(text.encode())}")


def _read_sealed(path: Path) -> dict[str, Any]:
    """The record in a file, which is empty if the file is missing or damaged."""
    with suppress(OSError):
        text, _, seal = path.read_bytes().partition(b"\n")
        if text and seal == b"%d" % zlib.crc32(text):
            return json.loads(text)
    return {}
