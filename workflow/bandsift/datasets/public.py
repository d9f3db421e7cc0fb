"""Public scenes, from a name to the settings of a user's own scene."""

from pathlib import Path
from typing import Any

from bandsift.errors import InputError, offer_choices
from bandsift.io.catalog import read_catalog
from bandsift.locations import INDIAN_PINES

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


def find_public(dataset: str, scene: str, catalog_file: Path | None) -> dict[str, Any]:
    """The settings that a scene's name stands for. A catalogue's scene is not yet fetched."""
    if scene in BUNDLED:
        return BUNDLED[scene]
    catalog = read_catalog(catalog_file)
    if scene not in catalog:
        raise InputError(
            f"datasets.{dataset}.scene: unknown name '{scene}'. "
            + offer_choices(scene, [*BUNDLED, *catalog])
        )
    # A recipe hashes this object without its URLs, so a new mirror reruns nothing.
    return {"public": catalog[scene]}


def fetch_public(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings with a catalogue's scene replaced by its downloaded files."""
    if "public" not in settings:
        return settings
    from bandsift.io.download import fetch_scene

    scene = settings["public"]
    return {**settings, **scene.model_dump(exclude_none=True), **fetch_scene(scene)}
