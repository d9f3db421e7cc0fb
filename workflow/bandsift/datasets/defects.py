"""Synthetic trays of blemished fruit: a few with their defects painted, and others to grade."""

import csv
import json
from pathlib import Path

import numpy as np

from bandsift.example_trays import (
    Camera,
    bump,
    fruit_spectra,
    render_tray,
    tray_shape,
    write_envi,
    write_references,
)

# The chance that a fruit has each defect.
CHANCES = {"bruise": 0.5, "rot": 0.35}
UNSEEN = "mould"
CLASSES = ("sound", *CHANCES, UNSEEN)

README = """\
# Synthetic defects

**Everything here is synthetic**, so scores on it say nothing about real fruit. From the folder
above:

    bandsift init defects/painted --unpainted sound
    bandsift run
    bandsift predict results/painted/model.skops defects/new -o grades.csv

| File | What it holds |
| --- | --- |
| `painted/` | Raw scans and their references. Each `.json` outlines bruises and rot for LabelMe. |
| `new/` | Scans of another day, to grade. One fruit on each has mould, which nobody painted. |
| `truth.csv` | The true share of each class on every fruit in `new/`. |
"""


def write_defects(
    folder: Path,
    *,
    painted: int = 3,
    new: int = 2,
    fruits: int = 12,
    diameter: int = 32,
    bands: int = 60,
    random_state: int | None = 0,
) -> None:
    """Write so many trays into `painted/` and `new/` of a new folder."""
    rng, wavelengths = np.random.default_rng(random_state), np.linspace(400, 1000, bands).round(2)
    height, width, _ = tray_shape(fruits, diameter)
    truth: list[tuple] = [("scan", "object", *CLASSES)]
    for day, trays in ("painted", range(painted)), ("new", range(painted, painted + new)):
        camera = Camera.build(width, wavelengths, rng)
        write_references(folder / day, camera, wavelengths, rng)
        for scan in (folder / day / f"tray{tray + 1}.hdr" for tray in trays):
            skins = fruit_spectra(wavelengths, rng.normal(0, 1, (fruits + 1, 4)))
            drawn = render_tray(skins, diameter, rng)
            classes, shapes = np.zeros((height, width), int), []
            for number, centre in enumerate(drawn.centres, 1):
                names = [name for name, chance in CHANCES.items() if rng.random() < chance]
                for name in [UNSEEN] if day == "new" and number == fruits else names:
                    spot = centre + diameter * rng.uniform(-0.22, 0.22, 2)
                    radius = diameter * rng.uniform(0.12, 0.26)
                    distances = np.hypot(*(np.indices(classes.shape) - spot[:, None, None]))
                    classes[(distances < radius) & (drawn.fruits == number)] = CLASSES.index(name)
                    shapes.append(_circle(name, spot, radius))
            # Each fruit's defects are of their own severity.
            severity = rng.uniform(0.6, 1.2, fruits + 1)[drawn.fruits, None]
            reflectance = drawn.reflectance * (1 + severity * _changes(wavelengths)[classes])
            write_envi(scan, [camera.record(reflectance, rng)], wavelengths)
            if day == "painted":
                outlines = {"shapes": shapes, "imageHeight": height, "imageWidth": width}
                scan.with_suffix(".json").write_text(json.dumps(outlines), encoding="ascii")
                continue
            for number in range(1, fruits + 1):
                counts = np.bincount(classes[drawn.fruits == number], minlength=len(CLASSES))
                truth.append((scan.stem, number, *(counts / counts.sum()).round(4)))
    with (folder / "truth.csv").open("w", encoding="ascii", newline="") as file:
        csv.writer(file).writerows(truth)
    (folder / "README.md").write_text(README, encoding="utf-8")


def _changes(wavelengths: np.ndarray) -> np.ndarray:
    """How each of `CLASSES` changes the skin's reflectance. A bruise shows only in the infrared."""
    bruise = -0.06 * bump(wavelengths, 820, 70) - 0.12 * bump(wavelengths, 965, 35)
    rot = -0.25 * bump(wavelengths, 700, 110) + 0.15 * bump(wavelengths, 675, 15)
    mould = 1.2 * bump(wavelengths, 480, 80) - 0.25 * bump(wavelengths, 850, 120)
    return np.stack([np.zeros_like(bruise), bruise, rot, mould])


def _circle(name: str, centre: np.ndarray, radius: float) -> dict[str, object]:
    """LabelMe counts (x, y) from the picture's corner, not from the first pixel's centre."""
    y, x = (centre + 0.5).round(2)
    return {"label": name, "shape_type": "circle", "points": [[x, y], [round(x + radius, 2), y]]}
