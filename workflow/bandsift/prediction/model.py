"""The model file: a skops archive of the fitted estimators, with a JSON member that describes them."""

import io
import json
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from bandsift import __version__
from bandsift.errors import InputError
from bandsift.files import atomic_path
from bandsift.pipeline import Pipeline
from bandsift.storage import dump_estimators, load_estimators

FORMAT_VERSION = 1
DESCRIPTION = "bandsift.json"
PARTS = ("chain", "features", "selected", "classifier")
MAX_UNPACKED_BYTES = 8 * 2**30


class Description(BaseModel):
    """What a model was trained on, and what it needs. Lists run over the needed raw bands."""

    format_version: int = FORMAT_VERSION
    versions: dict[str, str]
    dataset: str
    pipeline: str
    trained_on: str  # scene, table or trays
    n_samples: int
    class_names: dict[int, str]
    colours: dict[int, str]
    bands: list[int]
    file_bands: int
    wavelengths: list[float] | None
    lowest: list[float]
    highest: list[float]
    brightness: tuple[float, float]  # the least and the most that a sample's mean magnitude was
    # How raw scans were read: `panel`, `saturation` and `objects`.
    reading: dict[str, Any]


class Model(NamedTuple):
    about: Description
    pipeline: Pipeline


def save_model(model: Model, path: Path) -> None:
    archive = io.BytesIO(dump_estimators({part: getattr(model.pipeline, part) for part in PARTS}))
    with zipfile.ZipFile(archive, "a") as members:
        members.writestr(DESCRIPTION, model.about.model_dump_json(indent=1))
    with atomic_path(path) as scratch:
        scratch.write_bytes(archive.getvalue())


def load_model(path: str | Path) -> Model:
    """Read a model file. Nothing in it is run, and it can hold only bandsift's own estimators."""
    try:
        with zipfile.ZipFile(path) as members:
            if sum(member.file_size for member in members.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**30} GiB.")
            about = json.loads(members.read(DESCRIPTION))
        if about["format_version"] > FORMAT_VERSION:
            raise InputError(f"its format, {about['format_version']}, needs a newer bandsift.")
        parts = load_estimators(Path(path).read_bytes())
        return Model(Description.model_validate(about), Pipeline(**parts))
    except InputError as error:
        raise InputError(f"{path} cannot be loaded: {error}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError, ValidationError) as error:
        raise InputError(
            f"{path} is not a bandsift model, or is damaged. A run writes one as "
            "results/<dataset>/model.skops."
        ) from error
