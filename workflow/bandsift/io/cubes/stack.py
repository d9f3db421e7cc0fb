"""The cubes of several detectors as one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bandsift.errors import InputError
from bandsift.io.cubes.raster import Raster


def stack_bands(parts: list[Raster]) -> Raster:
    """The bands of each in turn. The first gives the map, the unit and what means no data."""
    first = parts[0]
    if any(part.shape[:2] != first.shape[:2] for part in parts):
        raise InputError(f"{first.path}: its cubes differ in size. Name one as `variable`.")

    def joined(name: str, default: Any = None) -> np.ndarray:
        return np.concatenate(
            [
                np.broadcast_to(
                    default if (own := getattr(part, name)) is None else own, part.shape[2]
                )
                for part in parts
            ]
        )

    return replace(
        first,
        shape=(*first.shape[:2], sum(part.shape[2] for part in parts)),
        read=Stacked(parts),
        gain=joined("gain"),
        offset=joined("offset"),
        wavelengths=joined("wavelengths"),
        fwhm=joined("fwhm") if all(part.fwhm is not None for part in parts) else None,
        good=joined("good", True),
    )


@dataclass(frozen=True)
class Stacked:
    parts: list[Raster]

    def __call__(self, rows: slice, columns: slice, bands: np.ndarray) -> np.ndarray:
        pieces = []
        for part in self.parts:
            if len(own := bands[(bands >= 0) & (bands < part.shape[2])]):
                pieces.append(part.read(rows, columns, own))
            bands = bands - part.shape[2]
        return np.concatenate(pieces, axis=2)
