"""Whether two cubes come from the same camera settings."""

import numpy as np
import xarray as xr


def band_mismatch(
    cube: xr.DataArray, name: str, other: xr.DataArray, other_name: str
) -> str | None:
    """How the bands of `cube` differ from those of `other`, or None if they agree."""
    if (count := cube.sizes["band"]) != other.sizes["band"]:
        return f"{name} has {count} bands and {other_name} has {other.sizes['band']}"
    if "wavelength" not in cube.coords or "wavelength" not in other.coords:
        return None
    own, others = cube.wavelength.values, other.wavelength.values
    # Headers round wavelengths differently; a quarter of a band is a real shift.
    spacing = np.median(np.diff(np.sort(others))) if count > 1 else 0
    worst = np.abs(own - others).argmax()
    if abs(own[worst] - others[worst]) > np.clip(spacing / 4, 0.051, 0.51):
        return (
            f"{name} has the wavelength {own[worst]:g} nm where {other_name} has "
            f"{others[worst]:g} nm"
        )
    return None


def reference_mismatch(reference: xr.DataArray, role: str, scan: xr.DataArray) -> str | None:
    """Why a white or dark reference cannot calibrate `scan`, with the remedy; or None."""
    name = f"the {role} reference {reference.attrs.get('source', '')}".strip()
    if (width := reference.sizes["x"]) != scan.sizes["x"]:
        cause: str | None = f"{name} is {width} samples wide and the scan is {scan.sizes['x']}"
    else:
        cause = band_mismatch(reference, name, scan, "the scan")
    return cause and f"{cause}. Use references with the scan's own camera, binning and crop."
