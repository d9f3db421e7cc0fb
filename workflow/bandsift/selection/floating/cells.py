"""Cells of similar samples. A kernel model for each cell keeps time linear in the samples."""

import numpy as np
from numpy.typing import NDArray


def cut_cells(
    spectra: NDArray[np.float64], rows: NDArray[np.intp], size: int
) -> list[NDArray[np.intp]]:
    """Halve `rows` along their first principal axis until each part fits a cell."""
    if len(rows) <= size:
        return [rows]
    centred = spectra[rows] - spectra[rows].mean(axis=0)
    axis = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]
    halves = np.array_split(rows[np.argsort(centred @ axis, kind="stable")], 2)
    return [cell for half in halves for cell in cut_cells(spectra, half, size)]
