import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from bandsift.errors import InputError
from bandsift.locations import INDIAN_PINES
from bandsift.preprocessing.axis import make_axis

UNBROKEN = {
    "even": np.arange(400.0, 1000, 5),
    "whole nm": np.arange(350.0, 900),
    "two detectors": np.r_[np.arange(400, 1000, 1.4), np.arange(1003, 2500, 6.3)],
    "coarse detector first": np.r_[np.arange(400, 700, 10.0), np.arange(700, 900, 2.0)],
    "overlapping detectors": np.sort(
        np.r_[np.arange(420, 1000, 8.1), np.arange(900, 1400, 10.0)],
    ),
    "wavenumbers": 1e7 / np.arange(4000, 400, -8.0),
    "rounded wavenumbers": (1e7 / np.linspace(10001, 4000, 1557)).round(1),
    "1.1 nm in whole numbers": np.arange(400, 1000, 1.1).round(),
    "1.1 to 1.25 nm in whole numbers": (400 + np.linspace(1.1, 1.25, 580).cumsum()).round(),
    "0.3 nm in whole numbers": np.arange(400, 500, 0.3).round(),
    "single precision": np.arange(1000, 1100, 0.11).round(1).astype(np.float32),
    "one band": np.array([500.0]),
    "two bands": np.array([500.0, 900.0]),
}


def starts(wavelengths=None, band_numbers=None):
    n_bands = len(band_numbers if wavelengths is None else wavelengths)
    return [bands.start for bands in make_axis(n_bands, wavelengths, band_numbers).ranges()]


@pytest.mark.parametrize("name", UNBROKEN)
def test_real_kinds_of_axis_have_no_gap(name):
    assert starts(UNBROKEN[name]) == [0]


@pytest.mark.parametrize("name", ["even", "whole nm", "wavenumbers", "rounded wavenumbers"])
@given(data=st.data())
def test_missing_bands_are_gaps_anywhere(name, data):
    axis = UNBROKEN[name]
    missing = data.draw(st.sets(st.integers(1, len(axis) - 2), min_size=1, max_size=3))
    kept = np.delete(np.arange(len(axis)), list(missing))
    assert starts(axis[kept]) == [0, *(np.flatnonzero(np.diff(kept) > 1) + 1)]


def test_indian_pines_breaks_only_at_its_water_bands():
    scene = xr.load_dataset(INDIAN_PINES).sortby("wavelength")
    assert starts(scene.wavelength.values) == [0, 103, 144]
    assert starts(scene.wavelength.values, scene.band.values) == [0, 103, 144]


def test_the_mango_header_has_no_gap(shared):
    header = (shared / "data/table_mango/Manga2.csv").read_text("latin-1").splitlines()[0]
    assert starts([float(cell.replace(",", ".")) for cell in header.split(";")[5:-1]]) == [0]


def test_long_gaps_do_not_hide_short_ones():
    steps = [10] * 12 + [60, 20, 30, 140, 20] + [10] * 12
    assert starts(np.cumsum([400, *steps])) == [0, 13, 14, 15, 16, 17]


def test_irregular_single_gaps_in_whole_nm_are_not_taken_for_rounding():
    axis = np.delete(UNBROKEN["whole nm"], [20, 55, 200, 230, 390, 500])
    assert len(starts(axis)) == 7


def test_a_short_axis_can_have_a_gap():
    assert starts([400, 410, 420, 800, 810]) == [0, 3]


def test_band_numbers_reveal_gaps():
    assert starts(band_numbers=[1, 2, 3, 5, 7, 8]) == [0, 3, 4]
    assert starts(band_numbers=[1, 3, 5, 7, 11]) == [0, 4]
    # By wavelength alone, every other band missing looks like a coarser detector.
    numbers = np.r_[1:10, 11:30:2]
    assert starts(400 + 5 * numbers) == [0]
    assert starts(400 + 5 * numbers, 31 - numbers) == [0, *range(9, 19)]


@pytest.mark.parametrize(
    ("wavelengths", "message"),
    [([1, 2], "3 bands"), ([1, np.nan, 3], "nan"), ([500, 700, 600], "600 follows 700")],
)
def test_bad_axes_are_refused(wavelengths, message):
    with pytest.raises(InputError, match=message):
        make_axis(3, wavelengths)
