"""Each paper's study at its tiny budget."""

import pytest

from bandsift.config.load import shipped_studies
from tests.pipeline.project import Project

FIGURES = {
    "ejaya": [
        "band-search",
        "maps.train-30",
        "class-accuracy.train-30",
        "chosen-bands.train-30.raw",
    ],
    "hybrid-swarm": ["band-search", "maps.spatial"],
    "quantum-walrus": ["cluster-convergence", "cluster-maps", "cluster-tukey"],
    "csdcnn": ["head-tuning", "losses.random.raw.all.dcnn", "maps.random"],
    "jujube": ["cars", "embeddings", "spectra", "svm-tuning"],
}


@pytest.mark.parametrize("name", shipped_studies())
def test_the_study_runs_and_draws_its_papers_figures(name, tmp_path):
    if name == "csdcnn":
        pytest.importorskip("torch")
    project = Project(tmp_path)
    printed = project.command("run", name, "--cores", 1, "--config", "budget=tiny")
    assert "Report: " in printed
    assert ("SYNTHETIC" in printed) == (name == "jujube")
    drawn = {path.stem for path in project.results.glob("*/figures/*.png")}
    assert set(FIGURES[name]) <= drawn
