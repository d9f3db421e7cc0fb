import gzip

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from spectral.io import envi

from bandsift.errors import InputError
from bandsift.io.cubes.cube import open_cube
from bandsift.io.formats.companions import files_of
from tests.io.scenes import (
    AXES,
    CODES,
    UTM,
    UTM_MAP_INFO,
    VALUES,
    WAVELENGTHS,
    braces,
    notes_of,
    write_envi,
    write_geotiff,
)

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.mark.parametrize("interleave", AXES)
@pytest.mark.parametrize("dtype", CODES)
@pytest.mark.parametrize("byte_order", [0, 1])
def test_reads_what_spectral_python_writes(tmp_path, interleave, dtype, byte_order):
    header = tmp_path / "scan.hdr"
    envi.save_image(str(header), VALUES, dtype=dtype, interleave=interleave, byteorder=byte_order)
    cube = open_cube(header)
    assert_array_equal(cube, VALUES)
    assert cube.values.dtype == ("float32" if dtype in ("u1", "i2", "u2", "f4") else "float64")
    assert cube.attrs["stored_dtype"] == np.dtype(dtype).name


@pytest.mark.parametrize(
    "map_info",
    [
        UTM_MAP_INFO,
        "{UTM, 2.5, 3.5, 500000, 4100000, 2, 3, 33, South, WGS-84, units=Meters}",
        "{UTM, 1, 1, 500000, 4100000, 2, 2, 12, North, North America 1983, rotation=-66.0}",
        "{UTM, 1, 1, 500000, 4100000, 2, 2, 12, North, WGS-84, rotation=180}",
        "{Geographic Lat/Lon, 1, 1, -117.5, 37.25, 1e-4, 1e-4, WGS-84, units=Degrees}",
    ],
)
def test_map_agrees_with_rasterio(tmp_path, map_info):
    cube = open_cube(write_envi(tmp_path, map_info=map_info))
    with rasterio.open(tmp_path / "scan.img") as image:
        assert_allclose(cube.attrs["transform"], image.transform[:6])
        assert rasterio.CRS.from_wkt(cube.attrs["crs"]) == image.crs
        assert_array_equal(cube, image.read().transpose(1, 2, 0))


def test_tie_pixel_of_a_rotated_grid_lies_at_its_coordinates(tmp_path):
    header = write_envi(tmp_path, map_info="{Arbitrary, 3, 4, 100, 200, 2, 2, rotation=30}")
    attrs = open_cube(header).attrs
    assert_allclose(np.reshape(attrs["transform"], (2, 3)) @ (2, 3, 1), (100, 200))
    assert "crs" not in attrs


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"reflectance_scale_factor": 100}, VALUES / 100),
        ({"reflectance_scale_factor": 0}, VALUES),
        ({"data_gain_values": "{1, 2, 3, 4}"}, VALUES * [1, 2, 3, 4]),
        (
            {"data_gain_values": "{2,2,2,2}", "data_offset_values": "{0,0,0,1}"},
            2 * VALUES + [0, 0, 0, 1],
        ),
        ({"data_reflectance_gain_values": braces([0.5] * 4)}, VALUES / 2),
        ({"data_gain_values": braces([0.01] * 4), "reflectance_scale_factor": 100}, VALUES / 100),
        (
            {"data_ignore_value": 6, "reflectance_scale_factor": 2},
            np.where(VALUES == 6, np.nan, VALUES / 2),
        ),
        ({"data_ignore_value": -9999}, VALUES),
    ],
)
def test_fields_that_change_values(tmp_path, fields, expected):
    assert_allclose(open_cube(write_envi(tmp_path, dtype="<u2", **fields)), expected, rtol=1e-6)


def test_rounded_ignore_value_matches_the_lowest_float(tmp_path):
    values = np.where(VALUES == 6, np.finfo("f4").min, VALUES)
    cube = open_cube(write_envi(tmp_path, values, data_ignore_value="-3.40282e+38"))
    assert_array_equal(np.isnan(cube), VALUES == 6)


def test_gains_and_bad_bands_follow_their_bands_into_wavelength_order(tmp_path):
    fields = {"wavelength": "{700, 400, 600, 500}", "bbl": "{1, 0, 1, 1}"}
    cube = open_cube(write_envi(tmp_path, data_gain_values="{1, 2, 3, 4}", **fields))
    assert cube.band.values.tolist() == [2, 4, 3, 1]
    assert cube.good.values.tolist() == [False, True, True, True]
    assert_array_equal(cube, (VALUES * [1, 2, 3, 4])[..., [1, 3, 2, 0]])


