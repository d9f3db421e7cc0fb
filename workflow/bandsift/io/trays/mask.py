"""A user's mask of the objects on a tray."""

from pathlib import Path

import numpy as np
import xarray as xr
from scipy import ndimage

from bandsift.io.labels.read import read_labels


def read_mask(path: Path, scan: xr.DataArray) -> np.ndarray:
    """The mask (y, x) for `extract_objects`: 0 on the tray, and the file's numbers on objects."""
    labels = read_labels(path, scan)
    mask = np.zeros((scan.sizes["y"], scan.sizes["x"]), np.int32)
    outlines = labels.polygons if labels.codes_are_made_up else None
    mask[labels.rows, labels.columns] = labels.codes if outlines is None else outlines
    if not labels.codes_are_made_up:
        return mask
    # Colours and outlines have no order. Parted where they meet, they get that of reading.
    return (mask > 0) & (mask == ndimage.maximum_filter(mask, 3))
