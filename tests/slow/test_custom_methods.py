"""Users' own methods, and wide filters, through the real command."""

import re

import numpy as np
import pandas as pd
import pytest

from bandsift.prediction import load_model
from tests.pipeline.project import Project
from tests.prediction.models import open_map

MODULE = """
import numpy as np
from sklearn.ensemble import RandomForestClassifier

from bandsift.selection.base import ChannelSelector


class Forest(RandomForestClassifier):
    pass


class Filters(ChannelSelector):
    def __init__(self, centres=(), width=60, wavelengths=None):
        self.centres = centres
        self.width = width
        self.wavelengths = wavelengths

    def fit(self, X, y=None):
        inside = abs(self.wavelengths - np.array(self.centres)[:, None]) < self.width / 2
        self.response_ = inside / inside.sum(axis=1, keepdims=True)
        return self
"""


def custom(estimator, **settings):
    return {"method": "custom", "estimator": estimator, "settings": settings}


CONFIG = {
    "datasets": {
        "field": {"cube": "scene.nc", "labels": "scene.nc", "labels_variable": "labels"},
        "apples": {"table": "apples.csv", "label": "variety", "sample": "fruit"},
    },
    "preprocess": {"pca": [custom("sklearn.decomposition:PCA", n_components=4)]},
    "selectors": {"filters": custom("lab:Filters", centres=[525, 650, 775])},
    "classifiers": {"forest": custom("lab:Forest", n_estimators=20), "multiscale": {"radius": 2}},
    "clusterers": {"mixture": custom("sklearn.mixture:GaussianMixture", n_components=3)},
    "splits": {"cv": {"folds": 2}},
    "embeddings": ["pca"],
    "experiments": [
        {
            "datasets": "field",
            "splits": "random",
            "selectors": "filters",
            "classifiers": "multiscale",
            "repeats": 1,
        },
        {"datasets": "field", "selectors": "filters", "clusterers": "mixture", "repeats": 1},
        {
            "datasets": "apples",
            "preprocess": "pca",
            "selectors": "all",
            "classifiers": "forest",
            "repeats": 1,
        },
    ],
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("custom"), CONFIG)
    (project.folder / "lab.py").write_text(MODULE)
    # It would break every job, if the working directory could shadow a library.
    (project.folder / "xarray.py").write_text("raise SystemExit(9)")
    project.environment["PYTHONSAFEPATH"] = "1"
    project.run()
    return project


def test_wide_filters_reach_the_map(study):
    row = study.summary().set_index("dataset").loc["field"]
    assert (row.n_bands, row.n_raw_bands) == (3, 9)
    about, pipeline = load_model(study.results / "field/model.skops")
    assert about.wavelengths == [500, 525, 550, 625, 650, 675, 750, 775, 800]
    assert pipeline.model.n_features_in_ == 3
    study.command("predict", "results/field/model.skops", "scene.nc", "-o", "new.tif")
    with open_map(study.folder / "new.tif") as image:
        assert np.mean(image.read(1) == study.load("../scene.nc").labels.values) > 0.9


def test_the_reports_name_the_users_methods(study):
    page = (study.results / "apples/report.html").read_text(encoding="utf-8")
    assert "Classification used Forest" in page and "n_components=4" in page
    assert "GaussianMixture" in (study.results / "field/report.html").read_text(encoding="utf-8")


def test_a_saved_model_needs_the_trust_that_its_refusal_lists(study):
    predict = "predict", "results/apples/model.skops", "apples.csv", "-o", "new.csv"
    names = re.findall(r"--trust ([\w.]+)", study.command(*predict, succeeds=False))
    assert {"lab.Forest", "sklearn.decomposition._pca.PCA"} <= {*names}
    assert "--trust lab.Forest" in study.command("inspect", predict[1])
    study.command(*predict, *(f"--trust={name}" for name in names))
    answers = pd.read_csv(study.folder / "new.csv")
    assert (answers.predicted == answers.variety).mean() > 0.9


def test_editing_the_module_reruns_what_uses_it(study, tmp_path):
    project = study.copy_to(tmp_path / "edited")
    project.environment = study.environment
    (project.folder / "lab.py").write_text(MODULE + "\nCHANGED = True\n")
    fits = {job for job in project.planned() if " apples/cv/1-fold-1/" in job}
    assert any(job.endswith("pca/all/forest") for job in fits)
    assert not any(job.endswith(("pca", "pca/all")) for job in fits)
