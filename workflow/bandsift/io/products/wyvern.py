"""Wyvern's Dragonette: a GeoTIFF, and a STAC item that holds its scale and the sun's strength."""

import json
import math
from datetime import datetime
from typing import Any

import numpy as np

from bandsift.io.cubes.raster import Raster
from bandsift.io.faults import reading
from bandsift.io.formats.companions import find_beside
from bandsift.io.products.names import metadata_names
from bandsift.io.text import read_text

L2A_SCALE = 0.0001


def apply_metadata(raster: Raster) -> None:
    bands: list[dict[str, Any]] = []
    properties: dict[str, Any] = {}
    for file in find_beside(raster.path, *metadata_names(raster.path)):
        with reading(file, "a STAC item"):
            item = json.loads(read_text(file))
            bands, properties = _bands_of(item, raster.shape[2]), item.get("properties", {})
    with reading(raster.path, "a Wyvern product"):
        _apply(raster, bands or [{}], properties)


def _bands_of(item: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """All that is said of each band of the image. STAC 1.0 has two lists, and 1.1 has prefixes."""
    for asset in item.get("assets", {}).values():
        lists = [v for key, v in asset.items() if key.endswith("bands") and len(v) == count]
        bands = [
            {key.rpartition(":")[2]: value for part in parts for key, value in part.items()}
            for parts in zip(*lists, strict=True)
        ]
        is_mask = "mask" in str(asset.get("href")).rpartition("/")[2]
        if bands and "center_wavelength" in bands[0] and not is_mask:
            return bands
    return []


def _apply(raster: Raster, bands: list[dict[str, Any]], properties: dict[str, Any]) -> None:
    def column(key: str, default: float = np.nan) -> np.ndarray:
        return np.array([band.get(key, default) for band in bands], float)

    if np.isfinite(centres := column("center_wavelength")).all():
        raster.wavelengths, raster.wavelength_unit = centres, "um"
    if np.isfinite(widths := column("full_width_half_max")).all():
        raster.fwhm, raster.fwhm_unit = widths, "um" if widths.max() < 1 else "nm"
    raster.no_data = raster.no_data or np.unique(column("nodata")).tolist()
    level = str(properties.get("processing:level", raster.path.name)).upper()
    sunlight = column("solar_illumination")
    # The GeoTIFF does not carry its own scale.
    if raster.dtype.kind != "f" and _is_unscaled(raster):
        raster.gain = column("scale", L2A_SCALE if "L2A" in level else 1)
        raster.offset = column("offset", 0)
    if "L2A" in level:
        raster.notes.append("This is Wyvern surface reflectance.")
    elif (sunlight > 0).all() and properties.keys() >= {"view:sun_elevation", "datetime"}:
        raster.gain = raster.gain * _per_radiance(properties) / sunlight
        raster.offset = raster.offset * _per_radiance(properties) / sunlight
        raster.notes.append("Wyvern's radiance is turned into top-of-atmosphere reflectance.")
    else:
        raster.notes.append(
            f"This is taken to be Wyvern radiance. Reflectance needs {raster.path.stem}.json "
            "beside it, with the sun's strength and height."
        )


def _is_unscaled(raster: Raster) -> bool:
    return bool(np.all(raster.gain == 1))


def _per_radiance(properties: dict[str, Any]) -> float:
    """π d² / sin(sun's elevation), where d is the sun's distance in astronomical units."""
    day = datetime.fromisoformat(properties["datetime"]).timetuple().tm_yday
    distance = 1 - 0.01672 * math.cos(math.radians(0.9856 * (day - 4)))
    return math.pi * distance**2 / math.sin(math.radians(properties["view:sun_elevation"]))
