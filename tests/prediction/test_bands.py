import io
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from bandsift.errors import InputError
from bandsift.io.cubes.cube import open_cube
from bandsift.prediction.bands import plan_bands
from tests.io.scenes import braces
from tests.prediction.models import (
    FIELDS,
    TEN,
    WAVELENGTHS,
    draw_scene,
    fit_model,
    map_of,
    write_scene,
)


def test_a_ten_band_model_reads_only_those_bands_from_disk(model, tmp_path, monkeypatch):
    scene = np.tile(draw_scene(), (2, 6, 1))
    source = write_scene(tmp_path, scene, interleave="bsq")
    read = np.zeros(scene.nbytes, bool)

    class Watched(io.FileIO):
        def readinto(self, buffer):
            start, size = self.tell(), super().readinto(buffer)
            read[start : start + size] = True
            return size

    plain = Path.open
    monkeypatch.setattr(
        Path, "open", lambda p, *a, **k: Watched(p) if p.suffix == ".img" else plain(p, *a, **k)
    )
    np.testing.assert_array_equal(map_of(model, source)[0], np.tile(FIELDS + 1, (2, 6)))
    shares = read.reshape(scene.shape[2], -1).mean(axis=1)
    # Opening a cube looks for fill in a few rows of a few other bands.
    assert (shares[TEN] == 1).all() and np.delete(shares, TEN).mean() < 0.05


@pytest.mark.parametrize(
    ("bands", "wavelengths", "unit"),
    [
        (TEN, WAVELENGTHS[TEN], "nm"),
        (TEN[::-1], WAVELENGTHS[TEN[::-1]] / 1000, "micrometers"),
        (slice(1, None), WAVELENGTHS[1:] + 0.3, "nm"),
        (slice(None), None, None),
    ],
    ids=["ten-band sensor", "descending in µm", "cropped and drifted", "by number"],
)
def test_the_same_bands_in_another_file_give_the_same_map(
    model, tmp_path, bands, wavelengths, unit
):
    expected = map_of(model, write_scene(tmp_path))
    source = write_scene(tmp_path, draw_scene()[..., bands], wavelengths, wavelength_units=unit)
    np.testing.assert_array_equal(map_of(model, source), expected)


def test_a_file_without_wavelengths_can_be_given_a_list(model, tmp_path):
    source = write_scene(tmp_path, draw_scene()[..., TEN], None)
    with pytest.raises(InputError, match=r"has 10 bands.* files of 40.*--wavelengths"):
        map_of(model, source)
    np.savetxt(tmp_path / "bands.txt", WAVELENGTHS[TEN])
    classes = map_of(model, source, wavelengths=str(tmp_path / "bands.txt"))[0]
    np.testing.assert_array_equal(classes, FIELDS + 1)


def test_bands_of_one_wavelength_are_told_apart(tmp_path):
    twins = np.sort([*WAVELENGTHS[:-1], WAVELENGTHS[5]])
    about = fit_model(wavelengths=twins, columns=[1, 6, 20]).about
    plan = plan_bands(about, open_cube(write_scene(tmp_path, wavelengths=twins)), resample=False)
    assert plan.indices.tolist() == [1, 6, 20]


def test_other_wavelengths_are_an_error_unless_resampling_is_asked_for(model, tmp_path):
    other = np.arange(396.0, 1010.0, 7)
    scene = draw_scene(other)
    source = write_scene(tmp_path, scene, other)
    with pytest.raises(InputError, match=r"scan.hdr lacks 8 of the model's 10.*--resample"):
        map_of(model, source)
    np.testing.assert_array_equal(map_of(model, source, resample=True)[0], FIELDS + 1)
    plan = plan_bands(model.about, open_cube(source), resample=True)
    assert len(plan.indices) == 18
    expected = [np.interp(WAVELENGTHS[TEN], other, spectrum) for spectrum in scene[0]]
    np.testing.assert_allclose(plan.convert(scene[0][:, plan.indices]), expected)


@pytest.mark.parametrize("other", [np.r_[503:1010:7], np.r_[396:600:7, 700:1010:7]])
def test_resampling_invents_nothing_past_the_ends_or_in_a_hole(model, tmp_path, other):
    with pytest.raises(InputError, match=r"has no bands near (430, 490|610, 670) nm"):
        map_of(model, write_scene(tmp_path, draw_scene(other), other), resample=True)


@pytest.mark.parametrize("shift", [-3, -1, 1, 2.5])
@pytest.mark.parametrize("step", [0.4, 2, 15])
def test_resampling_continues_a_shifted_spectrum_at_its_ends_and_holes(model, shift, step):
    wanted = np.r_[400:600:step, 700:900:step]
    about = model.about.model_copy(update={"wavelengths": wanted, "bands": range(len(wanted))})
    ramp = xr.DataArray(wanted + shift, {"band": range(len(wanted))})
    plan = plan_bands(about, ramp.assign_coords(wavelength=ramp), resample=True)
    # Bands that match within the tolerance are taken as they are.
    np.testing.assert_allclose(plan.convert(ramp.values[plan.indices]), wanted, atol=0.51)
    ends = plan.convert(ramp.values[plan.indices])[[0, -1]]
    assert np.isclose(ends, wanted[[0, -1]]).any()


@pytest.mark.parametrize("wavelengths", [WAVELENGTHS, None])
def test_a_needed_band_that_is_listed_as_bad_is_an_error(model, tmp_path, wavelengths):
    good = (np.arange(40) != TEN[3]).astype(int)
    with pytest.raises(InputError, match="as bad"):
        map_of(model, write_scene(tmp_path, wavelengths=wavelengths, bbl=braces(good)))
