"""Galactic (Thermo GRAMS) SPC files."""

import struct
from io import BytesIO
from pathlib import Path

import numpy as np

from bandsift.errors import InputError
from bandsift.io.faults import reading
from bandsift.io.instruments.reading import COUNTS, Reading, import_extra, refuse_axis

# By the format's codes. 0 is arbitrary units, and 13 Raman shift.
UNITS = {0: None, 1: "cm-1", 2: "µm", 3: "nm", 13: "cm-1"}
OTHER_AXES = {4: "seconds", 5: "minutes", 6: "Hz", 9: "mass", 10: "ppm", 14: "eV"}
QUANTITIES = {
    2: "absorbance",
    3: "Kubelka-Munk",
    4: COUNTS,
    10: "log reflectance",
    128: "transmittance",
    129: "reflectance",
}
# Before 1996: flags, exponent, points, first and last position, and the codes of the two axes.
OLD_HEADER = struct.Struct("<BxhfffBB206x")
SIXTEEN_BITS, SEVERAL = 1, 4


def read_spc(path: Path, variable: str | None = None) -> Reading:
    data = path.read_bytes()
    if (read := {b"K": _read_current, b"M": _read_old}.get(data[1:2])) is None:
        raise InputError(
            f"{path} is big-endian SPC or another maker's format of that name, such as "
            "Shimadzu's, and is not read. Export it as JCAMP-DX or text."
        )
    with reading(path, "an SPC file"):
        positions, values, axis, quantity = read(path, data)
    if axis not in UNITS:
        raise refuse_axis(path, OTHER_AXES.get(axis, f"unit {axis}"))
    return Reading(positions, values, UNITS[axis], QUANTITIES.get(quantity, ""))


def _read_current(path: Path, data: bytes) -> tuple[np.ndarray, np.ndarray, int, int]:
    library = import_extra("spc_io.low_level.spc_raw", path, "an SPC file")
    file = library.SpcRaw.from_bytes_io(BytesIO(data))
    header = file.main_header
    if header.ftflgs.TXYXYS:
        positions = file.subs[0].xarray
        if not all(np.array_equal(part.xarray, positions) for part in file.subs):
            raise InputError(f"{path}: its spectra have different axes. Save each on its own.")
    elif header.ftflgs.TXVALS:
        positions = file.xarray
    else:
        positions = np.linspace(header.ffirst, header.flast, header.fnpts)
    # A lone spectrum's scale is in the main header, and the library looks only in its own.
    if not header.ftflgs.TMULTI:
        file.subs[0].header.subexp = header.fexp
    return np.array(positions), np.array([part.yarray for part in file.subs]), data[28], data[29]


def _read_old(path: Path, data: bytes) -> tuple[np.ndarray, np.ndarray, int, int]:
    """The library does not read this version. Its 32-bit numbers have their high half first."""
    flags, exponent, count, first, last, axis, quantity = OLD_HEADER.unpack_from(data)
    halves = [("high", "<i2")] + ([] if flags & SIXTEEN_BITS else [("low", "<u2")])
    layout = np.dtype([("flags", "u1"), ("exponent", "i1"), ("", "V30"), ("y", halves, int(count))])
    several = (len(data) - OLD_HEADER.size) // layout.itemsize if flags & SEVERAL else 1
    spectra = np.frombuffer(data, layout, max(several, 1), OLD_HEADER.size)
    values = spectra["y"]["high"] + (0 if flags & SIXTEEN_BITS else spectra["y"]["low"] / 2**16)
    exponents = spectra["exponent"][:, None].astype(int) if flags & SEVERAL else exponent
    return np.linspace(first, last, int(count)), values * 2.0 ** (exponents - 16), axis, quantity
