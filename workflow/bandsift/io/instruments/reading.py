"""What each format's reader hands back."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from bandsift.errors import InputError

COUNTS = "raw counts"
DIVIDED = "The target is divided by its white reference."


@dataclass
class Reading:
    """The spectra (spectrum, band) of one file, which usually holds one."""

    positions: np.ndarray
    values: np.ndarray
    unit: str | None
    quantity: str  # Such as 'reflectance'; empty if the file does not say.
    note: str = ""
    width: float | None = None  # The stated resolution, in the unit of the positions.


def import_extra(module: str, path: Path, format_name: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"{path} is {format_name}, which needs the extra `instruments`. Install it: "
            "pip install 'bandsift[instruments]', or in a checkout make install EXTRAS=instruments."
        ) from None


def divide(target: np.ndarray, white: np.ndarray) -> np.ndarray:
    return np.divide(target, white, out=np.full(len(target), np.nan), where=white != 0)


def offer_others(taken: str, held: Iterable[str]) -> str:
    others = [repr(name) for name in held if name not in (taken, COUNTS)]
    return f"`variable` could name {' or '.join(others)} instead." if others else ""


def refuse_axis(path: Path, unit: str) -> InputError:
    return InputError(
        f"{path} is no optical spectrum: its axis is in '{unit}', not wavelengths or wavenumbers."
    )
