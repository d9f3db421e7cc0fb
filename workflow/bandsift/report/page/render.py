"""Sections as one HTML page, with each figure and table also saved as a file."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import jinja2
import matplotlib

from bandsift import __version__
from bandsift.report.figures.style import SETTINGS
from bandsift.report.page.blocks import Attachment, Block, Folded, Picture, Table
from bandsift.report.page.pictures import save_pictures
from bandsift.report.page.prose import mark_code
from bandsift.report.spreadsheet import write_csv


def render_page(
    header: Mapping[str, str | None],
    sections: Mapping[str, Iterable[Block]],
    folder: Path,
    model_column: str,
    processes: int = 1,
    names: Collection[str] = (),
) -> str:
    """`header` gives the page's name, outline and credit. Sections are drawn as they are read.

    `names` are those in the user's data, which sentences may quote.
    """
    pictures: list[Picture] = []
    figures, tables = folder / "figures", folder / "tables"

    def settle(blocks: Iterable[Block]) -> list:
        settled: list = []
        for block in blocks:
            if isinstance(block, Table | Attachment):
                data = block.data if block.data is not None else block.cells  # type: ignore[union-attr]
                write_csv(
                    data.rename(columns={"model": model_column}), tables / f"{block.name}.csv"
                )
            if isinstance(block, Picture):
                pictures.append(block)
            if isinstance(block, Folded):
                settled.append(replace(block, blocks=settle(block.blocks)))
            elif not isinstance(block, Attachment):
                settled.append(block)
        return settled

    for place in (figures, tables):
        place.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context(SETTINGS):
        contents = {title: settle(blocks) for title, blocks in sections.items()}
        drawings = save_pictures(pictures, figures, processes)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bandsift.report.page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["prose"] = partial(mark_code, names=[n for n in names if "`" in n])
    return environment.get_template("report.html").render(
        **header,
        sections={title: blocks for title, blocks in contents.items() if blocks},
        drawings=drawings,
        version=__version__,
    )
