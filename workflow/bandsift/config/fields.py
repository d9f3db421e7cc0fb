"""Building blocks of the settings models."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from bandsift.errors import offer_choices

Item = TypeVar("Item")


class Settings(BaseModel):
    """A mapping that knows its keys, and suggests the nearest for any other."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key '{key}'. {offer_choices(key, cls.model_fields)}")
        return given


def one_of(choices: Collection[str]) -> AfterValidator:
    def check(given: str) -> str:
        if given.lower() not in choices:
            raise ValueError(f"unknown name '{given}'. {offer_choices(given, choices)}")
        return given.lower()

    return AfterValidator(check)


def by_method(models: Mapping[str, type[Settings]]) -> BeforeValidator:
    """Validate an entry with the model that its `method` key names."""

    def choose(given: Any) -> Settings:
        if not isinstance(given, Mapping) or not given.get("method"):
            raise ValueError(f"needs a `method` key. Choices: {', '.join(models)}.")
        method = str(given["method"]).lower()
        if method not in models:
            raise ValueError(f"unknown method '{method}'. {offer_choices(method, models)}")
        return models[method].model_validate({**given, "method": method})

    return BeforeValidator(choose)


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def _existing_file(path: Path) -> Path:
    path = Path(str(path).replace("\\", "/")).expanduser()
    if not path.is_file():
        raise ValueError(f"there is no file '{path}'. Relative paths start at {Path.cwd()}.")
    return path


Several = Annotated[list[Item], BeforeValidator(_as_list)]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(gt=0, lt=1)]
File = Annotated[Path, AfterValidator(_existing_file)]
