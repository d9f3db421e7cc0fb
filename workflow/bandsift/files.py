"""Writing files so that a reader never sees half of one."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SCRATCH_NAME = re.compile(r"\..+\.(?P<writer>\d+)\.part(\.[^.]+)?")
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
PROBE_BYTES = 1 << 20


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds, and vanishes if not."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.part{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except (OSError, RuntimeError) as error:
        if cause := _lack_of_room(scratch, error):
            raise OSError(
                f"{path} could not be written: {cause}. Make room, and run the same command again."
            ) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def _lack_of_room(scratch: Path, error: Exception) -> str | None:
    """HDF5 and GDAL do not say why a write failed, so see whether the file can still grow."""
    try:
        with scratch.open("ab") as file:
            file.write(os.urandom(PROBE_BYTES))
    except OSError as refusal:
        error = refusal
    return error.strerror if isinstance(error, OSError) and error.errno in NO_ROOM else None


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding=encoding)
