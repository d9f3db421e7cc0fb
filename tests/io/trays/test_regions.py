"""From regions painted on scans to labelled pixels."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from bandsift.commands.init import write_starter
from bandsift.commands.inspect import inspect_file
from bandsift.datasets.defects import write_defects
from bandsift.errors import InputError
from bandsift.io.reflectance import open_tray, read_tray
from bandsift.io.trays.captures import read_captures
from bandsift.io.trays.join import join_trays


@pytest.fixture
def scans(tmp_path):
    """Two scans of four fruits, of which the first two touch. Nothing is painted yet."""
    write_defects(tmp_path, painted=2, new=0, fruits=4, diameter=20, bands=12)
    for outlines in tmp_path.glob("painted/*.json"):
        outlines.unlink()
    return tmp_path / "painted"


def open_first(scans):
    return open_tray(
        scans / "tray1.hdr", {name: scans / f"{name}.hdr" for name in ("white", "dark")}
    )


def paint(scans, codes, name="tray1_regions.png"):
    """Give the upper half of each fruit, and all of the tray (0), a code."""
    objects = open_first(scans)[1]
    fruits = objects.objects.values
    upper = np.indices(fruits.shape)[0] < np.r_[np.inf, objects.row][fruits]
    picture = sum((upper & (fruits == number)) * code for number, code in codes.items())
    Image.fromarray(picture.astype(np.uint8)).save(scans / name)
    return picture


def gather(source, **settings):
    captures = read_captures(source)
    trays = [read_tray(capture.scan, capture.files) for capture in captures]
    return join_trays(list(map(vars, captures)), trays, settings)


def test_each_sample_is_the_pixel_that_its_id_names(scans):
    picture = paint(scans, {3: 1, 4: 2})
    spectra, table, _ = gather(scans, class_names={"1": "bruise", "2": "rot"}, unpainted="sound")
    cube, objects = open_first(scans)
    number, row, column = table.id.str.extract(r"tray1/(\d+)/(\d+)-(\d+)").astype(int).T.to_numpy()
    assert (
        table.label.tolist() == np.array(["sound", "bruise", "rot"])[picture[row, column]].tolist()
    )
    assert (objects.objects.values[row, column] == number).all()
    assert not objects.glints.values[row, column].any()
    measured = np.isfinite(expected := cube.values[row, column])
    np.testing.assert_array_equal(spectra.values[measured], expected[measured])
    assert np.isfinite(spectra).all()


@pytest.mark.parametrize(
    ("codes", "settings", "classes"),
    [
        ({3: 255}, {}, {"255", "unpainted"}),
        ({3: 255}, {"unpainted": False}, {"255"}),
        ({3: 1, 4: 2}, {}, {"1", "2"}),
        ({3: 1, 4: 2, 0: 3}, {}, {"1", "2"}),
    ],
)
def test_what_is_unpainted_is_a_class_only_beside_a_single_one(scans, codes, settings, classes):
    paint(scans, codes)
    assert set(gather(scans, **settings)[1].label) == classes


def test_classes_get_equal_shares_spread_over_the_objects(scans):
    paint(scans, {1: 1, 3: 1})
    counts = gather(scans, max_pixels=120)[1].groupby("label").object.value_counts()
    assert (counts["1"].tolist(), counts["unpainted"].tolist()) == ([30] * 2, [15] * 4)


@pytest.mark.parametrize(("second", "specimens"), [(1, 3), (2, 4)])
def test_objects_under_one_region_are_one_specimen(scans, second, specimens):
    paint(scans, {1: 1, 2: second, 3: 1})
    table = gather(scans, unpainted="sound")[1]
    assert (table.object.nunique(), table.specimen.nunique()) == (4, specimens)
    assert (table.groupby("object").specimen.nunique() == 1).all()


def test_a_sheet_names_the_regions_and_the_rest(scans):
    paint(scans, {3: 1}, "marks.png")
    (scans / "sheet.csv").write_text(
        "scan,white,dark,label,regions\n"
        "tray1,white,dark,fuji;fuji;gala;gala,marks.png\ntray2,white,dark,cox,\n"
    )
    table = gather(scans / "sheet.csv")[1]
    found = table.groupby("object").label.unique().map(sorted)
    assert found[["tray1/1", "tray1/3", "tray2/4"]].tolist() == [["fuji"], ["1", "gala"], ["cox"]]


def test_a_column_of_growing_regions_is_no_painting(scans):
    (scans / "sheet.csv").write_text("scan,white,dark,label,region\ntray1,white,dark,fuji,Hebei\n")
    (capture,) = read_captures(scans / "sheet.csv")
    assert (capture.regions, capture.columns) == (None, {"region": "Hebei"})


def test_a_flawless_tray_has_an_empty_file_and_a_cameras_settings_are_no_painting(scans):
    paint(scans, {3: 1})
    (scans / "tray2.json").write_text(json.dumps({"exposure": 12}))
    assert [capture.name for capture in read_captures(scans)] == ["tray1"]
    (scans / "tray2.json").write_text(json.dumps({"shapes": []}))
    table = gather(scans)[1]
    assert set(table.label[table.place == 1]) == {"unpainted"}


def test_paint_of_another_size_or_off_the_objects_is_refused(scans):
    Image.new("L", (9, 9), 1).save(scans / "tray1_regions.png")
    with pytest.raises(InputError, match="cube's own size"):
        read_captures(scans)
    paint(scans, {0: 1})
    with pytest.raises(InputError, match="No painted region lies on an object"):
        gather(scans)


def test_a_canvas_fits_its_scan_and_init_finds_what_was_painted_on_it(scans, tmp_path):
    inspect_file(scans / "tray1.hdr", {}, None, scans / "tray1.png")
    canvas = np.asarray(Image.open(scans / "tray1.png"))
    fruits = open_first(scans)[1].objects.values
    assert canvas[fruits > 0, 0].mean() > 2 * np.median(canvas[fruits == 0, 0])
    with pytest.raises(InputError, match="SCAN_regions"):
        write_starter(scans, {}, tmp_path / "a.yaml")
    paint(scans, {3: 1, 4: 2})
    assert "--unpainted" in write_starter(scans, {}, tmp_path / "a.yaml")
    paint(scans, {3: 1})
    shutil.move(scans / "tray2.hdr", tmp_path)
    assert "painted as 1" in write_starter(scans, {"unpainted": "sound"}, tmp_path / "b.yaml")
    assert 'unpainted: "sound"' in (tmp_path / "b.yaml").read_text()
