from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from hypothesis import HealthCheck, settings

from bandsift.locations import INDIAN_PINES

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and awkward files beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the outside test data is not here")
    return folder


@pytest.fixture(scope="session")
def pines():
    """Indian Pines' labelled pixels as (spectra, labels), bands in wavelength order."""
    scene = xr.load_dataset(INDIAN_PINES).sortby("wavelength")
    labelled = scene.labels.values > 0
    return scene.cube.values[labelled].astype(np.float64), scene.labels.values[labelled]
