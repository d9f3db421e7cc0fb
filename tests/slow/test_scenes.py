import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
import rasterio
import yaml

from tests.pipeline.project import Project, write_scene

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.fixture
def served(tmp_path):
    """A catalogue whose one scene lies on a loopback server."""
    folder = tmp_path / "host"
    folder.mkdir()
    np.save(folder / "truth.npy", write_scene(folder / "far.nc", seed=3))
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        files = {
            role: {
                "name": name,
                "sha256": hashlib.sha256((folder / name).read_bytes()).hexdigest(),
                "urls": [f"http://127.0.0.1:{server.server_port}/{name}"],
            }
            for role, name in (("cube", "far.nc"), ("labels", "truth.npy"))
        }
        names = {1: "a", 2: "b", 3: "c"}
        entry = {"title": "Far", "credit": "Made up.", "class_names": names, **files}
        (tmp_path / "catalog.yaml").write_text(yaml.safe_dump({"far": entry}))
        yield tmp_path / "catalog.yaml"
        server.shutdown()


def test_window_models_train_on_one_scene_and_are_tested_on_a_downloaded_one(tmp_path, served):
    project = Project.create(tmp_path / "work")
    # The same classes under other codes.
    labels = write_scene(project.folder / "scene.nc")
    np.save(project.folder / "codes.npy", 40 - 10 * labels)
    near = {"cube": "scene.nc", "labels": "codes.npy", "class_names": {30: "a", 20: "b", 10: "c"}}
    project.environment = {"BANDSIFT_CACHE": str(tmp_path / "cache"), "no_proxy": "127.0.0.1"}
    common = {"datasets": "both", "splits": "away", "repeats": 1}
    project.config = {
        "catalog": str(served),
        "datasets": {"near": near, "far": {"scene": "far"}, "both": {"combine": ["near", "far"]}},
        "splits": {"away": {"method": "holdout", "column": "dataset", "test": "far"}},
        "selectors": {"floating": {"n_bands": 5}},
        "classifiers": {"multiscale": {"radius": 2}},
        "export": {"both": "raw/floating/multiscale"},
        "predictions": {"near": {"dataset": "both", "input": "scene.nc"}},
        "experiments": [
            {**common, "selectors": "floating", "classifiers": "multiscale"},
            {**common, "preprocess": "glrlm", "selectors": "floating", "classifiers": "ensemble"},
        ],
    }
    project.run()
    summary = project.summary()
    assert (summary.n_test == 36 * 36).all()
    assert (summary.oa > 0.8).all()
    assert (summary.position_oa < 0.6).all()
    assert (tmp_path / "cache/far.nc").exists()
    with rasterio.open(project.results / "predictions/near.tif") as image:
        assert (image.read(1) == 40 - 10 * labels).mean() > 0.9
    selection = project.load("both/away/1/glrlm/floating/selection.nc")
    assert selection.feature.values[24].startswith("GLRLM")


def test_a_scene_and_a_table_cluster_and_the_clustering_applies_elsewhere(tmp_path):
    project = Project.create(tmp_path)
    quick = {"iterations": 8, "radius": 1}
    project.config = {
        "datasets": {
            "bare": {"cube": "scene.nc"},
            "known": {"cube": "scene.nc", "labels": "scene.nc", "labels_variable": "labels"},
            "apples": {"table": "apples.csv"},
        },
        "clusterers": {"walrus-guided": quick, "kmeans": {"n_clusters": 3}},
        "experiments": [
            {"datasets": "bare", "repeats": 1},
            {"datasets": "apples", "clusterers": "auto", "repeats": 1},
            {"datasets": "known", "clusterers": ["walrus-guided", "kmeans"], "repeats": 2},
        ],
    }
    printed = project.run()
    assert "walrus-guided (supervised)" in printed
    runs = pd.read_csv(project.results / "clustering.csv").set_index(["dataset", "clusterer"])
    runs = runs.sort_index()
    assert runs.loc["bare"].ari.isna().all()
    assert runs.loc["bare"].n_clusters.item() == 3
    assert runs.loc["known", "walrus-guided"].guided.all()
    assert runs.loc["known", "walrus-guided"].ari.min() > 0.8
    members = pd.read_csv(project.results / "apples/tables/cluster-members.csv")
    assert (len(members), members["auto, 4 clusters"].nunique()) == (72, 4)
    levels = pd.read_csv(project.results / "bare/tables/cluster-levels.raw.all.auto.csv")
    assert levels.set_index("Clusters").Stability[3] > 0.9

    result = project.load("bare/clusters/1/raw/all/auto/scores.nc")
    cube = project.load("../scene.nc").cube.values
    np.testing.assert_allclose(
        result.spectra[0], cube[result.assigned == 0].mean(axis=0), rtol=1e-4
    )
    truth = write_scene(tmp_path / "other.nc", seed=7)
    project.command(
        "predict", "results/bare/clusters/raw.all.auto.skops", "other.nc", "-o", "o.tif"
    )
    with rasterio.open(tmp_path / "o.tif") as image:
        assert (
            pd.crosstab(truth.ravel(), image.read(1).ravel()).max(axis=1).sum() > 0.9 * truth.size
        )
