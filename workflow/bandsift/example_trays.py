"""A synthetic tray study to run and copy: raw scans of made-up fruits whose truth is known."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bandsift.errors import InputError

CLIP = 4095  # A 12-bit camera.
REFERENCE_LINES = 20
DAYS = 3

CONFIG = """\
# A study of SYNTHETIC trays. Run it in this folder: bandsift run config.yaml --cores 2
datasets:
  synthetic-trays:
    captures: captures.csv  # A row for each scan, with its references, label and count.

# Every combination of these is scored.
experiments:
  - datasets: [synthetic-trays]
    splits: [kennard-stone, random]
    preprocess: [raw, sg1]  # As measured, and the Savitzky-Golay first derivative.
    selectors: [all, cars]  # Every band, and those that CARS keeps.
    classifiers: [plsda, gwo-svm]  # PLS-DA, and an SVM tuned by the grey wolf optimiser.
    repeats: 2
"""

README = """\
# Synthetic trays

**Everything here is synthetic.** `bandsift example` drew these scans; no fruit was measured, and
scores on them say nothing about real fruit.

    bandsift run config.yaml --cores 2

| File | What it holds |
| --- | --- |
| `captures.csv` | The capture sheet. Copy it, and `config.yaml`, for your own scans. |
| `day*/` | Raw 12-bit ENVI scans, with each day's white and dark references. |
| `truth.csv` | Every fruit's true centre and mean reflectance, in reading order. |

Each scan has uneven light, dark current, noise, a dead sensor element, glints, a white tile, two
fruits that touch and one that is cut by the edge. The cut fruit is not counted.
"""


@dataclass(frozen=True)
class Camera:
    """A line-scan camera under a halogen lamp."""

    signal: np.ndarray  # Counts from a perfect white, (x, band).
    offset: np.ndarray  # Counts in the dark, (x, band).

    @classmethod
    def build(cls, width: int, wavelengths: np.ndarray, rng: np.random.Generator) -> "Camera":
        lamp = 0.12 + 0.88 * bump(wavelengths, rng.normal(700, 10), 170)
        field = 1 - 0.3 * np.linspace(-1, 1, width)[:, None] ** 2
        signal = rng.uniform(3000, 3400) * lamp * field * rng.normal(1, 0.01, (width, len(lamp)))
        signal[rng.integers(width), rng.integers(len(lamp))] = 0
        return cls(signal, rng.normal(120, 5, signal.shape))

    def record(self, reflectance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Counts (y, x, band) with shot and read noise."""
        light = reflectance * self.signal
        noise = np.sqrt(0.3 * light + 9) * rng.standard_normal(light.shape, np.float32)
        return (light + self.offset + noise).round().clip(0, CLIP).astype(np.uint16)


class DrawnTray(NamedTuple):
    reflectance: np.ndarray  # (y, x, band)
    fruits: np.ndarray  # (y, x), numbered from 1
    centres: np.ndarray
    means: np.ndarray


def write_example(
    folder: str | Path,
    *,
    varieties: int = 4,
    trays_per_variety: int = 3,
    fruits: int = 12,
    diameter: int = 18,
    bands: int = 60,
    random_state: int | None = 0,
) -> Path:
    """Write the study, with `fruits` on each tray of about `diameter` pixels; return its config."""
    if min(varieties, trays_per_variety, fruits) < 1 or min(diameter, bands) < 12:
        raise InputError(
            "The example needs at least one variety, tray and fruit, and a diameter and band "
            "count of at least 12."
        )
    folder = Path(folder).expanduser()
    days = [f"day{day + 1}" for day in range(min(DAYS, trays_per_variety))]
    for name in "config.yaml", "README.md", "captures.csv", "truth.csv", *days:
        if (folder / name).exists() or (folder / name).is_symlink():
            raise InputError(f"{folder / name} already exists. Write the example to a new folder.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Write the example to a new folder.")

    rng = np.random.default_rng(random_state)
    wavelengths = np.linspace(400, 1000, bands).round(2)
    width = tray_shape(fruits, diameter)[1]
    cameras = {day: Camera.build(width, wavelengths, rng) for day in days}
    for day, camera in cameras.items():
        write_references(folder / day, camera, wavelengths, rng)

    captures: list[Sequence[object]] = [("scan", "white", "dark", "label", "count", "day")]
    truth: list[Sequence[object]] = [("scan", "object", "label", "row", "column", *wavelengths)]
    traits = rng.normal(0, 1.5, (varieties, 4))
    # Each day sees every variety, so that the lamp's drift cannot pass for a variety.
    for tray, (turn, variety) in enumerate(np.ndindex(trays_per_variety, varieties), 1):
        day, label = days[turn % len(days)], f"synthetic-{variety + 1}"
        scan = f"{day}/tray{tray:02}.hdr"
        skins = fruit_spectra(wavelengths, rng.normal(traits[variety], 1, (fruits + 1, 4)))
        drawn = render_tray(skins, diameter, rng)
        write_envi(folder / scan, [cameras[day].record(drawn.reflectance, rng)], wavelengths)
        captures.append((scan, f"{day}/white.hdr", f"{day}/dark.hdr", label, fruits, day))
        for number, (centre, mean) in enumerate(zip(drawn.centres, drawn.means, strict=True), 1):
            truth.append((scan, number, label, *centre.round(2), *mean.round(5)))

    for name, rows in ("captures.csv", captures), ("truth.csv", truth):
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    (folder / "README.md").write_text(README, encoding="utf-8")
    (folder / "config.yaml").write_text(CONFIG, encoding="utf-8")
    return folder / "config.yaml"


