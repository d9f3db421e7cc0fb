"""Polygons and points in the files of a GIS, Google Earth or a GPS receiver, zipped or not."""

import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyogrio
import shapely
import xarray as xr

from bandsift.errors import InputError, offer_choices
from bandsift.io.faults import check_fits_memory, reading
from bandsift.io.formats.companions import files_of
from bandsift.io.labels.types import Features

WRITE_AHEAD_MODE = b"\2\2"  # Bytes 18 and 19 of an SQLite file.
ZIPPED = (".shp", ".kml", ".gpkg", ".geojson", ".fgb")
# Every placemark has these fields, which say how to draw it.
KML_DISPLAY = (
    *("timestamp", "begin", "end", "altitudeMode", "tessellate", "extrude", "visibility"),
    *("drawOrder", "icon", "snippet"),
)
UNNUMBERED = "unnumbered"


def read_layer(path: Path, cube: xr.DataArray, layer: str | None) -> Features:
    with _safe_to_open(path) as file, reading(path, "polygons"):
        return _read(path, file, layer)


def read_zipped(path: Path, cube: xr.DataArray, layer: str | None) -> Features:
    """A zipped Shapefile or a KMZ. `layer` chooses among several files."""
    with (
        reading(path, "zipped polygons"),
        zipfile.ZipFile(path) as archive,
        TemporaryDirectory() as folder,
    ):
        # macOS adds a hidden twin of each file.
        members = {PurePosixPath(m.filename.replace("\\", "/")): m for m in archive.infolist()}
        found = [m for m in members if m.suffix.lower() in ZIPPED and not m.name.startswith(".")]
        if not found:
            raise InputError(
                f"{path} is an archive with no Shapefile or KML in it. Unpack it, and name a file."
            )
        named = {m.stem: m for m in found}
        if len(named) < len(found):
            named = {str(m): m for m in found}
        chosen = named[_choose(path, list(named), layer)] if len(found) > 1 else found[0]
        stem = str(chosen.with_suffix("")).casefold()
        parts = {m.suffix.lower(): m for m in members if str(m.parent / m.stem).casefold() == stem}
        if chosen.suffix.lower() == ".shp" and (lacking := {".shx", ".dbf"} - parts.keys()):
            raise InputError(f"{path} lacks {chosen.stem}{min(lacking)}. Zip all of its files.")
        check_fits_memory(path, sum(members[part].file_size for part in parts.values()))
        for suffix, part in parts.items():
            Path(folder, f"labels{suffix}").write_bytes(archive.read(members[part]))
        file = Path(folder, f"labels{chosen.suffix.lower()}")
        return _read(path, file, None if len(found) > 1 or layer == chosen.stem else layer)


def _read(path: Path, file: Path, wanted: str | None) -> Features:
    suffix = file.suffix.lower()
    listed = pyogrio.list_layers(file)
    if suffix == ".kml":
        # GDAL numbers the folders that share a name: 'oat', 'oat (#2)'.
        folders = [re.sub(r" \(#\d+\)$", "", name) for name, _ in listed]
        only = wanted and _choose(path, folders, wanted)
        kept = [(at, name) for at, name in enumerate(folders) if only in (None, name)]
        features = _placemarks([(name, _features(file, at)) for at, name in kept])
    elif suffix == ".gpx":
        features = _features(file, "waypoints")
        filled = features.fields.dropna(axis=1, how="all")
        unlikely = set(filled) - {"name", "cmt", "desc", "type"}
        features = replace(features, fields=filled, unlikely=unlikely, is_all_text=True)
    else:
        features = _features(file, _choose(path, [name for name, kind in listed if kind], wanted))
    if not len(features.shapes):
        raise InputError(f"{path} holds no polygons or points. Save the layer's edits.")
    return features


def _features(file: Path, layer: str | int) -> Features:
    meta, _, wkb, columns = pyogrio.raw.read(file, layer, force_2d=True)
    shapes = shapely.from_wkb(wkb, on_invalid="fix")
    fields = dict(zip(meta["fields"], columns, strict=True))
    return Features(shapes, pd.DataFrame(fields, np.arange(len(shapes)) + 1), meta["crs"])


def _placemarks(folders: list[tuple[str, Features]]) -> Features:
    """The placemarks of all folders. Their class may be their data, their name or their folder."""
    tables = [own.fields.assign(folder=own.fields.get("folder", name)) for name, own in folders]
    if not sum(map(len, tables)):
        return Features(np.empty(0), pd.DataFrame())
    shapes = np.concatenate([own.shapes for _, own in folders])
    fields = pd.concat(filter(len, tables), ignore_index=True).rename(lambda at: at + 1)
    if "icon" in fields:
        shapes[fields.icon.fillna("") != ""] = None  # The outline of a picture laid on the ground.
    names = fields.Name.fillna("").astype("str")
    fields = fields.drop(columns=list(KML_DISPLAY), errors="ignore").replace("", None)
    fields = fields.dropna(axis=1, how="all")
    # 'wheat 1', 'wheat 2' and 'maize 1' are two classes.
    unnumbered = names.str.replace(r"[\W_]*\d+\)?\s*$", "", regex=True)
    if names.is_unique and 1 < unnumbered.nunique() < len(names):
        fields[UNNUMBERED] = names = unnumbered
    data = set(fields) - {"id", "Name", "description", "folder", UNNUMBERED}
    likely = data or _name_or_folder(names, fields)
    # Names that repeat may be the class, and the data something else.
    if data and 1 < fields.get("Name", names).nunique() < len(names):
        likely = data | {"Name"}
    return Features(shapes, fields, "EPSG:4326", unlikely=set(fields) - likely, is_all_text=True)


def _name_or_folder(names: pd.Series, fields: pd.DataFrame) -> set[str]:
    """Which of the two could be the class. With both, the user is asked."""
    name, folders = UNNUMBERED if UNNUMBERED in fields else "Name", fields.folder.nunique()
    agree = len(set(zip(names, fields.folder, strict=True))) == folders == names.nunique()
    if folders == 1 or agree:
        return {name}
    return {"folder"} if names.nunique() in (1, len(names)) else {name, "folder"}


@contextmanager
def _safe_to_open(path: Path) -> Iterator[Path]:
    """`path`, or a temporary copy where opening the file itself would go wrong."""
    files = files_of(path)
    with path.open("rb") as stream:
        start = stream.read(20)
    # SQLite would write to such a GeoPackage, or beside it, even when only reading.
    would_write = any(file.name.endswith(("-wal", "-journal")) for file in files) or (
        start.startswith(b"SQLite") and start.endswith(WRITE_AHEAD_MODE)
    )
    # pyogrio takes '!' and ';' for parts of a URL.
    if not would_write and not set("!;") & set(str(path.absolute())):
        yield path.absolute()
        return
    with TemporaryDirectory() as folder:
        for file in files:
            shutil.copyfile(file, Path(folder, f"labels{file.suffix}"))
        yield Path(folder, f"labels{path.suffix}")


def _choose(path: Path, layers: list[str], wanted: str | None) -> str:
    if wanted in layers or (wanted is None and len(layers) == 1):
        return wanted or layers[0]
    raise InputError(
        f"{path}: name the layer with the labels as `labels_variable`. "
        + offer_choices(wanted or "", layers)
    )
