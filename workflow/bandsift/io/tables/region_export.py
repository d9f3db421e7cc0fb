"""ENVI's text export of regions of interest, which serves as a scene's labels or as a table."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bandsift.errors import InputError
from bandsift.io.tables.cells import Row
from bandsift.io.text import read_text


class RegionExport(NamedTuple):
    names: list[str]  # Of the regions, in the file's order.
    counts: list[int]  # Their numbers of points.
    headings: list[str]
    points: list[Row]
    image_size: tuple[int, int] | None  # The rows and columns that they were drawn on.

    def for_each_point(self, of_region: list) -> np.ndarray:
        return np.repeat(of_region, self.counts)


def is_region_export(path: Path) -> bool:
    with path.open("rb") as file:
        # Without its zero bytes, UTF-16 shows its words too.
        start = file.read(4096).replace(b"\0", b"")
    return bool(re.search(rb"(?im)^\W*;\s*(Number of ROIs|ROI name):", start))


def read_region_export(path: Path) -> RegionExport:
    # A spreadsheet pads each line with its separator.
    lines = [line.lstrip().rstrip(",; \t") for line in read_text(path).splitlines()]
    header = "\n".join(line for line in lines if line.startswith(";"))
    names = re.findall(r"(?im)^;\s*ROI name:[ \t]*(.*)", header)
    counts = [int(count) for count in re.findall(r"(?im)^;\s*ROI npts:\s*(\d+)", header)]
    if len(names) != len(counts):
        raise InputError(f"{path} does not count each region's points. Export it again from ENVI.")
    points = [
        Row(number, "\t".join(line.replace(",", " ").split()))
        for number, line in enumerate(lines, 1)
        if line and not line.startswith(";")
    ]
    if len(points) != sum(counts):
        raise InputError(
            f"{path} lists {len(points)} points where its header counts {sum(counts)}. "
            "Export it again."
        )
    heading = re.search(r"(?im)^;([^:\n]*\b(X[ \t,]+(File )?Y|B1)\b.*)", header)
    headings = re.findall(r"(?i)(?:File|Map) [XY]|[^\s,]+", heading[1]) if heading else []
    size = re.search(r"(?im)^;\s*File Dimension:\s*(\d+)\s*x\s*(\d+)", header)
    return RegionExport(
        names, counts, headings, points, (int(size[2]), int(size[1])) if size else None
    )