def write_references(
    folder: Path, camera: Camera, wavelengths: np.ndarray, rng: np.random.Generator
) -> None:
    folder.mkdir(parents=True)
    for name, level in ("white", 1.0), ("dark", 0.0):
        counts = camera.record(np.full((REFERENCE_LINES, 1, 1), level), rng)
        write_envi(folder / f"{name}.hdr", [counts], wavelengths)


def write_envi(header: Path, blocks: Iterable[np.ndarray], wavelengths: np.ndarray) -> None:
    """Write blocks of counts (y, x, band) line by line, as a line-scan camera does."""
    lines = samples = 0
    with header.with_suffix(".raw").open("wb") as file:
        for block in blocks:
            file.write(block.astype("<u2").transpose(0, 2, 1).tobytes())
            lines, samples = lines + len(block), block.shape[1]
    header.write_text(
        "ENVI\ndescription = {SYNTHETIC: drawn by bandsift, not measured}\n"
        f"samples = {samples}\nlines = {lines}\nbands = {len(wavelengths)}\n"
        "header offset = 0\ndata type = 12\ninterleave = bil\nbyte order = 0\n"
        f"wavelength units = nm\nwavelength = {{{', '.join(map(str, wavelengths))}}}\n",
        encoding="ascii",
    )


def bump(wavelengths: np.ndarray, centre: float, width: float) -> np.ndarray:
    return np.exp(-0.5 * ((wavelengths - centre) / width) ** 2)


def fruit_spectra(wavelengths: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """A red skin's spectrum for each row of (colour, chlorophyll, sugar, water) scores."""
    colour, chlorophyll, sugar, water = traits.T[:, :, None]
    skin = 0.12 + 0.55 / (1 + np.exp((610 + 3 * colour - wavelengths) / 30))
    absorbed = (
        (0.25 + 0.02 * chlorophyll) * bump(wavelengths, 675, 15)
        + (0.05 + 0.008 * sugar) * bump(wavelengths, 910, 15)
        + (0.2 + 0.012 * water) * bump(wavelengths, 970, 25)
    )
    return skin * (1 - absorbed)


def tray_shape(fruits: int, diameter: int) -> tuple[int, int, int]:
    """Lines, samples and fruits per row. The top row is kept for the tile and the cut fruit."""
    per_row = max(2, int(np.ceil(np.sqrt(fruits))))
    rows = -(-fruits // per_row) + 1
    return round(1.5 * diameter * (rows + 0.2)), round(1.5 * diameter * (per_row + 0.2)), per_row


def render_tray(skins: np.ndarray, diameter: int, rng: np.random.Generator) -> DrawnTray:
    """A fruit for each spectrum. The last one is cut by the edge, and is not counted."""
    count = len(skins) - 1
    height, width, per_row = tray_shape(count, diameter)
    places = np.column_stack(np.divmod(np.arange(count), per_row)) + np.array([1.6, 0.6])
    centres = (1.5 * places + rng.uniform(-0.12, 0.12, places.shape)) * diameter
    radii = diameter / 2 * rng.uniform([1.0, 0.85], [1.15, 1.0], (count + 1, 2))
    if count > 1:
        centres[1] = centres[0] + [0, radii[0, 1] + radii[1, 1] - 1]
    centres = np.vstack([centres, [0.2 * diameter, width - diameter]])

    reflectance = np.tile(np.linspace(0.04, 0.06, skins.shape[1]), (height, width, 1))
    reflectance[diameter // 3 : diameter, diameter // 2 : 2 * diameter] = 0.98
    pixels = np.moveaxis(np.indices((height, width)), 0, -1)
    means, fruits = [], np.zeros((height, width), int)
    for skin, centre, radius in zip(skins, centres, radii, strict=True):
        squared_distance = (((pixels - centre) / radius) ** 2).sum(axis=-1)
        shading = rng.normal(1, 0.04) * (1 - 0.3 * squared_distance[squared_distance <= 1])
        reflectance[squared_distance <= 1] = shading[:, None] * skin
        means.append(shading.mean() * skin)
        fruits[squared_distance <= 1] = len(means) % (count + 1)
        if rng.random() < 0.5:
            spot = centre + radius * rng.uniform(-0.4, 0.4, 2)
            reflectance[np.linalg.norm(pixels - spot, axis=-1) < 0.08 * diameter] += 1.2
    return DrawnTray(reflectance, fruits, centres[:count], np.array(means[:count]))
