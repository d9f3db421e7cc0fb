"""Bands as text: in nm, with the file's own numbers."""

import numpy as np
import xarray as xr
from numpy.typing import NDArray

MOST_LISTED = 60


def wavelengths_of(result: xr.Dataset) -> dict[int, float]:
    if "wavelength" not in result.coords:
        return {}
    return dict(zip(result.band.values, result.wavelength.values, strict=True))


def list_bands(result: xr.Dataset, mask: NDArray[np.bool_]) -> str:
    """The bands in a mask; a spatial feature goes by its name."""
    wavelengths = wavelengths_of(result)
    features = result.feature.values if "feature" in result.coords else np.full(len(mask), "")
    return _join(
        [
            feature
            or (f"{wavelengths[band]:.1f}\N{NO-BREAK SPACE}[{band}]" if wavelengths else str(band))
            for band, feature in zip(result.band.values[mask], features[mask], strict=True)
        ]
    )


def list_ranges(samples: xr.Dataset, mask: NDArray[np.bool_]) -> str:
    if mask.all():
        return f"all {len(mask)}"
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    ends = (np.isin(np.arange(len(mask)), [start, stop - 1]) for start, stop in edges)
    return _join([list_bands(samples, pair).replace(", ", " to ") for pair in ends])


def _join(items: list[str]) -> str:
    rest = f" and {len(items) - MOST_LISTED} more" if len(items) > MOST_LISTED else ""
    return ", ".join(items[:MOST_LISTED]) + rest or "none"
