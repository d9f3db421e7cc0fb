"""Bruker OPUS files."""

from pathlib import Path

import numpy as np

from bandsift.errors import InputError, offer_choices
from bandsift.io.faults import reading
from bandsift.io.instruments.reading import COUNTS, Reading, import_extra, offer_others, refuse_axis

# brukeropus's names for the blocks that hold a sample's spectrum, in order of preference.
BLOCKS = {
    "a": "absorbance",
    "r": "reflectance",
    "t": "transmittance",
    "logr": "log reflectance",
    "km": "Kubelka-Munk",
    "atr": "ATR",
    "ra": "Raman",
    "e": "emission",
    "pas": "photoacoustic",
    "sm": COUNTS,
}
UNITS = {"WN": "cm-1", "MI": "µm", "NM": "nm"}


def read_opus(path: Path, variable: str | None = None) -> Reading:
    """`variable` names the block, such as 'transmittance'."""
    library = import_extra("brukeropus", path, "a Bruker OPUS file")
    with reading(path, "an OPUS file"):
        file = library.read_opus(str(path))
        # Where a block comes twice, its plain name is the latest version, which OPUS shows.
        held = {name: key for key, name in BLOCKS.items() if key in file.all_data_keys}
        if not held:
            raise InputError(
                f"{path} holds no sample spectrum: only interferograms or a background, or it was "
                "cut short. Compute the spectrum in OPUS, or copy the file again."
            )
        wanted = (name for name in held if variable is None or variable.lower() == name.lower())
        if (quantity := next(wanted, None)) is None:
            raise InputError(f"{path} has no block '{variable}'. {offer_choices(variable, held)}")
        block = getattr(file, held[quantity])
        if (unit := UNITS.get(block.params.dxu)) is None:
            raise refuse_axis(path, block.params.dxu)
        note = offer_others(quantity, held)
        width = file.res if unit == "cm-1" else None
        return Reading(block.x, np.atleast_2d(block.y), unit, quantity, note, width)
