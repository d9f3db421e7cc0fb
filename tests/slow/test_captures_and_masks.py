"""A camera's folder with a mask, from `init` to the maps."""

import numpy as np
import yaml

from tests.io.scenes import braces, write_envi
from tests.pipeline.project import WAVELENGTHS, Project, class_spectra, write_scene
from tests.prediction.models import open_map


def test_a_masked_capture_is_trained_on_and_mapped(tmp_path):
    project, labels = Project(tmp_path), write_scene(tmp_path / "unused.nc")
    (folder := tmp_path / "7/capture").mkdir(parents=True)
    levels = {"": class_spectra(labels), "WHITEREF_": np.ones((2, 36, 24))}
    for prefix, level in {**levels, "DARKREF_": np.zeros((2, 36, 24))}.items():
        name = f"{prefix}7.raw"
        write_envi(folder, 100 + 3000 * level, "<u2", name=name, wavelength=braces(WAVELENGTHS))
    np.save(tmp_path / "labels.npy", labels)
    np.save(tmp_path / "keep.npy", kept := np.tile(np.arange(36) > 8, (36, 1)))

    project.command("init", "7", "--labels", "labels.npy", "--mask", "keep.npy")
    (entry,) = yaml.safe_load((tmp_path / "bandsift.yaml").read_text())["datasets"].values()
    once = {"datasets": ["leaf"], "selectors": ["all"], "repeats": 1}
    project.config = {
        "datasets": {"leaf": entry},
        "embeddings": [],
        "experiments": [
            {**once, "splits": ["random"], "classifiers": ["lda"]},
            {**once, "clusterers": ["kmeans-sweep"]},
        ],
        "predictions": {"again": {"dataset": "leaf", "input": "7", "mask": "keep.npy"}},
    }
    project.run()

    for name in "samples", "pixels":
        samples = project.load(f"leaf/{name}.nc")
        assert (samples.sizes["sample"], samples.column.min()) == (kept.sum(), 9)
        assert 0.39 < samples.spectra.median() < 0.42
    for name in "leaf/map.tif", "predictions/again.tif":
        with open_map(project.results / name) as image:
            np.testing.assert_array_equal(image.read_masks(1) > 0, kept)
    options = "--labels", "labels.npy", "--mask", "keep.npy", "-o", "score.json"
    project.command("evaluate", "results/leaf/model.skops", "7", *options)
    assert "324 labelled pixels lie outside the mask" in (tmp_path / "score.html").read_text()

    write_envi(folder, np.full((2, 36, 24), 90), "<u2", name="DARKREF_7.raw")
    assert "read_scene leaf" in project.planned()
