"""ENVI spectral libraries."""

from pathlib import Path

import numpy as np

from bandsift.io.formats.companions import envi_pair, library_sheets
from bandsift.io.formats.envi import open_envi
from bandsift.io.formats.envi_header import read_header
from bandsift.io.tables.parts import TableParts, list_some, numbered_places, text_frame
from bandsift.io.wavelengths import are_band_numbers, spectral_unit
from bandsift.no_data import is_marker


def read_library(path: Path) -> TableParts:
    raster, header = open_envi(path), read_header(envi_pair(path)[0])
    stored = raster.read(slice(0, raster.shape[0]), slice(0, 1), np.arange(raster.shape[2]))[:, 0]
    values = stored.astype(float) * raster.gain + raster.offset
    # Markers are told by their stored value, which a gain would hide.
    markers = is_marker(stored)
    values[markers] = stored[markers]
    if (missing := raster.missing(stored)) is not None:
        values[missing] = np.nan
    notes = [note for note in raster.notes if "spectral library" not in note]
    if raster.good is not None and not raster.good.all():
        values[:, ~raster.good] = np.nan
        bad = list_some(np.flatnonzero(~raster.good) + 1)
        notes.append(f"The header marks band {bad} as bad.")
    names = header.items("spectra names")
    if names and len(names) != len(values):
        notes.append(f"The header has {len(names)} names for {len(values)} spectra: none is used.")
    columns = [("name", names)] if len(names) == len(values) else []
    positions = raster.wavelengths
    if positions is not None and len(positions) != values.shape[1]:
        raise header.error(f"it lists {len(positions)} wavelengths for {values.shape[1]} bands")
    return TableParts(
        str(path),
        values,
        text_frame(columns, numbered_places(len(values))),
        None if positions is None or are_band_numbers(positions) else positions,
        spectral_unit(raster.wavelength_unit),
        notes=notes,
        widths=raster.fwhm,
        widths_unit=raster.fwhm_unit,
        sidecar=next(iter(library_sheets(header.path)), None),
    )
