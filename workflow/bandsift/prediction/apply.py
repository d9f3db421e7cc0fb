"""A saved model on a new cube, raw tray or table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from bandsift.errors import InputError
from bandsift.io.companions import format_of
from bandsift.no_data import is_complete
from bandsift.prediction.bands import plan_bands
from bandsift.prediction.geotiff import UNSURE_COLOUR, UNSURE_NAME, Codes, write_map
from bandsift.prediction.model import Model, load_model
from bandsift.prediction.ranges import check_range, is_far
from bandsift.prediction.scene import classify_scene
from bandsift.reading import open_reflectance, read_tray, save_overlay
from bandsift.report.spreadsheet import write_csv

ROWS_CHECKED = 16
TABLE_SETTINGS = ("sheet", "unit", "variable", "wavelengths")


@dataclass
class Outcome:
    """How many samples each class got, and how many were far from the training data or blank."""

    counts: Counter[str] = field(default_factory=Counter)
    far: int = 0
    blank: int = 0

    def describe(self) -> str:
        lines = [f"{count:>12,}  {name}" for name, count in self.counts.most_common()]
        if self.blank:
            lines.append(f"{self.blank:>12,}  without data")
        if self.far:
            lines.append(f"{self.far:,} lie far outside the training range; their confidence is 0.")
        return "\n".join(lines)


def predict_file(
    model: Model | str | Path,
    source: str | Path,
    output: str | Path,
    *,
    resample: bool = False,
    any_range: bool = False,
    unsure: float | None = None,
    strip_rows: int | None = None,
    **reading: Any,
) -> Outcome:
    """Classify `source`, and write a map (.tif) or a row for each spectrum or object (.csv).

    Below a confidence of `unsure`, the class is "Unsure". `reading` says how to read the source:
    `white`, `dark`, `mask`, `panel`, `saturation`, `variable`, `wavelengths`, `sheet` and `unit`.
    """
    model = model if isinstance(model, Model) else load_model(model)
    source, output = Path(source), Path(output)
    reading = {**model.about.reading, **{k: v for k, v in reading.items() if v is not None}}
    if ("white" in reading) != ("dark" in reading):
        raise InputError("Calibration needs both a white and a dark reference.")
    job = _Prediction(model, resample, any_range, unsure or 0, Outcome())
    tabular = is_table(source, model.about.trained_on)
    if output.suffix.lower() in (".tif", ".tiff") and not tabular:
        job.map_cube(open_reflectance(source, reading), output, strip_rows)
    elif output.suffix.lower() != ".csv":
        kinds = ".csv" if tabular else ".tif for a map, or .csv for a row for each object"
        raise InputError(f"{output}: for {source}, the output's name must end in {kinds}.")
    elif model.pipeline.radius:
        raise InputError(
            "This model looks at each pixel's neighbours, so it only maps cubes (.tif)."
        )
    elif tabular:
        from bandsift.io.table import load_table

        table = load_table(source, sample=False, **{k: reading.get(k) for k in TABLE_SETTINGS})
        job.label_rows(table.spectra, table.columns, output)
    else:
        objects = read_tray(source, reading)
        columns = objects[["pixels", "row", "column"]].to_dataframe().round(1).reset_index()
        job.label_rows(objects.spectra.assign_attrs(source=str(source)), columns, output)
        save_overlay(objects, source.stem, overlay_beside(output))
    return job.outcome


def is_table(source: Path, trained_on: str) -> bool:
    """A MAT file can be either, so it is taken to be what the model was trained on."""
    kind = format_of(source)
    return kind == "other" or (kind == "mat" and trained_on == "table")


def overlay_beside(output: Path) -> Path:
    return output.with_suffix(".overlay.png")


@dataclass
class _Prediction:
    model: Model
    resample: bool
    any_range: bool
    unsure: float
    outcome: Outcome

    def map_cube(self, cube: xr.DataArray, output: Path, strip_rows: int | None) -> None:
        about = self.model.about
        bands = plan_bands(about, cube, self.resample)
        cube = cube.isel(band=bands.indices)
        rows = np.unique(np.linspace(0, cube.sizes["y"] - 1, ROWS_CHECKED).round().astype(int))
        sampled = cube.isel(y=rows).values
        self._check(bands.convert(sampled[is_complete(sampled)]), cube)

        codes = Codes.beside(about.class_names)
        names, colours = dict(about.class_names), dict(about.colours)
        if self.unsure:
            names[codes.unsure], colours[codes.unsure] = UNSURE_NAME, UNSURE_COLOUR

        def layers() -> Iterator[tuple[int, NDArray]]:
            for strip in classify_scene(
                self.model.pipeline, cube, convert=bands.convert, strip_rows=strip_rows
            ):
                confidence = self._temper(strip.spectra, strip.confidence)
                classes = np.where(confidence < self.unsure, codes.unsure, strip.codes)
                for code, count in zip(*np.unique(classes, return_counts=True), strict=True):
                    self.outcome.counts[names[code]] += int(count)
                self.outcome.blank += int((~strip.valid).sum())
                both = np.full((2, *strip.valid.shape), codes.no_data, dtype=codes.dtype)
                both[:, strip.valid] = classes, np.round(100 * confidence)
                yield int(strip.rows[0]), both
            if not self.outcome.counts:
                raise InputError(
                    f"{cube.attrs['source']} has no pixel with data in all needed bands."
                )

        tags = {"DATASET": about.dataset, "PIPELINE": about.pipeline}
        write_map(output, cube, layers(), codes, names, colours, tags)

    def label_rows(self, data: xr.DataArray, columns: pd.DataFrame, output: Path) -> None:
        about = self.model.about
        bands = plan_bands(about, data, self.resample)
        values = data.values[:, bands.indices]
        valid = is_complete(values)
        if not valid.any():
            raise InputError(
                f"{data.attrs['source']} has no spectrum or object with all needed bands."
            )
        spectra = bands.convert(values[valid])
        self._check(spectra, data)
        codes, confidence = self.model.pipeline.classify(spectra)
        confidence = self._temper(spectra, confidence)
        names = np.where(
            confidence < self.unsure, UNSURE_NAME, [about.class_names[c] for c in codes]
        )
        self.outcome.counts.update(names.tolist())
        self.outcome.blank = int((~valid).sum())
        answers = pd.DataFrame(
            {"predicted": names, "confidence": confidence.round(4)}, index=np.flatnonzero(valid)
        )
        if columns.columns.empty:
            columns = pd.DataFrame({"spectrum_number": np.arange(len(valid)) + 1})
        write_csv(pd.concat([columns, answers], axis=1), output)

    def _check(self, spectra: NDArray, data: xr.DataArray) -> None:
        if not self.any_range:
            check_range(self.model.about, spectra, data.attrs["source"])

    def _temper(self, spectra: NDArray, confidence: NDArray) -> NDArray:
        """A model knows nothing of spectra far from all that it has seen."""
        if self.any_range:
            return confidence
        far = is_far(self.model.about, spectra)
        self.outcome.far += int(far.sum())
        return np.where(far, 0, confidence)
