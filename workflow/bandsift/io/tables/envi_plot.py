"""ENVI's text export of plotted spectra, which names each column on a line of its own."""

import re
from pathlib import Path

from bandsift.io.tables.cells import Row
from bandsift.io.tables.words import names_the_axis
from bandsift.io.text import read_text


def is_plot_export(path: Path) -> bool:
    with path.open("rb") as file:
        return b"ENVI ASCII Plot File" in file.read(30)


def read_plot_rows(path: Path) -> list[Row]:
    """The same spectra as columns under a row of names."""
    names, rows = [], []
    for number, line in enumerate(read_text(path).splitlines()[1:], 2):
        # After ~~ comes the colour of the line.
        if named := re.fullmatch(r"Column \d+:\s*(.*?)(~~.*)?", line.strip()):
            names.append(named[1])
        elif line.strip():
            rows.append(Row(number, "\t".join(line.split())))
    axis = names[0] if names and names_the_axis(names[0]) else "band"
    return [Row(1, "\t".join([axis, *names[1:]])), *rows]
