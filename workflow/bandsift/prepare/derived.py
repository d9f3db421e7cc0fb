"""Cubes whose values are computed from another cube's, for whichever part is read."""

from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing


class DerivedValues(BackendArray):
    """A lazy array (y, x, band) of the shape of `source`."""

    def __init__(self, source: xr.Variable) -> None:
        self.source = source
        self.shape, self.dtype = source.shape, np.result_type(source.dtype, np.float32)

    def compute(self, values: np.ndarray, rows: Any, columns: Any, bands: Any) -> np.ndarray:
        """The result for the source's `values` at these slices or lists. It must not alter them."""
        raise NotImplementedError

    def in_place_of(self, cube: xr.DataArray) -> xr.DataArray:
        derived = cube.copy(deep=False, data=indexing.LazilyIndexedArray(self))
        # How the values were packed no longer applies, but how the file is read and placed does.
        derived.encoding = {k: v for k, v in cube.encoding.items() if k != "gain_and_offset"}
        return derived

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        single = tuple(axis for axis, part in enumerate(key) if isinstance(part, int | np.integer))
        parts = tuple([part] if axis in single else part for axis, part in enumerate(key))
        return self.compute(self.source[parts].values, *parts).squeeze(single)


class _Masked(DerivedValues):
    def __init__(self, source: xr.Variable, kept: np.ndarray) -> None:
        super().__init__(source)
        self.kept = kept

    def compute(self, values: np.ndarray, rows: Any, columns: Any, bands: Any) -> np.ndarray:
        values = values.astype(self.dtype)
        values[~self.kept[rows][:, columns]] = np.nan
        return values


class _Bridged(DerivedValues):
    def compute(self, values: np.ndarray, rows: Any, columns: Any, bands: Any) -> np.ndarray:
        if values.shape[1] < self.shape[1]:
            every = slice(None)
            return self.compute(self.source[rows, :, bands].values, rows, every, bands)[:, columns]
        if not (gaps := np.isnan(values)).any():
            return values.astype(self.dtype, copy=False)
        line, column, band = np.nonzero(gaps)
        left, right = (
            values[line, (column + step).clip(0, self.shape[1] - 1), band] for step in (-1, 1)
        )
        values = values.astype(self.dtype)
        # Each of these ignores a NaN, so the result is the mean of the neighbours that have data.
        values[line, column, band] = (np.fmin(left, right) + np.fmax(left, right)) / 2
        return values


def bridge_dead_elements(cube: xr.DataArray) -> xr.DataArray:
    """The cube (y, x, band), with each missing value taken from the columns on either side.

    One dead sensor element would otherwise leave a whole column of a line scan without spectra.
    """
    return _Bridged(cube.variable).in_place_of(cube)


def apply_mask(cube: xr.DataArray, kept: np.ndarray) -> xr.DataArray:
    """The cube (y, x, band) with no data outside `kept`, which becomes its coordinate `in_mask`."""
    masked = _Masked(cube.variable, kept).in_place_of(cube)
    note = f"The mask keeps {kept.sum():,} of {kept.size:,} pixels. The others are no data."
    masked.attrs = cube.attrs | {"notes": [*cube.attrs.get("notes", []), note]}
    masked.coords["in_mask"] = (("y", "x"), kept)
    return masked
