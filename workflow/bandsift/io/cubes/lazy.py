"""A raster's physical values as an array that xarray reads only when, and where, it must."""

from typing import Any

import numpy as np
from xarray.backends import BackendArray
from xarray.core import indexing

from bandsift.blocks import SLAB_BYTES
from bandsift.io.cubes.fill import find_no_data
from bandsift.io.cubes.raster import Raster, as_slice


class PhysicalValues(BackendArray):
    """(y, x, band), scaled, with NaN for no data. `order` lists the file's bands, from 0."""

    def __init__(self, raster: Raster, order: np.ndarray) -> None:
        self.raster, self.order = raster, order
        self.shape = (*raster.shape[:2], len(order))
        self.dtype = np.result_type(raster.dtype, np.float32)
        row_bytes = self.shape[1] * self.shape[2] * self.dtype.itemsize
        self.slab_rows = max(1, min(raster.chunk_rows, SLAB_BYTES // row_bytes))

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        """Each part of `key` is an integer, a rising slice or an array that never falls."""
        wanted = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        rows, columns, bands = map(np.atleast_1d, wanted)
        shape = (len(rows), len(columns), len(bands))
        if 0 in shape:
            values = np.empty(shape, self.dtype)
        else:
            # Rows between the wanted ones are read only where they share a chunk with them.
            gaps = np.diff(rows) > 1
            breaks = np.diff(rows // self.slab_rows) > 0 if self.slab_rows > 1 else gaps
            runs = np.split(rows, np.flatnonzero(breaks) + 1) if gaps.any() else [rows]
            pieces = [self._read_run(run, columns, self.order[bands]) for run in runs]
            values = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        return values.squeeze(tuple(axis for axis in range(3) if np.ndim(wanted[axis]) == 0))

    def _read_run(self, rows: np.ndarray, columns: np.ndarray, bands: np.ndarray) -> np.ndarray:
        rising, positions = np.unique(bands, return_inverse=True)
        window = (
            slice(int(rows[0]), int(rows[-1]) + 1),
            slice(int(columns[0]), int(columns[-1]) + 1),
        )
        whole = self.raster.read(*window, rising)
        picked = [as_slice(at) for at in (rows - rows[0], columns - columns[0], positions)]
        stored, missing = (
            part[picked[0]][:, picked[1]][..., picked[2]]
            for part in (whole, find_no_data(self.raster, whole, window, rising))
        )
        values = stored.astype(self.dtype, copy=False)
        # Before scaling, which could overflow on a no-data value near the largest float.
        if missing.any():
            np.copyto(values, np.nan, where=missing)
        for apply, given, neutral in (
            (np.multiply, self.raster.gain, 1),
            (np.add, self.raster.offset, 0),
        ):
            factors = np.broadcast_to(given, self.raster.shape[2])[bands].astype(self.dtype)
            if (factors != neutral).any():
                apply(values, factors[0] if np.ptp(factors) == 0 else factors, out=values)
        return values