@pytest.mark.parametrize("compressed", [False, True])
def test_offset_and_frame_padding(tmp_path, compressed):
    padding = {"major_frame_offsets": "{3, 1}", "minor_frame_offsets": "{2, 5}"}
    header = write_envi(tmp_path, header_offset=9, file_compression=int(compressed), **padding)
    frames = (
        b"...%s." % b"".join(b"..%s....." % line.tobytes() for line in frame)
        for frame in VALUES.astype("<f4").transpose(AXES["bil"])
    )
    content = b"." * 9 + b"".join(frames)
    (tmp_path / "scan.img").write_bytes(gzip.compress(content) if compressed else content)
    assert_array_equal(open_cube(header), VALUES)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text.upper().replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode("utf-8-sig"),
        lambda text: (text + "description = {Größe,\nbands = 24 {a} }\n;lines = 99").encode(
            "cp1252"
        ),
        lambda text: text.replace(", ", "\n,").replace("= {", "=\n{").encode("utf-16"),
        lambda text: text.replace("}", ",}").replace("lines = 7", "lines\t=7 ; rows").encode(),
        lambda text: text.replace(".", ",").encode(),
        lambda text: (text + "lines = 7\nsensor type =\nbbl = {}").encode(),
    ],
)
def test_header_spellings(tmp_path, rewrite):
    header = write_envi(tmp_path, interleave="Bil", wavelength=braces(WAVELENGTHS))
    header.write_bytes(rewrite(header.read_text()))
    cube = open_cube(header)
    assert_array_equal(cube, VALUES)
    assert_array_equal(cube.wavelength, WAVELENGTHS)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"lines": 8}, "shorter.*640 bytes expected, 560 found"),
        ({"lines": 10**15}, "shorter"),
        ({"lines": 6}, "longer"),
        ({"data_type": 2}, "longer"),
        ({"data_type": 6}, "complex"),
        ({"samples": None}, "no 'samples'"),
        ({"samples": 0}, "'samples' is 0"),
        ({"samples": "five"}, "'five'.*not a number"),
        ({"samples": "5\nsamples = 6"}, "given twice"),
        ({"byte_order": 2}, "byte order"),
        ({"wavelength": "{400, 500}"}, "2 wavelengths for 4 bands"),
        ({"wavelength": "{400, 500, 600, 7"}, "never closed"),
        ({"wavelength": "{400, 500, -1, 700}"}, "band 3 is -1"),
        ({"bbl": "{1, 0}"}, "2 values of 'bbl'"),
        ({"data_gain_values": "{1, nan, 1, 1}"}, "scale"),
        ({"map_info": "{UTM, 1}"}, "map info"),
    ],
)
def test_faulty_headers(tmp_path, fields, cause):
    with pytest.raises(InputError, match=f"scan.*{cause}"):
        open_cube(write_envi(tmp_path, **fields))


def test_given_wavelengths_replace_a_faulty_list(tmp_path):
    header = write_envi(tmp_path, wavelength="{400, 500}")
    assert_array_equal(open_cube(header, wavelengths=WAVELENGTHS).wavelength, WAVELENGTHS)


def test_file_cut_after_opening(tmp_path):
    cube = open_cube(write_envi(tmp_path))
    (tmp_path / "scan.img").write_bytes(b"\0" * 100)
    with pytest.raises(InputError, match="shorter"):
        cube.load()


def test_assumptions_are_noted(tmp_path):
    cube = open_cube(write_envi(tmp_path, byte_order=None, wavelength="{0.4, 0.5, 0.6, 0.7}"))
    assert_array_equal(cube.wavelength, [400, 500, 600, 700])
    assert "little-endian" in notes_of(cube) and "µm" in notes_of(cube)


def test_spectral_library_is_marked(tmp_path):
    fields = {"file_type": "ENVI Spectral Library", "wavelength": braces(WAVELENGTHS)}
    cube = open_cube(write_envi(tmp_path, VALUES[:, 0], name="a.sli", **fields))
    assert cube.attrs["kind"] == "spectral library"
    assert_array_equal(cube, VALUES[:, :1])


def test_esri_header_agrees_with_rasterio(tmp_path):
    data = write_geotiff(tmp_path / "scan.bil", -VALUES, driver="EHdr", nodata=-6, **UTM)
    cube = open_cube(data)
    assert_array_equal(cube, np.where(VALUES == 6, np.nan, -VALUES))
    assert cube.attrs["transform"] == UTM["transform"][:6]
    assert rasterio.CRS.from_wkt(cube.attrs["crs"]).to_epsg() == 32611


@pytest.mark.parametrize(
    ("header", "data"),
    [("a.hdr", "a"), ("a.1.bip.hdr", "a.1.bip"), ("SCAN.HDR", "scan.Raw"), ("é ß.hdr", "é ß.dat")],
)
def test_either_file_of_the_pair_may_be_named(tmp_path, header, data):
    header = write_envi(tmp_path, name="x.img").rename(tmp_path / header)
    data = (tmp_path / "x.img").rename(tmp_path / data)
    preview = header.with_suffix(".png")
    preview.write_bytes(b"\x89PNG")
    assert files_of(header) == [header, data]
    assert files_of(data) == [data, header]
    assert files_of(preview) == [preview]
    assert_array_equal(open_cube(data), VALUES)


def test_missing_or_ambiguous_partner(tmp_path):
    header = write_envi(tmp_path)
    (tmp_path / "scan.raw").write_bytes(b"")
    with pytest.raises(InputError, match=r"scan\.raw or scan\.img"):
        files_of(header)
    header = header.rename(tmp_path / "other.hdr")
    with pytest.raises(InputError, match="only a header"):
        files_of(header)
    with pytest.raises(InputError, match="no header"):
        files_of(tmp_path / "scan.img")
    with pytest.raises(InputError, match="does not exist"):
        files_of(tmp_path / "absent.tif")
