"""A class map with its confidence, as a GeoTIFF."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import rasterio
import xarray as xr
from numpy.typing import NDArray
from rasterio.errors import NotGeoreferencedWarning

from bandsift.files import atomic_path, write_text

UNSURE_NAME, UNSURE_COLOUR = "Unsure", "#bbbbbb"


class Codes(NamedTuple):
    """The smallest type that holds the class codes, and the two values that it has to spare."""

    dtype: str
    no_data: int
    unsure: int

    @classmethod
    def beside(cls, classes: Iterable[int]) -> "Codes":
        classes = list(classes)
        for dtype in ("uint8", "uint16", "int32"):
            limits = np.iinfo(dtype)
            if limits.min <= min(classes) and max(classes) < limits.max - 1:
                break
        return cls(dtype, limits.max, limits.max - 1)


def write_map(
    path: Path,
    cube: xr.DataArray,
    strips: Iterable[tuple[int, NDArray]],
    codes: Codes,
    names: Mapping[int, str],
    colours: Mapping[int, str],
    tags: Mapping[str, str],
) -> None:
    """Write `(top row, array (2, rows, x))` strips of class and confidence on the cube's grid."""
    transform = cube.attrs.get("transform")
    profile = {
        "driver": "GTiff",
        "height": cube.sizes["y"],
        "width": cube.sizes["x"],
        "count": 2,
        "dtype": codes.dtype,
        "nodata": codes.no_data,
        "crs": cube.attrs.get("crs"),
        "transform": rasterio.Affine(*transform) if transform else None,
        "tiled": True,
        "compress": "deflate",
        "interleave": "band",
        "bigtiff": "if_safer",
    }
    has_palette = codes.dtype != "int32"
    with (
        atomic_path(path) as scratch,
        warnings.catch_warnings(),
        rasterio.Env(GDAL_PAM_ENABLED="NO"),
    ):
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        with rasterio.open(scratch.absolute(), "w", **profile) as image:
            if has_palette:
                image.write_colormap(
                    1, {c: tuple(bytes.fromhex(h[1:])) for c, h in colours.items()}
                )
            image.descriptions = ("class", "confidence (%)")
            image.update_tags(**tags)
            image.update_tags(1, **{f"CLASS_{code}": name for code, name in names.items()})
            for top, layers in strips:
                image.write(layers, window=((top, top + layers.shape[1]), (0, image.width)))
        _read_back(scratch)
    legend = path.with_name(f"{path.name}.aux.xml")
    legend.unlink(missing_ok=True)
    if has_palette:
        write_text(legend, _category_names(names))


def _read_back(path: Path) -> None:
    """GDAL writes its last blocks on closing, where a full disk raises nothing."""
    with rasterio.open(path.absolute()) as image:
        for _, window in image.block_windows(1):
            image.read(window=window)


def _category_names(names: Mapping[int, str]) -> str:
    """The companion file from which GDAL and QGIS take a legend."""
    root = ElementTree.Element("PAMDataset")
    band = ElementTree.SubElement(root, "PAMRasterBand", band="1")
    categories = ElementTree.SubElement(band, "CategoryNames")
    for code in range(max(names) + 1):
        ElementTree.SubElement(categories, "Category").text = names.get(code, "")
    return ElementTree.tostring(root, encoding="unicode")
