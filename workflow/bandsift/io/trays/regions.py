"""The regions that a user painted on a scan."""

from pathlib import Path
from typing import Literal

import numpy as np
import xarray as xr

from bandsift.io.labels.read import read_labels
from bandsift.io.labels.types import NothingLabelledError


def read_regions(path: Path | Literal[False], scan: xr.DataArray) -> tuple[np.ndarray, list[str]]:
    """A picture (y, x) that counts through the classes' names from 1, and those names.

    A tray of flawless fruit has nothing painted on it, so an empty file is no fault.
    """
    painting = np.zeros((scan.sizes["y"], scan.sizes["x"]), np.int16)
    if not path:
        return painting, []
    try:
        labels = read_labels(path, scan)
    except NothingLabelledError:
        return painting, []
    codes = sorted(labels.names)
    painting[labels.rows, labels.columns] = np.searchsorted(codes, labels.codes) + 1
    return painting, [labels.names[code] for code in codes]
