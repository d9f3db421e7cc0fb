"""Windows of an uncompressed three-dimensional array in a file."""

import mmap
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bandsift.io.raster import as_slice, check_complete

# Mapped pages count as resident memory, so only about this much is mapped at a time.
MAPPED_BYTES = 32 * 2**20


@dataclass(frozen=True)
class FlatArray:
    """Indexed by three slices or ascending index arrays (at most one), slowest axis first."""

    path: Path
    dtype: np.dtype
    shape: tuple[int, ...]
    offset: int
    # Bytes from one plane, and from one line of a plane, to the next, where they are padded.
    steps: tuple[int, int] | None = None

    def __getitem__(self, key: tuple[slice | np.ndarray, ...]) -> np.ndarray:
        item = self.dtype.itemsize
        _, lines, length = self.shape
        plane_step, line_step = self.steps or (lines * length * item, length * item)
        plane_bytes = (lines - 1) * line_step + length * item
        wanted = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        window = np.empty([len(part) for part in wanted], self.dtype.newbyteorder("="))
        planes = wanted[0]
        check_complete(self.path, self.offset + int(planes[-1]) * plane_step + plane_bytes)
        breaks = np.flatnonzero(np.diff(planes // max(1, MAPPED_BYTES // plane_step))) + 1
        with self.path.open("rb") as file:
            for part, into in zip(np.split(planes, breaks), np.split(window, breaks), strict=True):
                first, count = int(part[0]), int(part[-1] - part[0]) + 1
                start = self.offset + first * plane_step
                lead = start % mmap.ALLOCATIONGRANULARITY
                size = lead + (count - 1) * plane_step + plane_bytes
                mapped = mmap.mmap(
                    file.fileno(), size, access=mmap.ACCESS_READ, offset=start - lead
                )
                strides = (plane_step, line_step, item)
                view = np.ndarray((count, lines, length), self.dtype, mapped, lead, strides)
                into[...] = view[as_slice(part - first), key[1], key[2]]
        return window
