import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bandsift.cli import main
from bandsift.prediction.model import save_model
from tests.io.scenes import write_geotiff
from tests.prediction.models import WAVELENGTHS, draw_scene, write_scene


@pytest.fixture(autouse=True)
def folder(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(model, Path("model.skops"))
    write_scene(tmp_path)
    write_geotiff(Path("scene.tif"), draw_scene(), "float32")
    np.savetxt("table.csv", np.vstack([WAVELENGTHS, draw_scene()[0]]), "%g", ",")
    np.savetxt("bands.csv", WAVELENGTHS)


@pytest.fixture
def predict(monkeypatch):
    """Run the command, and give its exit code or its error message."""

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["bandsift", "predict", *arguments.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code

    return run


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_an_earlier_output_is_replaced_only_on_request(predict, capsys):
    assert predict("model.skops scan.hdr -o new/map.tif --unsure 1") == 0
    assert capsys.readouterr().out.split() == ["414", "Unsure", "Wrote", "new/map.tif"]
    Path("new/map.tif.ovr").touch()
    assert "pass --overwrite" in predict("model.skops scan.hdr -o new/map.tif")
    assert predict("model.skops scan.hdr -o new/map.tif --overwrite") == 0
    written = sorted(path.name for path in Path("new").iterdir())
    assert written == ["map.confidence.tif", "map.tif", "map.tif.aux.xml"]
    assert "Unsure" not in Path("new/map.tif.aux.xml").read_text()


@pytest.mark.parametrize(
    ("output", "companion"),
    [
        ("map.tif", "map.confidence.tif"),
        ("map.tif", "map.confidence.tif.aux.xml"),
        ("map.tif", "map.tif.aux.xml"),
        ("map.tif", "map.tif.ovr"),
        ("map.tif", "map.tif.msk"),
        ("tray.csv", "tray.overlay.png"),
    ],
)
def test_a_file_beside_the_output_is_kept(predict, output, companion):
    Path(companion).write_text("mine")
    before = contents()
    assert companion in predict(f"model.skops scan.hdr -o {output}")
    assert contents() == before


@pytest.mark.parametrize("mine", ["scene.tif", "table.csv"])
def test_overwriting_a_map_spares_a_foreign_confidence_file(predict, mine):
    shutil.copy(mine, "map.confidence.tif")
    before = contents()
    assert "Move it" in predict("model.skops scan.hdr -o map.tif --overwrite")
    assert contents() == before


@pytest.mark.parametrize(
    "arguments",
    [
        "model.skops scene.tif -o scene.tif",
        "model.skops scene.tif -o missing/../scene.tif",
        "model.skops scene.tif -o link.tif",
        "model.skops link.tif -o scene.tif",
        "model.skops scene.tif -o hard.tif",
        "model.skops scene.hdr -o scene.tif",
        "model.skops table.csv -o table.csv",
        "model.skops scan.hdr --wavelengths bands.csv -o bands.csv",
        "model.skops scan.hdr --white scene.tif --dark scan.hdr -o scene.tif",
        "model.skops scan.hdr --white scan.hdr --dark scene.hdr -o scene.tif",
        "model.skops scan.hdr --mask tray.overlay.png -o tray.csv",
        "model.skops tray.overlay.png -o tray.csv",
        "model.csv table.csv -o model.csv",
        "map.tif.aux.xml scan.hdr -o map.tif",
    ],
)
def test_no_input_is_ever_replaced(predict, arguments):
    Path("link.tif").symlink_to("scene.tif")
    Path("hard.tif").hardlink_to("scene.tif")
    Path("scene.hdr").write_text("ENVI\nfile type = TIFF\n")
    for name in "model.csv", "map.tif.aux.xml", "tray.overlay.png":
        shutil.copy("model.skops", name)
    before = contents()
    assert "which is an input" in predict(f"{arguments} --overwrite")
    assert contents() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model.skops scan.hdr -o scan.img --overwrite", "ends in .tif"),
        ("model.skops scan.hdr -o <VRTDataset.tif", "Choose another"),
        ("model.skops scan.hdr -o .", "must be a file"),
        ("model.skops scan.hdr -o table.csv/map.tif", "table.csv"),
        ("model.skops absent.hdr -o map.tif", "absent.hdr does not exist"),
        ("absent.skops scan.hdr -o map.tif", "absent.skops cannot be read"),
        ("scene.tif model.skops -o map.tif", "scene.tif is not a bandsift model"),
        ("model.skops model.skops -o out.csv", "model.skops"),
        ("model.skops scan.hdr --dark scan.hdr -o map.tif", "no white one"),
        ("model.skops scan.hdr --mask scene.tif -o map.tif", "A mask is one band"),
        ("model.skops table.csv --mask scene.tif -o out.csv", "'mask' has no use"),
    ],
)
def test_a_mistake_gives_a_message_and_writes_nothing(predict, arguments, message):
    before, answer = contents(), predict(arguments)
    assert answer.startswith("Error: ")
    assert message in answer
    assert contents() == before


def test_a_table_loads_no_library_that_it_does_not_need():
    script = """
import sys
from bandsift.prediction import predict_file
predict_file("model.skops", "table.csv", "out.csv")
print(*{"torch", "rasterio", "matplotlib", "skimage", "snakemake"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


@pytest.mark.parametrize("source", ["scene.tif", "table.csv"])
def test_names_with_braces_and_angle_brackets(predict, source):
    Path(source).rename(f"{{0}}<a>{source}")
    Path("model.skops").rename("{m}<b>.skops")
    assert predict(f"{{m}}<b>.skops {{0}}<a>{source} -o <{{}}>/{{c}}<d>{source}") == 0
    assert Path(f"<{{}}>/{{c}}<d>{source}").is_file()
