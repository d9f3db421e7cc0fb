"""For each kind of dataset, the recipe that reads its samples and the files that it depends on."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bandsift.config.datasets import Dataset, PublicScene, Table, Trays
from bandsift.errors import InputError, offer_choices
from bandsift.io.catalog import read_catalog
from bandsift.io.companions import files_of
from bandsift.locations import INDIAN_PINES
from bandsift.planning.recipe import Recipe

BUNDLED = {
    "indian-pines": {
        "cube": INDIAN_PINES,
        "labels": INDIAN_PINES,
        "variable": "cube",
        "labels_variable": "labels",
        "credit": "AVIRIS, 12 June 1992. Collected and labelled by Baumgardner, Biehl and "
        "Landgrebe, Purdue University (doi:10.4231/R7RX991C), CC BY 3.0.",
    }
}


def scene_source(name: str, dataset: Dataset, catalog_file: Path | None) -> Recipe:
    if not isinstance(dataset, PublicScene):
        settings = dataset.model_dump(exclude_none=True)
    elif dataset.scene in BUNDLED:
        settings = BUNDLED[dataset.scene]
    else:
        catalog = read_catalog(catalog_file)
        if dataset.scene not in catalog:
            raise InputError(
                f"datasets.{name}.scene: unknown name '{dataset.scene}'. "
                + offer_choices(dataset.scene, [*BUNDLED, *catalog])
            )
        # The entry goes as an object, which a recipe knows by its content and not its mirrors.
        settings = {"public": catalog[dataset.scene]}
    return Recipe("scene_samples", settings, sources=_files(settings.values()))


def table_source(dataset: Table) -> Recipe:
    settings = dataset.model_dump(exclude_none=True)
    # `labels` is a second file, or else the name of a sheet.
    if dataset.labels and Path(dataset.labels).is_file():
        settings["labels"] = Path(dataset.labels)
    sources = [value for value in settings.values() if isinstance(value, Path)]
    return Recipe("table_samples", settings, sources=sources)


def list_trays(dataset: Trays) -> tuple[Recipe, dict[str, Recipe]]:
    """The recipe that joins the trays, and one for each tray, which knows nothing of labels."""
    from bandsift.io.captures import read_captures

    captures = read_captures(dataset.captures, sheet=dataset.sheet)
    shared = dataset.model_dump(include={"panel", "saturation", "objects"}, exclude_none=True)
    trays = {}
    for capture in captures:
        files = {key: getattr(capture, key) for key in ("scan", "white", "dark", "mask")}
        settings = {**shared, **{key: path for key, path in files.items() if path}}
        trays[capture.name] = Recipe("tray_objects", settings, sources=_files(settings.values()))
    rows = [
        {key: getattr(capture, key) for key in ("name", "labels", "count", "columns")}
        for capture in captures
    ]
    settings = {"captures": dataset.captures, "sample": dataset.sample, "trays": rows}
    return Recipe("tray_samples", settings), trays


def _files(values: Iterable[Any]) -> list[Path]:
    paths = (file for value in values if isinstance(value, Path) for file in files_of(value))
    return list(dict.fromkeys(paths))
