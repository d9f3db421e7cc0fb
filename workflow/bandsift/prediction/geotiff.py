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

from bandsift.errors import InputError
from bandsift.files import atomic_path, write_text
from bandsift.prediction.outputs import legend_beside, overviews_beside

# The name, type and use of each column of a legend, as GDAL numbers them.
LEGEND_COLUMNS = ("Value", 0, 5), ("Class", 2, 2), ("Red", 0, 6), ("Green", 0, 7), ("Blue", 0, 8)


class Codes(NamedTuple):
    """The smallest type that holds the class codes, and the two values that it has to spare."""

    dtype: str
    no_data: int
    unsure: int

    @classmethod
    def beside(cls, classes: Iterable[int]) -> "Codes":
        taken = set(classes)
        for dtype in ("uint8", "uint16", "int32"):
            limits = np.iinfo(dtype)
            # Both layers share the no-data value, so it must not be a confidence.
            spare = (value for value in range(limits.max, 100, -1) if value not in taken)
            no_data, unsure = next(spare, None), next(spare, None)
            if limits.min <= min(taken) and max(taken) <= limits.max and no_data and unsure:
                return cls(dtype, no_data, unsure)
        raise InputError(f"Class codes from {min(taken)} to {max(taken)} do not fit in 32 bits.")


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
    rgb = {code: tuple(bytes.fromhex(colour[1:])) for code, colour in colours.items()}
    with (
        atomic_path(path) as scratch,
        warnings.catch_warnings(),
        rasterio.Env(GDAL_PAM_ENABLED="NO"),
    ):
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        with rasterio.open(scratch.absolute(), "w", **profile) as image:
            if codes.dtype != "int32":
                image.write_colormap(1, rgb)
            image.descriptions = ("class", "confidence (%)")
            image.update_tags(**tags)
            image.update_tags(1, **{f"CLASS_{code}": name for code, name in names.items()})
            for top, layers in strips:
                image.write(layers, window=((top, top + layers.shape[1]), (0, image.width)))
        _read_back(scratch)
        # Should the next step fail, better no legend than that of an earlier map.
        legend_beside(path).unlink(missing_ok=True)
        overviews_beside(path).unlink(missing_ok=True)
    write_text(legend_beside(path), _legend(names, rgb))


def _read_back(path: Path) -> None:
    """GDAL writes its last blocks on closing, where a full disk raises nothing."""
    with rasterio.open(path.absolute()) as image:
        for _, window in image.block_windows(1):
            image.read(window=window)


def _legend(names: Mapping[int, str], rgb: Mapping[int, tuple]) -> str:
    """GDAL's companion file: a table of the classes, and for older programs a list of names."""
    add = ElementTree.SubElement
    root = ElementTree.Element("PAMDataset")
    band = add(root, "PAMRasterBand", band="1")
    # The list has an entry for every code, and GDAL takes seconds to open a long one.
    if min(names) >= 0 and max(names) <= 255:
        categories = add(band, "CategoryNames")
        for code in range(max(names) + 1):
            add(categories, "Category").text = names.get(code, "")
    table = add(band, "GDALRasterAttributeTable", tableType="thematic")
    for index, column in enumerate(LEGEND_COLUMNS):
        definition = add(table, "FieldDefn", index=str(index))
        for tag, value in zip(("Name", "Type", "Usage"), column, strict=True):
            add(definition, tag).text = str(value)
    for index, code in enumerate(sorted(names)):
        row = add(table, "Row", index=str(index))
        for cell in (code, names[code], *rgb[code]):
            add(row, "F").text = str(cell)
    return ElementTree.tostring(root, encoding="unicode")
