"""The pieces that a page is made of. All text in them is plain text."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Caution:
    text: str


@dataclass(frozen=True)
class Bullets:
    lines: list[str]


@dataclass(frozen=True)
class Picture:
    """A figure as a data URI."""

    uri: str
    caption: str


@dataclass(frozen=True)
class Table:
    """Cells as text. The first `labels` columns and the last `prose` ones are set flush left."""

    cells: pd.DataFrame
    labels: int = 1
    prose: int = 0


@dataclass(frozen=True)
class Folded:
    """Detail that opens on a click."""

    summary: str
    blocks: list["Block"] = field(default_factory=list)


Block = Heading | Paragraph | Caution | Bullets | Picture | Table | Folded


def decimal(value: float, digits: int = 1, spread: float | None = None) -> str:
    """A number for a table, with its standard deviation if there is one; a dash if undefined."""
    if pd.isna(value):
        return "–"
    return f"{value:.{digits}f}" + ("" if pd.isna(spread) else f" ± {spread:.{digits}f}")


def title_of(pipeline: tuple[str, ...]) -> str:
    return " / ".join(pipeline)
