"""The catalogue of public scenes. The Snakefile reads it, so it imports nothing heavy."""

from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from bandsift.errors import InputError
from bandsift.io.text import read_text
from bandsift.locations import RESOURCES

FileName = Annotated[str, Field(pattern=r"^[^./\\][^/\\]*$")]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class RemoteArchive(_Entry):
    """A zip file. It needs no checksum of its own, as each member has one."""

    name: FileName
    urls: list[str]
    sha256: Sha256 | None = None


class RemoteFile(_Entry):
    """A file at any of `urls`, or else the member of `archive` that has the same name."""

    name: FileName
    sha256: Sha256
    urls: list[str] = []
    archive: RemoteArchive | None = None


class CatalogScene(_Entry):
    """A public scene. With `test_labels`, `labels` is the training map of a fixed split.

    `sensor_bands` gives each band's number on the sensor, which shows where bands were removed.
    """

    title: str
    credit: str
    notes: list[str] = []
    cube: RemoteFile
    labels: RemoteFile
    test_labels: RemoteFile | None = None
    variable: str | None = None
    labels_variable: str | None = None
    class_names: dict[int, str]
    wavelengths: list[float] | None = None
    sensor_bands: list[int] | None = None

    @property
    def files(self) -> dict[str, RemoteFile]:
        """The scene's files under the keys cube, labels and, if it has them, test_labels."""
        files = {"cube": self.cube, "labels": self.labels, "test_labels": self.test_labels}
        return {role: file for role, file in files.items() if file}

    @field_validator("wavelengths", mode="before")
    @classmethod
    def _spread_nominal_range(cls, value: Any) -> Any:
        match value:
            case {"first": first, "last": last, "count": count}:
                return [round(first + (last - first) * i / (count - 1), 2) for i in range(count)]
        return value

    @field_validator("sensor_bands", mode="before")
    @classmethod
    def _expand_ranges(cls, value: Any) -> Any:
        match value:
            case {"ranges": ranges}:
                return [band for first, last in ranges for band in range(first, last + 1)]
        return value


def read_catalog(path: str | Path | None = None) -> dict[str, CatalogScene]:
    """The scenes of a catalogue by name; by default, those that bandsift ships."""
    path = path or RESOURCES / "scenes.yaml"
    try:
        entries = yaml.safe_load(read_text(path))
        return {name: CatalogScene.model_validate(entry) for name, entry in entries.items()}
    except (yaml.YAMLError, ValidationError, AttributeError) as error:
        raise InputError(f"{path} is not a scene catalogue. Correct this: {error}") from error
