"""From files and their settings to reflectance and objects, alike in training and prediction."""

from pathlib import Path
from typing import Any

import xarray as xr

from bandsift.io.cubes.cube import open_cube
from bandsift.io.scene import cube_options, open_scene
from bandsift.io.trays.panel import read_panel
from bandsift.prepare.calibration import calibrate


def open_reflectance(path: Path, settings: dict[str, Any]) -> xr.DataArray:
    """The cube, calibrated if the settings name references."""
    cube, options = open_scene(path, settings), cube_options(settings)
    if "white" not in settings:
        return cube
    white, dark = (open_cube(settings[key], **options) for key in ("white", "dark"))
    panel = settings.get("panel", 1.0)
    if isinstance(panel, Path):
        panel = read_panel(panel)
    elif isinstance(panel, dict):
        panel = xr.DataArray.from_dict(panel)
    return calibrate(cube, white, dark, saturation=settings.get("saturation"), panel=panel)


def read_tray(scan: Path, settings: dict[str, Any]) -> xr.Dataset:
    from bandsift.io.trays.mask import read_mask
    from bandsift.prepare.objects.extract import extract_objects

    reflectance = open_reflectance(scan, settings)
    mask = read_mask(settings["mask"], reflectance) if "mask" in settings else None
    return extract_objects(reflectance, mask=mask, **settings.get("objects", {}))
