"""Mapping with `auto` on eight designed channels, beside scikit-learn's SVM on those channels."""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xarray as xr
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from bandsift.classification import AutoClassifier
from bandsift.io import extract_samples, open_cube, read_labels
from bandsift.locations import INDIAN_PINES
from bandsift.selection import FilterSelector
from bandsift.surroundings import Surroundings
from benchmarks.flight_line import write_flight_line
from benchmarks.harness import parse_options, print_table, threads, timed

ROWS_MAPPED, MOST_FOR_SVM = 300, 5000


def compare(cube: xr.DataArray, samples: xr.Dataset, quick: bool) -> dict[str, object]:
    """Both learn from every labelled pixel. The SVM is timed on a sample of the scene's pixels."""
    samples = samples.isel(sample=slice(None, None, 40 if quick else 1))
    spectra, labels = samples.spectra.values, samples.label.values
    positions = np.column_stack([samples.row, samples.column])
    groups = positions // 30 @ [1000, 1]
    design = FilterSelector(8, samples.wavelength.values).fit(spectra, labels, groups)
    scene = np.concatenate(
        [cube[top : top + 100].values @ design.response_.T for top in range(0, len(cube), 100)]
    )
    channels = design.transform(spectra)
    auto = AutoClassifier().fit(channels, labels, groups, Surroundings.of(scene, positions))
    everywhere = np.argwhere(np.ones((min(len(scene), ROWS_MAPPED), scene.shape[1])))
    pixels, around = scene[*everywhere.T], Surroundings.of(scene, everywhere)
    ours = timed(partial(auto.classify, pixels, surroundings=around), 2, time.process_time)[0]
    row: dict[str, object] = {"Training pixels": len(labels), "auto": 1e6 * ours / len(pixels)}
    some = pixels[:: len(pixels) // MOST_FOR_SVM + 1]
    for penalty in (1, 100):
        svm = make_pipeline(StandardScaler(), SVC(C=penalty)).fit(channels, labels)
        seconds = timed(partial(svm.predict, some), clock=time.process_time)[0]
        row[f"SVC(C={penalty})"] = 1e6 * seconds / len(some)
    return row


def main() -> None:
    quick = parse_options(__doc__).quick
    with TemporaryDirectory() as scratch, threads(1):
        folder = Path(scratch)
        write_flight_line(folder, *((240, 180, 40) if quick else (5100, 600, 425)))
        scenes = {
            "Flight line": (folder / "flight.hdr", folder / "plots.gpkg", {"field": "crop"}),
            "Indian Pines": (INDIAN_PINES, INDIAN_PINES, {"variable": "labels"}),
        }
        rows = []
        for name, (image, labels, options) in list(scenes.items())[: 1 if quick else None]:
            cube = open_cube(image)
            samples = extract_samples(cube, read_labels(labels, cube, **options))
            rows.append({"Scene": name, **compare(cube, samples, quick)})
    print_table("Microseconds of CPU time for each pixel, on one thread", rows)


if __name__ == "__main__":
    main()
