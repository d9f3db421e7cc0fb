"""The colours of classes, in figures and in maps."""

from collections.abc import Iterable

UNKNOWN_COLOUR = "#000000"
# Six of Paul Tol's bright hues. Each further colour is the one farthest in CIELAB from all before
# it, under normal sight and under simulated protanopia, deuteranopia and tritanopia.
_COLOURS = """
#4477aa #ee6677 #228833 #ccbb44 #66ccee #aa3377 #442299 #aa77ff #443311 #660066
#99ccbb #004444 #eeaa77 #bb2200 #556644 #9999ee #6655bb #aa8800 #aa88aa #ccddaa
#66aa88 #223322 #cc7755 #dddd44 #dd1166 #00eeee #cc1199 #662288 #cc66cc #99aa44
#990055 #5566ee #ff88cc #ffcc77 #881166 #3344bb #cc5533 #bb6688 #440077 #666611
"""


def colour_of(number: int) -> str:
    """Colours that stay apart under colour blindness. They repeat after forty."""
    colours = _COLOURS.split()
    return colours[number % len(colours)]


def palette(count: int) -> list[str]:
    return list(map(colour_of, range(count)))


def name_unknown(class_names: Iterable[str]) -> str:
    """What a model calls the spectra that it rejects. A user's class may have the plain name."""
    return "Unknown (never seen)" if "unknown" in map(str.casefold, class_names) else "Unknown"
