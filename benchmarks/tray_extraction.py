"""Calibrate a 1 GB synthetic tray scan and extract its fruits, beside loading it all in numpy."""

import multiprocessing
import resource
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

from bandsift.example_trays import Camera, write_envi
from bandsift.io.cubes.cube import open_cube
from bandsift.prepare.calibration import calibrate
from bandsift.prepare.objects.extract import extract_objects
from benchmarks.harness import parse_options, print_table, threads, timed

FILES = "scan", "white", "dark"
PITCH = 128  # Pixels from one fruit to the next.
RADIUS = 48


def write_scan(folder: Path, rows: int, columns: int, bands: int) -> None:
    """Separate fruits with no glints or dead elements, so that the plain route gets them right."""
    rng = np.random.default_rng(0)
    wavelengths = np.linspace(400, 1000, bands).round(2)
    camera = Camera.build(columns * PITCH, wavelengths, rng)
    camera.signal[camera.signal == 0] = 1000
    squared_distance = (np.hypot(*(np.indices((PITCH, PITCH)) - PITCH / 2)) / RADIUS) ** 2
    shading = np.tile(np.where(squared_distance <= 1, 1 - 0.3 * squared_distance, 0), columns)[
        ..., None
    ]
    edges = np.repeat(rng.uniform(560, 660, columns), PITCH)[:, None]
    skins = 0.12 + 0.55 / (1 + np.exp((edges - wavelengths) / 30))
    first_row = camera.record(np.where(shading > 0, shading * skins, 0.05), rng)

    def fruit_rows() -> Iterator[np.ndarray]:
        # Drawing fresh noise for a gigabyte would take longer than the benchmark.
        return (first_row + np.uint16(row) for row in range(rows))

    write_envi(folder / "scan.hdr", fruit_rows(), wavelengths)
    for name, level in ("white", 1.0), ("dark", 0.0):
        counts = camera.record(np.full((50, 1, 1), level), rng)
        write_envi(folder / f"{name}.hdr", [counts], wavelengths)


def plain(folder: Path) -> np.ndarray:
    """The usual script, written well: float32, in place, and in the file's own layout."""
    _, width, bands = open_cube(folder / "scan.hdr").shape
    raw, white, dark = (
        np.fromfile(folder / f"{name}.raw", "<u2").reshape(-1, bands, width) for name in FILES
    )
    white, dark = white.mean(axis=0, dtype=np.float32), dark.mean(axis=0, dtype=np.float32)
    reflectance = raw - dark
    reflectance /= white - dark
    grey = reflectance.mean(axis=1)
    # Otsu's value lies at the very edge of the tray's noise, so a margin is added.
    objects, _ = ndimage.label(ndimage.binary_fill_holes(grey > threshold_otsu(grey) + 0.05))
    cube = reflectance.transpose(0, 2, 1)
    return np.array(
        [
            cube[box][objects[box] == number].mean(axis=0, dtype=np.float64)
            for number, box in enumerate(ndimage.find_objects(objects), 1)
        ]
    )


def streamed(folder: Path) -> np.ndarray:
    cubes = (open_cube(folder / f"{name}.hdr") for name in FILES)
    return extract_objects(calibrate(*cubes)).spectra.values


def measure(
    route: Callable[[Path], np.ndarray], folder: Path, repeats: int
) -> tuple[float, float, np.ndarray]:
    """Seconds, this process's peak resident gigabytes, and the spectra."""
    with threads(1):
        seconds, spectra = timed(lambda: route(folder), repeats)
    return seconds, peak_gigabytes(), spectra


def peak_gigabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def main() -> None:
    quick = parse_options(__doc__).quick
    size = (2, 2, 30) if quick else (17, 8, 224)
    routes = {"numpy, all in memory": plain, "bandsift": streamed}

    # A fresh process for each step, so that its peak memory is its own.
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, context, max_tasks_per_child=None if quick else 1) as pool,
    ):
        folder = Path(scratch)
        pool.submit(write_scan, folder, *size).result()
        gigabytes = (folder / "scan.raw").stat().st_size / 1e9
        results = [
            pool.submit(measure, route, folder, 1 if quick else 3).result()
            for route in routes.values()
        ]

    plain_seconds, _, expected = results[0]
    rows: list[dict[str, object]] = []
    for name, (seconds, peak, spectra) in zip(routes, results, strict=True):
        np.testing.assert_allclose(spectra, expected, atol=1e-5)
        rows.append(
            {
                "Route": name,
                "Seconds": seconds,
                "Speed-up": plain_seconds / seconds,
                "Peak memory (GB)": peak,
                "Largest difference": float(np.abs(spectra - expected).max()),
            }
        )
    title = (
        f"{len(expected)} fruits from a {gigabytes:.2f} GB BIL scan in the page cache, one thread"
    )
    print_table(title, rows)


if __name__ == "__main__":
    main()
