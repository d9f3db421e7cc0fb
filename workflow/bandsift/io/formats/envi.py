"""ENVI images: a raw array in one file, described by a header in another."""

import gzip
import re
from pathlib import Path

import numpy as np

from bandsift.errors import InputError
from bandsift.io.cubes.axes import INTERLEAVES, Window, describe_shape, grid_shape
from bandsift.io.cubes.raster import Raster
from bandsift.io.faults import check_complete, check_fits_memory, reading
from bandsift.io.formats.companions import envi_pair, find_beside
from bandsift.io.formats.envi_header import DATA_TYPES, Header, read_header
from bandsift.io.formats.flat import FlatArray
from bandsift.io.formats.map_info import apply_map_info
from bandsift.io.text import read_text


def open_envi(path: Path, band_count: int | None = None) -> Raster:
    """`path` is the header or the data file."""
    header_path, data_path = envi_pair(path)
    header = read_header(header_path)
    notes: list[str] = []
    kind = re.search(r"spectral library|classification", (header.text("file type") or "").lower())
    sizes = {
        axis: header.integer(name, least=1)
        for axis, name in zip("yxb", ("lines", "samples", "bands"), strict=True)
    }
    layout = _layout(header, sizes["b"])
    if kind and kind[0] == "spectral library":
        layout, sizes = "xyb", {"y": sizes["y"], "x": sizes["b"], "b": sizes["x"]}
        notes.append("This is a spectral library, not an image: each row is one spectrum.")
    dtype = _data_type(header, notes)
    shape = tuple(sizes[axis] for axis in layout)
    array = _stored_array(header, data_path, dtype, shape, notes)
    raster = Raster(header_path, grid_shape(shape, layout), dtype, Window(array, layout))
    raster.kind, raster.notes = kind[0] if kind else None, notes
    apply_header(raster, header)
    return raster


def apply_header(raster: Raster, header: Header) -> None:
    """Take from the header all that it says about the values, the bands and the map."""
    _apply_scaling(raster, header)
    if (ignored := header.number("data ignore value")) is not None:
        raster.no_data = [ignored]
    apply_bands(raster, header)
    raster.class_names = dict(enumerate(header.items("class names")))
    if map_info := header.text("map info"):
        crs = header.text("coordinate system string")
        if crs is None and (found := find_beside(header.path, f"{header.path.stem}.prj")):
            crs = read_text(found[0]).strip()
        apply_map_info(raster, map_info, header.text("projection info"), crs)
    elif header.text("geo points") or header.text("rpc info"):
        raster.notes.append("Tie points and RPCs are not used: the image has no map position.")


def apply_bands(raster: Raster, header: Header) -> None:
    bands = raster.shape[2]
    raster.wavelength_unit = header.wavelength_unit() or raster.wavelength_unit
    if (wavelengths := header.wavelengths(bands)) is not None:
        raster.wavelengths = wavelengths
    if (widths := header.widths(bands)) is not None:
        raster.fwhm, raster.fwhm_unit = widths, None
    raster.band_names = header.items("band names") or raster.band_names
    if (good := header.exactly("bbl", bands)) is not None:
        raster.good = good != 0


def _layout(header: Header, bands: int) -> str:
    interleave = header.text("interleave")
    if interleave is None and bands == 1:
        return "ybx"
    if interleave is None:
        raise header.error("the header has no 'interleave' (bsq, bil or bip)")
    if interleave.lower() not in INTERLEAVES:
        raise header.error(f"the interleave '{interleave}' is not bsq, bil or bip")
    return INTERLEAVES[interleave.lower()]


def _data_type(header: Header, notes: list[str]) -> np.dtype:
    code = header.integer("data type")
    if code not in DATA_TYPES:
        cause = "holds complex numbers, not spectra" if code in (6, 9) else "is not one of ENVI's"
        raise header.error(f"data type {code} {cause}")
    if header.text("byte order") is None and code != 1:
        notes.append("The header gives no byte order; little-endian is assumed.")
    if (order := header.integer("byte order", 0)) > 1:
        raise header.error(f"the byte order is {order}, not 0 or 1")
    return np.dtype("<>"[order] + DATA_TYPES[code])


def _stored_array(
    header: Header, path: Path, dtype: np.dtype, shape: tuple[int, ...], notes: list[str]
) -> FlatArray | np.ndarray:
    """The data, once the file's size is found to agree with the header."""
    start = header.integer("header offset", 0)
    major, minor = (_frame_padding(header, frame) for frame in ("major", "minor"))
    line_step = shape[2] * dtype.itemsize + sum(minor)
    plane_step = shape[1] * line_step + sum(major)
    expected = start + shape[0] * plane_step
    first = start + major[0] + minor[0]
    if header.integer("file compression", 0):
        check_fits_memory(path, expected)
        with reading(path, "gzip-compressed ENVI"), gzip.open(path) as file:
            content = file.read(expected + 1)
        if len(content) != expected:
            raise header.error(f"{path.name} does not unpack to the {expected} bytes expected")
        return np.ndarray(shape, dtype, content, first, (plane_step, line_step, dtype.itemsize))
    check_complete(path, expected)
    extra = path.stat().st_size - expected
    # A count that is out by one, or a wrong type, leaves at least a whole slice over.
    if extra >= (expected - start) // max(shape):
        raise InputError(
            f"{path} is longer than its header implies ({expected} bytes expected for "
            f"{describe_shape(shape)} {dtype.name} values, {expected + extra} found). Correct "
            f"the sizes, data type or header offset in {header.path.name}."
        )
    if extra:
        notes.append(f"The last {extra} bytes of {path.name} lie past the image and are not read.")
    return FlatArray(path.absolute(), dtype, shape, first, (plane_step, line_step))


def _frame_padding(header: Header, frame: str) -> list[int]:
    """Bytes before and after each frame."""
    name = f"{frame} frame offsets"
    padding = header.exactly(name, 2)
    if padding is None:
        return [0, 0]
    if not all(size >= 0 and size.is_integer() for size in padding):
        raise header.error(f"'{name}' is not two counts of bytes")
    return [int(size) for size in padding]


def _apply_scaling(raster: Raster, header: Header) -> None:
    for prefix in ("data", "data reflectance"):
        gain, offset = (
            header.exactly(f"{prefix} {part} values", raster.shape[2])
            for part in ("gain", "offset")
        )
        if gain is not None or offset is not None:
            raster.gain = 1.0 if gain is None else gain
            raster.offset = 0.0 if offset is None else offset
            break
    # Zero is written for 'not set'.
    if factor := header.number("reflectance scale factor"):
        if factor != 1 and np.allclose(raster.gain * factor, 1):
            raster.notes.append("The gains and the reflectance scale factor agree; one is applied.")
        else:
            raster.gain, raster.offset = raster.gain / factor, raster.offset / factor
