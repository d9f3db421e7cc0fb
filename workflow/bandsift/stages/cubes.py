"""Opening the cube that a dataset's settings describe."""

from pathlib import Path
from typing import Any

import xarray as xr

from bandsift.io.cube import open_cube


def resolve_scene(settings: dict[str, Any]) -> dict[str, Any]:
    """A public scene's settings in the form of a user's own."""
    if "public" not in settings:
        return settings
    from bandsift.io.download import fetch_scene

    scene = settings["public"]
    return {**scene.model_dump(exclude_none=True), **fetch_scene(scene)}


def open_reflectance(path: Path, settings: dict[str, Any]) -> xr.DataArray:
    """The cube, calibrated if the settings name references."""
    options = {key: settings.get(key) for key in ("variable", "wavelengths")}
    cube = open_cube(path, **options)
    if "white" not in settings:
        return cube
    from bandsift.io.panel import read_panel
    from bandsift.prepare.calibration import calibrate

    panel = settings.get("panel", 1.0)
    return calibrate(
        cube,
        open_cube(settings["white"], **options),
        open_cube(settings["dark"], **options),
        saturation=settings.get("saturation"),
        panel=read_panel(panel) if isinstance(panel, Path) else panel,
    )
