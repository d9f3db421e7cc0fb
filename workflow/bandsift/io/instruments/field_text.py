"""The text files of field spectroradiometers: Spectral Evolution's SED, and SVC's and GER's SIG."""

import re
from pathlib import Path

import numpy as np

from bandsift.errors import InputError
from bandsift.io.instruments.columns import split_text
from bandsift.io.instruments.reading import COUNTS, Reading
from bandsift.io.tables.words import result_named

FROM_PERCENT = "Percent is converted to fractions."


def read_sed(path: Path, variable: str | None = None) -> Reading:
    above, names, numbers = split_text(path, "data:")
    stated = re.search(r"(?im)^channels:\s*(\d+)", "\n".join(above))
    if stated and int(stated[1]) > len(numbers):
        raise InputError(f"{path} has {len(numbers)} of its {stated[1]} channels. Copy it again.")

    def column(pattern: str) -> int | None:
        return next((at for at, name in enumerate(names) if re.search(pattern, name, re.I)), None)

    positions = numbers[:, column("^wvl|^wave") or 0]
    if result := column(r"^(reflect|transm|absorb)(?!.*log)|^tgt\.?/ref"):
        name = names[result]
        scale, note = (100, FROM_PERCENT) if "%" in name else (1, "")
        quantity = result_named(name) or "reflectance"
        return Reading(positions, numbers[None, :, result] / scale, "nm", quantity, note)
    if not (target := column(r"target|tgt")):
        raise InputError(f"{path} has no column of reflectance or of the target. Export it again.")
    if not (reference := column(r"\bref\b")):
        is_calibrated = "rad" in names[target].lower()
        return Reading(
            positions, numbers[None, :, target], "nm", "radiance" if is_calibrated else COUNTS
        )
    white = np.where(numbers[:, reference] == 0, np.nan, numbers[:, reference])
    note = "The target is divided by its reference."
    return Reading(positions, numbers[None, :, target] / white, "nm", "reflectance", note)


def read_sig(path: Path, variable: str | None = None) -> Reading:
    numbers = split_text(path, "data=")[2]
    if numbers.shape[1] != 4:
        raise InputError(
            f"{path} has {numbers.shape[1]} columns, not wavelength, reference, target and "
            "reflectance. Export it again."
        )
    return Reading(numbers[:, 0], numbers[None, :, 3] / 100, "nm", "reflectance", FROM_PERCENT)
