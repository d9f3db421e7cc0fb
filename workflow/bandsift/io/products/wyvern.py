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
    for file in find_beside(raster.path, *metadata_names(raster.path)):
        with reading(file, "a STAC item"):
            item = json.loads(read_text(file))
            for asset in item.get("assets", {}).values():
                is_mask = "mask" in str(asset.get("href")).rpartition("/")[2]
                if len(asset.get("eo:bands", ())) == raster.shape[2] and not is_mask:
                    _apply_asset(raster, asset, item.get("properties", {}))
                    return
    # The GeoTIFF names its bands, but does not carry its scale.
    if "_l2a" in raster.path.name.lower() and raster.dtype == np.uint16 and _is_unscaled(raster):
        raster.gain = L2A_SCALE
        raster.notes.append("By its name this is Wyvern surface reflectance, in steps of 0.0001.")
    else:
        raster.notes.append(f"Put {raster.path.stem}.json beside a Wyvern image, for reflectance.")


def _apply_asset(raster: Raster, asset: dict[str, Any], properties: dict[str, Any]) -> None:
    def column(extension: str, key: str, default: float = np.nan) -> np.ndarray:
        bands = asset.get(extension) or [{}] * raster.shape[2]
        return np.array([band.get(key, default) for band in bands], float)

    if np.isfinite(centres := column("eo:bands", "center_wavelength")).all():
        raster.wavelengths, raster.wavelength_unit = centres, "um"
    if np.isfinite(widths := column("eo:bands", "full_width_half_max")).all():
        raster.fwhm, raster.fwhm_unit = widths, "um" if widths.max() < 1 else "nm"
    raster.no_data = raster.no_data or np.unique(column("raster:bands", "nodata")).tolist()
    if raster.dtype.kind != "f" and _is_unscaled(raster):
        raster.gain = column("raster:bands", "scale", 1)
        raster.offset = column("raster:bands", "offset", 0)
    level = str(properties.get("processing:level", raster.path.name)).upper()
    sunlight = column("eo:bands", "solar_illumination")
    if "L2" in level or raster.dtype.kind != "f":
        raster.notes.append("This is Wyvern surface reflectance.")
    elif (sunlight > 0).all() and properties.keys() >= {"view:sun_elevation", "datetime"}:
        raster.gain = _per_radiance(properties) / sunlight
        raster.notes.append("Wyvern's radiance is turned into top-of-atmosphere reflectance.")
    else:
        raster.notes.append("This is Wyvern radiance: its metadata do not describe the sun.")


def _is_unscaled(raster: Raster) -> bool:
    return bool(np.all(raster.gain == 1))


def _per_radiance(properties: dict[str, Any]) -> float:
    """π d² / sin(sun's elevation), where d is the sun's distance in astronomical units."""
    day = datetime.fromisoformat(properties["datetime"]).timetuple().tm_yday
    distance = 1 - 0.01672 * math.cos(math.radians(0.9856 * (day - 4)))
    return math.pi * distance**2 / math.sin(math.radians(properties["view:sun_elevation"]))
