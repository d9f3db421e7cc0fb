"""Errors that are the user's to fix."""

import math
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from numbers import Integral
from typing import TypeVar

Entry = TypeVar("Entry")


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the remedy."""


def offer_choices(given: object, choices: Iterable[object], most: int = 40) -> str:
    """A sentence that suggests the nearest valid name and lists the rest."""
    names = [str(choice) for choice in choices]
    by_folded = {name.casefold(): name for name in names}
    nearest = get_close_matches(str(given).casefold(), by_folded, n=1)
    hint = f"Did you mean '{by_folded[nearest[0]]}'? " if nearest else ""
    listed = ", ".join(names[:most]) + (", …" if len(names) > most else "")
    return f"{hint}Choices: {listed or 'none'}."


def look_up(entries: Mapping[str, Entry], name: str, kind: str) -> Entry:
    if name not in entries:
        raise InputError(f"'{name}' is no {kind}. {offer_choices(name, entries)}")
    return entries[name]


def check_count(setting: str, value: object, least: int, most: float = math.inf) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{setting} must be a whole number {limits}, not {value!r}.")
