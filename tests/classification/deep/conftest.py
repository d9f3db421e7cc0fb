from types import SimpleNamespace

import numpy as np
import pytest

from bandsift.surroundings import Surroundings


@pytest.fixture(scope="session")
def fields():
    """Three noisy fields that one pixel hardly tells apart, and a fifth of them to train on."""
    rng = np.random.default_rng(0)
    labels = np.broadcast_to(np.arange(30) // 10, (24, 30))
    cube = 10 + 0.8 * np.eye(3)[labels] + rng.normal(size=(24, 30, 3))
    everywhere = Surroundings.of(cube, np.argwhere(labels >= 0))
    spectra, classes = cube.reshape(-1, 3), labels.ravel()
    train = rng.random(len(classes)) < 0.2
    return SimpleNamespace(
        cube=cube,
        spectra=spectra,
        classes=classes,
        everywhere=everywhere,
        train=train,
        training={
            "X": spectra[train],
            "y": classes[train],
            "surroundings": everywhere.take(train),
        },
    )
