"""Joining samples into groups."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def renumber(names: NDArray) -> NDArray[np.intp]:
    """Each name's place, from 0, among the sorted distinct names."""
    return np.unique(names, return_inverse=True)[1]


def connect(pairs: NDArray, count: int) -> NDArray[np.intp]:
    """Number `count` items from 0, so that the two of each pair `(n_pairs, 2)` share a number."""
    links = coo_array((np.ones(len(pairs), dtype=bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(links, directed=False)[1].astype(np.intp)


def merge_groups(first: NDArray, second: NDArray | None) -> NDArray[np.intp]:
    """The smallest groups that part no group of either grouping, numbered from 0."""
    ours = renumber(first)
    if second is None:
        return ours
    theirs = ours.max() + 1 + renumber(second)
    return connect(np.column_stack([ours, theirs]), theirs.max() + 1)[ours]


def count_groups(classes: NDArray[np.intp], groups: NDArray[np.intp]) -> NDArray[np.intp]:
    """How many groups each class lies in. Both are numbered from 0."""
    n_groups = groups.max(initial=0) + 1
    return np.bincount(np.unique(classes * n_groups + groups) // n_groups)
