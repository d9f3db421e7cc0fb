"""Sentences as HTML, with the names of commands and settings set as code."""

import re
from collections.abc import Collection

from markupsafe import Markup, escape

_CODE = re.compile(r"(?<![^\s(])`([a-z-][a-z0-9_ :.-]*)`(?![^\s.,;:)])")


def mark_code(text: str, names: Collection[str]) -> Markup:
    """`names` come from the user's data. Their backticks stay, as does all their other text."""
    parts = _CODE.split(text)
    for place in range(1, len(parts), 2):
        quoted = f"`{parts[place]}`"
        is_theirs = any(quoted in name for name in names)
        parts[place] = quoted if is_theirs else Markup("<code>{}</code>").format(parts[place])
    return Markup().join(map(escape, parts))
