"""Galactic (Thermo GRAMS) SPC files."""

from io import BytesIO
from pathlib import Path

import numpy as np

from bandsift.errors import InputError
from bandsift.io.faults import reading
from bandsift.io.instruments.reading import COUNTS, Reading, import_extra, refuse_axis

UNITS = {"XWAVEN": "cm-1", "XRAMANS": "cm-1", "XUMETR": "µm", "XNMETR": "nm", "XARB": None}
QUANTITIES = {
    "YABSRB": "absorbance",
    "YTRANS": "transmittance",
    "YREFLEC": "reflectance",
    "YLOGDR": "log reflectance",
    "YKMONK": "Kubelka-Munk",
    "YCOUNT": COUNTS,
}
# The second byte is the version; K is the one in use since 1996.
OTHER_VERSIONS = {b"L": "a big-endian SPC file", b"M": "an SPC file in the format before 1996"}


def read_spc(path: Path, variable: str | None = None) -> Reading:
    data = path.read_bytes()
    if data[1:2] != b"K":
        what = OTHER_VERSIONS.get(
            data[1:2], "not Galactic's SPC, but another maker's (Shimadzu's?)"
        )
        raise InputError(f"{path} is {what}, and is not read. Export it as JCAMP-DX or text.")
    library = import_extra("spc_io.low_level.spc_raw", path, "an SPC file")
    with reading(path, "an SPC file"):
        file = library.SpcRaw.from_bytes_io(BytesIO(data))
        header = file.main_header
        if (axis := str(header.fxtype)) not in UNITS:
            raise refuse_axis(path, axis[1:].lower())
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
        values = np.array([part.yarray for part in file.subs])
    return Reading(np.array(positions), values, UNITS[axis], QUANTITIES.get(str(header.fytype), ""))
