"""Small scenes for the methods that look at a window."""

import numpy as np

from bandsift.surroundings import Surroundings


def make_fields(n_bands=6, noise=0.5, seed=0, shape=(30, 36)):
    """A cube of striped fields of three classes, and its labels."""
    random = np.random.default_rng(seed)
    labels = np.broadcast_to(np.arange(shape[1]) // 6 % 3, shape)
    spectra = 10 + np.array([random.permutation(3) for _ in range(n_bands)]).T
    return spectra[labels] + noise * random.normal(size=(*shape, n_bands)), labels


def pixels(cube, positions=None):
    """Spectra and surroundings at the positions; by default, of every pixel with data."""
    if positions is None:
        positions = np.argwhere(~np.isnan(cube[..., 0]))
    scene = Surroundings.of(cube, positions)
    return cube[tuple(scene.positions.T)], scene


def fit_on(method, cube, labels, positions=None):
    spectra, scene = pixels(cube, positions)
    return method.fit(spectra, labels[tuple(scene.positions.T)], surroundings=scene)


def window(image, row, column, radius):
    margins = [(radius, radius)] * 2 + [(0, 0)] * (image.ndim - 2)
    side = 2 * radius + 1
    return np.pad(image, margins, mode="reflect")[row : row + side, column : column + side]
