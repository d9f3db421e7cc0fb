"""netCDF, classic and version 4, with groups."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from bandsift.io.raster import check_complete, reading
from bandsift.io.variables import Variable, Variables

# The netCDF library is not thread-safe.
LOCK = threading.Lock()


@dataclass(frozen=True)
class NetcdfArray:
    """Stored values, neither masked nor scaled. The file is open only while it is read."""

    path: Path
    name: str
    dtype: np.dtype

    def __getitem__(self, key: Any) -> np.ndarray:
        with LOCK, reading(self.path, "netCDF"), netCDF4.Dataset(self.path) as file:
            variable = file[self.name]
            variable.set_auto_maskandscale(False)
            return np.asarray(variable[key]).astype(self.dtype, copy=False)


def list_variables(path: Path) -> Variables:
    with LOCK, reading(path, "netCDF"), netCDF4.Dataset(path) as file:
        if file.data_model.startswith("NETCDF3"):
            sizes = (math.prod(v.shape) * v.dtype.itemsize for v in file.variables.values())
            check_complete(path, sum(sizes))
        return dict(_walk(path.absolute(), file))


def _walk(path: Path, group: netCDF4.Dataset) -> Iterator[tuple[str, Variable]]:
    for short_name, stored in group.variables.items():
        name = f"{group.path}/{short_name}".lstrip("/")
        attrs = {key: stored.getncattr(key) for key in stored.ncattrs()}
        dtype = np.dtype(object if stored.dtype is str else stored.dtype)
        if dtype.kind == "i" and str(attrs.get("_Unsigned")).lower() == "true":
            signed, dtype = dtype, np.dtype(f"u{dtype.itemsize}")
            for key in attrs.keys() & {"_FillValue", "missing_value", "valid_range", "valid_max"}:
                attrs[key] = np.asarray(attrs[key]).astype(signed).astype(dtype)
        if dtype.kind == "f":
            # Cells that were never written hold this.
            attrs.setdefault("_FillValue", netCDF4.default_fillvals["f8"])
        chunks = stored.chunking()
        yield (
            name,
            Variable(
                stored.shape,
                dtype.kind in "iuf",
                partial(NetcdfArray, path, name, dtype),
                stored.dimensions,
                attrs,
                tuple(chunks) if isinstance(chunks, list) else None,
            ),
        )
    for child in group.groups.values():
        yield from _walk(path, child)
