import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from bandsift.errors import InputError
from bandsift.evaluation.borsotti import score_regions


def in_blocks(cube, height):
    return [(slice(top, top + height), cube[top : top + height]) for top in range(0, 9, height)]


def plainly(labels, cube):
    mapped = cube[labels >= 0]
    cube = (cube - mapped.min(axis=0)) / np.ptp(mapped, axis=0) * 255
    regions = []
    for cluster in np.unique(labels[labels >= 0]):
        parts, count = ndimage.label(labels == cluster)
        regions += [cube[parts == part + 1] for part in range(count)]
    areas = np.array([len(region) for region in regions])
    errors = np.array([((region - region.mean(axis=0)) ** 2).sum() for region in regions])
    alike = (areas[:, None] == areas).sum(axis=1)
    small = sum((areas == area).sum() ** (1 + 1 / area) for area in set(areas))
    root, total = len(areas) ** 0.5, (errors / areas**0.5).sum()
    q = (errors / (1 + np.log(areas)) + (alike / areas) ** 2).sum()
    scores = np.array([10 * root * total, small**0.5 * total, root * q]) / (1e4 * len(mapped))
    return (*scores, len(areas))


def test_worked_values():
    cube = np.array([0, 2, 10, 14, 4], dtype=np.uint8).reshape(1, 5, 1)
    scores = score_regions([[0, 0, 1, 1, 0]], [(slice(0, 1), cube)], rescale=False)
    assert scores == pytest.approx((2.449490e-3, 2.767102e-4, 3.085185e-4, 3), rel=1e-6)


@given(st.integers(0, 99), st.integers(1, 9), st.booleans())
def test_streaming_equals_the_plain_sums(seed, height, backwards):
    rng = np.random.default_rng(seed)
    labels, cube = rng.integers(-1, 3, (9, 7)), 1e7 + rng.normal(size=(9, 7, 3)) * [1, 10, 100]
    labels[0] = -9
    cube[labels < 0] = np.nan
    before = cube.copy()
    blocks = in_blocks(cube, height)[:: -1 if backwards else 1]
    assert score_regions(labels, iter(blocks)) == pytest.approx(plainly(labels, cube), rel=1e-7)
    np.testing.assert_array_equal(cube, before)


def test_a_constant_band_adds_nothing():
    rng = np.random.default_rng(0)
    labels, cube = rng.integers(0, 2, (9, 7)), rng.normal(size=(9, 7, 2))
    padded = np.dstack([cube, np.full((9, 7), 5.0)])
    assert score_regions(labels, in_blocks(padded, 4)) == pytest.approx(plainly(labels, cube))


def test_blocks_that_do_not_fit_the_map_are_refused():
    labels, cube = np.zeros((9, 7), dtype=int), np.ones((9, 7, 2))
    for blocks, cause in [
        (in_blocks(cube, 3)[1:], "exactly once"),
        (in_blocks(cube, 3) * 2, "exactly once"),
        (in_blocks(cube[:, 1:], 3), "shape"),
        (in_blocks(cube * np.nan, 3), "no data"),
    ]:
        with pytest.raises(InputError, match=cause):
            score_regions(labels, blocks)
    with pytest.raises(InputError, match="no regions"):
        score_regions(labels - 1, in_blocks(cube, 3))
