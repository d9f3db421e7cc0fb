"""Text files, in the encodings that instruments and spreadsheets write."""

import math
from pathlib import Path

from charset_normalizer import from_bytes

from bandsift.errors import InputError


def read_text(path: str | Path) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, without its byte-order mark."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    # Columns of numbers resemble no language, so the scoring of prose is turned off (a sample
    # of one character, any amount of mess) and the first encoding that decodes the file wins.
    match = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    return str(match)
