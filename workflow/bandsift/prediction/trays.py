"""The objects on one tray, or on each of a folder of captures, as rows to predict."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import xarray as xr

from bandsift.errors import InputError
from bandsift.files import atomic_path
from bandsift.io.reflectance import read_tray
from bandsift.preprocessing.band_matching import band_mismatch
from bandsift.report.overlay import save_overlay


def label_trays(
    scans: Mapping[Path, dict[str, Any]],
    overlays: Mapping[str, Path],
    label_rows: Callable[[xr.DataArray, pd.DataFrame], None],
) -> None:
    """`overlays` gives each scan's name and picture, which appears only if all are predicted."""
    if len(scans) > 1 and any("mask" in settings for settings in scans.values()):
        raise InputError("A mask belongs to one scan. Predict that scan alone, or leave it out.")
    spectra: list[xr.DataArray] = []
    tables = []
    with TemporaryDirectory() as folder:
        for number, (name, (scan, settings)) in enumerate(
            zip(overlays, scans.items(), strict=True)
        ):
            objects = read_tray(scan, settings)
            spectra.append(objects.spectra)
            if fault := band_mismatch(objects.spectra, str(scan), spectra[0], "the first scan"):
                raise InputError(f"{fault}. Predict each camera's scans on their own.")
            tables.append(
                objects[["pixels", "row", "column"]].to_dataframe().round(1).reset_index()
            )
            if len(scans) > 1:
                tables[-1].insert(0, "scan", name)
            save_overlay(objects, name, Path(folder, f"{number}.png"))
        joined = xr.concat(spectra, "object", coords="minimal", compat="override", join="override")
        label_rows(joined, pd.concat(tables))
        for number, overlay in enumerate(overlays.values()):
            with atomic_path(overlay) as scratch:
                shutil.copyfile(Path(folder, f"{number}.png"), scratch)
