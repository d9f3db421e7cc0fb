"""How models of formats 1 and 2, which have no detector, catch data of another kind."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from bandsift.errors import InputError
from bandsift.prediction.model import Description

BRIGHTER, DARKER = 3, 5
# Cloud, water or an empty tray may fill nearly all of a scene, but leave something familiar.
# A wrong unit leaves nothing.
LEAST_FAMILIAR_SHARE = 0.001
FAMILIAR_MARGIN = 0.25


def is_far(about: Description, spectra: NDArray) -> NDArray[np.bool_]:
    """Which spectra are far too bright or dark, or miss most bands' range by its own width."""
    brightness = np.abs(spectra).mean(axis=1)
    assert about.brightness is not None
    darkest, brightest = about.brightness
    return (
        (_share_outside(about, spectra, margin=1) > 0.5)
        | (brightness > BRIGHTER * brightest)
        | (brightness < darkest / DARKER)
    )


def check_range(
    about: Description, source: object, batches: Iterable[NDArray], sample: NDArray | None = None
) -> None:
    """Refuse spectra that are mostly far, with next to none familiar.

    If a `sample` of them passes, the `batches` are not read.
    """
    if sample is not None and len(sample) and not _is_foreign(*_tally(about, sample)):
        return
    counts, ends = np.zeros(3), []
    for spectra in filter(len, batches):
        counts += _tally(about, spectra)
        ends.append(np.percentile(spectra, [1, 99]))
    if _is_foreign(*counts):
        raise InputError(
            f"{source} holds values from {np.min(ends):.4g} to {np.max(ends):.4g}, but the model "
            f"was trained on {min(about.lowest):.4g} to {max(about.highest):.4g}. Is one of them "
            "radiance, raw counts or on another scale? Calibrate the data (--white, --dark) or "
            "convert it. If the values are right, pass --any-range."
        )


def _tally(about: Description, spectra: NDArray) -> tuple[int, int, int]:
    far = is_far(about, spectra)
    familiar = ~far & (_share_outside(about, spectra, FAMILIAR_MARGIN) <= 0.25)
    return len(spectra), int(far.sum()), int(familiar.sum())


def _is_foreign(total: float, far: float, familiar: float) -> bool:
    return far > total / 2 and familiar < LEAST_FAMILIAR_SHARE * total


def _share_outside(about: Description, spectra: NDArray, margin: float) -> NDArray:
    """Each spectrum's share of bands outside the training range, widened by `margin` widths."""
    lowest, highest = np.array(about.lowest), np.array(about.highest)
    room = margin * (highest - lowest)
    return ((spectra < lowest - room) | (spectra > highest + room)).mean(axis=1)
