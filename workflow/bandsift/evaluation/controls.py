"""Checks on whether a score measures the spectra, or something else."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree


def predict_from_position(
    positions: NDArray, labels: NDArray, train: NDArray[np.bool_], test: NDArray[np.bool_]
) -> NDArray:
    """Give each test pixel the class of the nearest training pixel."""
    _, nearest = KDTree(positions[train]).query(positions[test])
    return labels[train][nearest]


def guess_rate(values: NDArray, labels: NDArray, train: NDArray, test: NDArray) -> float:
    """The accuracy of giving each test sample the commonest training class of its tray or day.

    A sample whose value no training sample shares counts as missed.
    """
    units = np.unique(values, return_inverse=True)[1]
    classes = np.unique(labels, return_inverse=True)[1]
    counts = np.zeros((units.max() + 1, classes.max() + 1), dtype=np.int64)
    np.add.at(counts, (units[train], classes[train]), 1)
    guesses = np.where(counts.any(axis=1), counts.argmax(axis=1), -1)
    return float(np.mean(guesses[units[test]] == classes[test]))
