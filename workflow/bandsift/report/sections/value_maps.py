"""The exported map of a quantity, and where each split's models err."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bandsift.report.cautions import on_position
from bandsift.report.exported_map import read_values
from bandsift.report.figures.keys import QuantityKey
from bandsift.report.figures.maps import grid_of
from bandsift.report.figures.values import draw_value_maps
from bandsift.report.findings import Findings, where
from bandsift.report.page.blocks import Block, Caution, Heading, Picture, file_name, title_of
from bandsift.report.sections.maps import MOST_MAPS


def value_map_section(findings: Findings) -> Iterator[Block]:
    if not findings.is_scene:
        return
    samples, measured = findings.samples, findings.samples.label.values
    key = QuantityKey.of(samples.attrs["target"], measured)
    if findings.own_map:
        exported, _ = read_values(findings.own_map, np.empty((0, 2), dtype=np.intp))
        grids = {
            "Measured": _on_grid(findings, measured, exported.values.shape, exported.step),
            "map.tif": exported.values.filled(np.nan),
        }
        caption = (
            "The whole scene as the exported model predicts it, blank where it flags a pixel as "
            "unknown. It has learnt these values."
        )
        yield Picture("map", draw_value_maps(grids, exported.step, key), caption)
    for split in findings.rankings:
        yield Heading(f"Split: {split}")
        yield from map(Caution, on_position(findings, split))
        yield _held_out(findings, split, key)
        for maps in where(findings.maps, split=split):
            titles = (title_of(name.split("/")) for name in maps.pipeline.values[:MOST_MAPS])
            grids = dict(zip(titles, maps.prediction.values, strict=False))
            figure = draw_value_maps(grids, int(maps.attrs["step"]), key)
            caption = "The scene as predicted by the models of repeat 1."
            yield Picture(file_name("maps", split), figure, caption)


def _held_out(findings: Findings, split: str, key: QuantityKey) -> Picture:
    samples, featured = findings.samples, findings.featured(split)
    (shape, step), predicted = grid_of(samples), findings.held_out(split)
    grids = {"Predicted while held out": _on_grid(findings, predicted, shape, step)}
    errors = _on_grid(findings, predicted - samples.label.values, shape, step)
    figure = draw_value_maps(grids, step, key, errors)
    caption = f"The held-out predictions of {title_of(featured)}, and their errors."
    return Picture(file_name("held-out", split), figure, caption)


def _on_grid(findings: Findings, values: NDArray, shape: tuple[int, ...], step: int) -> NDArray:
    grid, known = np.full(shape, np.nan), np.isfinite(values)
    rows, columns = findings.samples.row.values, findings.samples.column.values
    grid[rows[known] // step, columns[known] // step] = values[known]
    return grid
