from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from bandsift.errors import InputError
from bandsift.surroundings import Surroundings


def windows(values, positions, radius):
    side = 2 * radius + 1
    return sliding_window_view(values, (side, side), (0, 1))[*(positions - radius).T]


def describe(around, radius):
    return around.describe(radius, lambda tile: windows(tile.values, tile.positions, radius))


@given(
    shape=st.tuples(st.integers(1, 12), st.integers(1, 12)),
    radius=st.integers(0, 7),
    tile_side=st.integers(1, 13),
    seed=st.integers(0, 99),
)
def test_windows_are_those_of_the_mirrored_scene(shape, radius, tile_side, seed):
    rng = np.random.default_rng(seed)
    cube, positions = rng.random((*shape, 2)), rng.integers(shape, size=(9, 2))
    around = replace(Surroundings.of(cube, positions), tile_side=tile_side)
    padded = np.pad(cube, [(radius, radius), (radius, radius), (0, 0)], mode="reflect")
    expected = windows(padded, positions + radius, radius)
    np.testing.assert_array_equal(describe(around, radius), expected)
    np.testing.assert_array_equal(describe(around.take([7, 2]), radius), expected[[7, 2]])


def test_holes_stay_holes_and_the_scene_is_untouched():
    cube = np.ones((3, 3, 3))
    cube[0, 0], cube[0, 1], cube[0, 2, 1] = 0, -9999, np.inf
    before = cube.copy()
    around = Surroundings.of(cube, [[1, 1]]).through(lambda x: np.ones((len(x), 1)) * len(x))
    np.testing.assert_array_equal(describe(around, 1)[0, 0], [[np.nan] * 3, [6] * 3, [6] * 3])
    np.testing.assert_array_equal(cube, before)
    with pytest.raises(InputError, match="no data at row 0, column 1"):
        describe(Surroundings.of(cube, [[1, 1], [0, 1]]), 1)


def test_flat_surroundings_repeat_each_spectrum():
    spectra = np.random.default_rng(0).random((70, 3))
    assert (describe(Surroundings.flat(spectra, 2), 2) == spectra[..., None, None]).all()


@pytest.mark.parametrize("positions", [[[0, 3]], [[-1, 0]], [0, 1], [[0, 0, 0]]])
def test_positions_must_lie_in_the_scene(positions):
    with pytest.raises(InputError, match="inside the"):
        Surroundings.of(np.ones((3, 3, 2)), positions)


def test_plots_that_lie_apart_are_read_without_the_ground_between():
    plot = np.argwhere(np.ones((5, 5)))
    positions = np.vstack([plot + corner for corner in ([10, 10], [12, 100], [90, 50])])
    tiles = list(Surroundings.of(np.ones((150, 150, 2)), positions).tiles(2))
    assert [tile.values.shape for tile in tiles] == [(9, 9, 2)] * 3
    assert sorted(np.concatenate([tile.samples for tile in tiles])) == list(range(75))
