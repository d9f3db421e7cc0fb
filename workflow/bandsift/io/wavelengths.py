"""Band positions in any usual unit, as nanometres."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bandsift.errors import InputError

# As typed, or as R's make.names leaves it. The /cm2 of an irradiance is not this unit.
PER_CENTIMETRE = r"cm[\^* ({]*[-−–._]1(?!\d)|(?:1 ?)?/ ?cm(?![\^*]*[23])"
SPELLINGS = {
    "nm": r"nm|nanomet(?:er|re)s?",
    "µm": r"[uμ]m|microns?|micromet(?:er|re)s?",
    "mm": r"mm|millimet(?:er|re)s?",
    "m-1": r"m[\^* ({]*[-−–]1|1 ?/ ?m",
    "cm-1": rf"{PER_CENTIMETRE}|wave ?numbers?|wn|raman[ _]?shifts?|wellenzahl(?:en)?|波数"
    r"|n[ouú]m\w+ d\w*\W+ond[ae]s?",
    "cm": r"cm|centimet(?:er|re)s?",
    "m": r"m|met(?:er|re)s?",
    "Å": r"å|angstroms?|ångströms?",
    "GHz": r"ghz",
    "MHz": r"mhz",
    "index": r"index",
}
NANOMETRES_PER = {"nm": 1.0, "µm": 1e3, "mm": 1e6, "cm": 1e7, "m": 1e9, "Å": 0.1}
NANOMETRES_TIMES = {"cm-1": 1e7, "m-1": 1e9, "GHz": 299_792_458.0, "MHz": 299_792_458e3}
# No optical instrument works below this many nanometres, or above as many micrometres.
SHORTEST_NM = 100
# Larger figures without a unit could as well be wavenumbers.
LONGEST_ASSUMED_NM = 3300


class BandList(NamedTuple):
    """Bands as a file states them. Widths without a unit are in that of the positions."""

    positions: np.ndarray
    unit: str | None = None
    widths: np.ndarray | None = None
    width_unit: str | None = None
    source: object = "`wavelengths`"


def find_unit(text: str | None) -> str | None:
    """The unit (a key of `SPELLINGS`) that a text such as 'Wavelength (µm)' names, if any."""
    folded = unicodedata.normalize("NFKC", text or "").casefold()
    for unit, spelling in SPELLINGS.items():
        if re.search(rf"(?<![^\W\d_])(?:{spelling})(?![^\W\d_])", folded):
            return unit
    return None


def spectral_unit(text: str | None) -> str | None:
    """nm, µm or cm-1, if `text` names it."""
    return unit if (unit := find_unit(text)) in ("nm", "µm", "cm-1") else None


def are_band_numbers(values: ArrayLike) -> bool:
    """Whether `values` only count the bands, from 0 or 1."""
    numbers = np.asarray(values, dtype=float)
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def choose_unit(bands: BandList, unit: str | None, notes: list[str]) -> str | None:
    """The user's `unit`, or else the file's. With neither, large positions are an error."""
    stated = find_unit(bands.unit)
    if unit and stated and find_unit(unit) != stated:
        notes.append(f"The file speaks of {stated}, but `unit` says {unit}, which is used.")
    if not (unit or stated) and (high := bands.positions.max()) > LONGEST_ASSUMED_NM:
        raise InputError(
            f"{bands.source}: the bands lie at {bands.positions.min():g} to {high:g} with no unit, "
            "which could be wavenumbers or nanometres. Set `unit` (--unit) to cm-1 or nm, or "
            "state it in the file."
        )
    return unit or stated


def to_nanometres(
    values: ArrayLike, unit: str | None, source: object
) -> tuple[np.ndarray, list[str]]:
    """`values` in nm, in the order given, and notes on what was converted or assumed.

    `unit` is any spelling of a unit. Without one that is known, the size of the values decides
    between nanometres, micrometres and metres. Errors name `source`.
    """
    given = np.asarray(values)
    # By way of text, 450.1 in single precision stays 450.1.
    positions = (given.astype(str) if given.dtype == np.float32 else given).astype(float).ravel()
    if (bad := ~(np.isfinite(positions) & (positions > 0))).any():
        raise InputError(
            f"{source}: the wavelength of band {bad.argmax() + 1} is {positions[bad][0]:g}. "
            "Wavelengths must be positive numbers: correct it, or give a list as `wavelengths`."
        )
    low, high = positions.min(), positions.max()
    by_size = "nm" if high >= SHORTEST_NM else "µm" if high > 1e-3 else "m"
    stated = find_unit(unit)
    span = f"{low:g} to {high:g}"
    if stated is None or stated == "index":
        used = by_size
        notes = [f"The wavelengths ({span}) have no known unit and are taken to be in {used}."]
    elif (stated, by_size) == ("nm", "µm") or (
        stated not in ("nm", "Å") and low * NANOMETRES_PER.get(stated, 0) >= 1000 * SHORTEST_NM
    ):
        used = by_size
        notes = [f"The wavelengths ({span}) are said to be in {stated}, but can only be {used}."]
    else:
        used = stated
        notes = [] if used == "nm" else [f"Band positions are converted from {used} to nm."]
    if used in NANOMETRES_TIMES:
        return NANOMETRES_TIMES[used] / positions, notes
    # Rounding removes the noise of the product: 0.4505 µm is exactly 450.5 nm.
    return np.round(positions * NANOMETRES_PER[used], 9), notes


def widths_in_nanometres(
    widths: ArrayLike, unit: str | None, positions: ArrayLike, centres: np.ndarray
) -> np.ndarray:
    """Band widths in nm, given the bands' `positions` as the file states them and in nm.

    Without a `unit`, a width is in that of the positions. It is the same share of its band's
    position in any unit, wavenumbers included.
    """
    given = np.asarray(widths).astype(str).astype(float).ravel()
    if (stated := find_unit(unit)) in NANOMETRES_PER:
        return np.round(given * NANOMETRES_PER[stated], 9)
    share = given / np.asarray(positions, dtype=float).ravel()
    # Widths in nm beside wavelengths in µm.
    return given if np.nanmedian(share) > 1 else np.round(share * centres, 6)


def wavelength_attributes(unit: str | None) -> dict[str, str]:
    """Wavelengths are always in nm. Those given as wavenumbers are marked, to be shown as such."""
    return {"units": "nm"} | ({"given_in": "cm-1"} if find_unit(unit) == "cm-1" else {})


def band_order(count: int, centres: np.ndarray | None, notes: list[str]) -> np.ndarray:
    """The file's bands, from 0, by rising wavelength if that is known. Adds to `notes`."""
    order = np.arange(count) if centres is None else np.argsort(centres, kind="stable")
    if (np.diff(order) != 1).any():
        notes.append("The bands are put in order of wavelength, and keep their numbers.")
    return order
