"""Reading and writing the netCDF files that stages hand to each other."""

import json
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import xarray as xr

from bandsift import __version__
from bandsift.errors import InputError
from bandsift.files import atomic_path
from bandsift.jobs.job import Job
from bandsift.versions import library_versions

FORMAT_VERSION = 3
MOST_REMEMBERED_BYTES = 1_000_000


def save(
    job: Job, result: xr.Dataset, title: str, notes: Iterable[str] = (), output: str = "result"
) -> None:
    """Write an output, with the settings and libraries that made it, and one note a line."""
    result = result.drop_encoding().assign_attrs(
        title=title,
        format_version=FORMAT_VERSION,
        bandsift_version=__version__,
        versions=json.dumps(library_versions()),
        settings=job.recipe.description,
        notes="\n".join(notes),
    )
    result.attrs.update(job.wildcards)
    with atomic_path(job.outputs[output]) as scratch:
        result.to_netcdf(scratch, engine="netcdf4")


def read(path: Path, without: Iterable[str] = ()) -> xr.Dataset:
    """A worker's jobs read the same small files again and again, so it remembers the last few."""
    status = path.stat()
    without = [*without, "uncorrected_spectra"] if "spectra" in without else without
    if status.st_size > MOST_REMEMBERED_BYTES:
        return _read(path, without)
    whole = _remembered(path.absolute(), status.st_ino, status.st_mtime_ns, status.st_size)
    return whole.drop_vars(without, errors="ignore").copy(deep=True)


@lru_cache(maxsize=256)
def _remembered(path: Path, *version: int) -> xr.Dataset:
    return _read(path, ())


def _read(path: Path, without: Iterable[str]) -> xr.Dataset:
    result = xr.load_dataset(path, engine="netcdf4", drop_variables=list(without))
    if result.attrs.get("format_version", 0) > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer bandsift. Upgrade to read it.")
    # A coordinate is known as one through the variables that use it, and those may be left out.
    return result.set_coords({"wavelength", "fwhm"} & result.keys())


def load(job: Job, name: str, without: Iterable[str] = ()) -> xr.Dataset:
    """The job's one input of this name."""
    (path,) = job.inputs[name]
    return read(path, without)


def load_all(job: Job, name: str, without: Iterable[str] = ()) -> list[xr.Dataset]:
    return [read(path, without) for path in job.inputs.get(name, ())]
