"""Images that GDAL reads: GeoTIFF, PNG, BMP, JPEG 2000 and ERDAS."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import DatasetReader

from bandsift.errors import InputError
from bandsift.io.arrays import plain_name
from bandsift.io.cubes.raster import Raster
from bandsift.io.faults import reading
from bandsift.io.formats.companions import find_beside

# Formats such as VRT can point at other files and at servers.
DRIVERS = ["GTiff", "PNG", "BMP", "JP2OpenJPEG", "HFA", "LAN"]
# GDAL would otherwise keep a twentieth of the machine's memory in blocks already read.
# Its fast PNG decoder returns zeros for a file that is cut short.
SETTINGS = {"GDAL_CACHEMAX": 64 * 2**20, "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO"}
# GDAL's own CENTRAL_WAVELENGTH_UM and FWHM_UM are rounded to 1 nm, so they come last.
WAVELENGTH_TAG = (
    r"(?!centralwavelengthum)(netcdfdim|eo)?(band)?(central|center|centre)?"
    r"(wave(length|number)s?|c?wl|wvl)(?P<unit>nm|um)?"
)
WIDTH_TAG = r"(eo)?(fwhm|fullwidthhalfmax|bandwidth)(?P<unit>nm)?"


@contextmanager
def open_dataset(path: Path, prefix: str = "") -> Iterator[DatasetReader]:
    with reading(path, "an image"), rasterio.Env(**SETTINGS):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            dataset = DatasetReader(f"{prefix}{path}", driver=DRIVERS)
        with dataset:
            yield dataset


def open_image(path: Path, band_count: int | None = None) -> Raster:
    with open_dataset(path.absolute()) as image:
        if "complex" in image.dtypes[0]:
            raise InputError(f"{path} holds complex numbers, not spectra. Save real numbers.")
        # GDAL's tools add an alpha band to mark where a warped image has no data.
        has_alpha = image.count > 1 and image.colorinterp[-1] == ColorInterp.alpha
        if has_alpha and image.count == 4 and image.driver == "GTiff":
            # Any four 8-bit bands are written as RGBA by default, so look at the values.
            has_alpha = np.isin(image.read(4, out_shape=(256, 256)), (0, 255)).all().item()
        bands = image.count - has_alpha
        flags = image.mask_flag_enums[0]
        has_mask = MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags
        dtype = np.dtype(image.dtypes[0])
        mask = "alpha" if has_alpha else "mask" if has_mask else None
        raster = Raster(
            path,
            (image.height, image.width, bands),
            dtype,
            partial(_read_window, path.absolute(), mask),
            chunk_rows=image.height if image.driver == "PNG" else image.block_shapes[0][0],
            gain=np.array(image.scales[:bands]),
            offset=np.array(image.offsets[:bands]),
            no_data=[] if image.nodata is None else [image.nodata],
            band_names=[name or "" for name in image.descriptions[:bands]],
            crs=image.crs.to_wkt() if image.crs else None,
            transform=None if image.transform.is_identity else tuple(image.transform)[:6],
            class_names=_category_names(path),
        )
        if mask:
            raster.notes.append(f"Pixels that the image's {mask} band hides are no data.")
        _apply_band_tags(raster, image)
    return raster


def _read_window(
    path: Path, mask: str | None, rows: slice, columns: slice, bands: np.ndarray
) -> np.ndarray:
    window = ((rows.start, rows.stop), (columns.start, columns.stop))
    with open_dataset(path) as image:
        values = image.read((bands + 1).tolist(), window=window)
        if mask:
            if mask == "alpha":
                shown = image.read(image.count, window=window)
            else:
                shown = image.read_masks(1, window=window)
            values = values.astype(np.result_type(values.dtype, np.float32), copy=False)
            values[:, shown == 0] = np.nan
    return values.transpose(1, 2, 0)


def _apply_band_tags(raster: Raster, image: DatasetReader) -> None:
    count = raster.shape[2]
    whole, *per_band = (_tags(image, band) for band in range(count + 1))

    def numbers(pattern: str) -> tuple[np.ndarray | None, str]:
        """A tag on every band, or one list on the whole image, and text that may name the unit."""
        for key in whole | per_band[0]:
            if not (name := re.fullmatch(pattern, key)):
                continue
            words = [tags[key] for tags in per_band if key in tags]
            words = words or whole[key].strip("{}[]() ").replace(",", " ").split()
            found = [re.match(r"\s*(\d+[.,]?\d*(?:[eE][-+]?\d+)?)(.*)", word) for word in words]
            if len(found) == count and all(found):
                values = [match[1].replace(",", ".") for match in found if match]
                unit = name.groupdict().get("unit") or (found[0] and found[0][2].strip())
                return np.array(values, float), unit or ("cm-1" if "number" in key else "")
        return None, ""

    stated = whole | per_band[0]
    raster.wavelengths, unit = numbers(WAVELENGTH_TAG)
    if raster.wavelengths is None:
        raster.wavelengths, unit = numbers(r"centralwavelength(?P<unit>um)")
    raster.wavelength_unit = unit or stated.get("wavelengthunits", stated.get("wavelengthunit"))
    raster.fwhm, raster.fwhm_unit = numbers(WIDTH_TAG)
    if raster.fwhm is None:
        raster.fwhm, raster.fwhm_unit = numbers(r"fwhm(?P<unit>um)")
    if (good := numbers("bbl|goodwavelengths?")[0]) is not None:
        raster.good = good != 0


def _tags(image: DatasetReader, band: int) -> dict[str, str]:
    """A band's tags, or for 0 the image's, in all domains where programs describe bands."""
    tags = image.tags(band, "IMAGERY") | image.tags(band, "ENVI") | image.tags(band)
    return {plain_name(key): value for key, value in tags.items()}


def _category_names(path: Path) -> dict[int, str]:
    """Class names that GDAL and QGIS keep beside the image. rasterio does not expose them."""
    for sidecar in find_beside(path, f"{path.name}.aux.xml"):
        names = ElementTree.parse(sidecar).iterfind("PAMRasterBand/CategoryNames/Category")
        return {code: name.text for code, name in enumerate(names) if name.text}
    return {}
