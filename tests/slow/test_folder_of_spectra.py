"""A folder of spectrometers' files, from `init` to `evaluate`."""

import json

import numpy as np
import pandas as pd
import yaml

from tests.io.instruments.files import leaves, write_folder
from tests.pipeline.project import Project

NAMES = [f"leaf{number}_{scan}.jdx" for scan in (1, 2) for number in range(12)]


def test_a_folder_is_studied_and_any_change_to_its_files_reruns_it(tmp_path):
    folder, project = tmp_path / "day 1", Project(tmp_path)
    write_folder(folder, NAMES)
    health = {"file": NAMES, "health": ["well", "sick"] * 12}
    pd.DataFrame(health).to_csv(folder / "labels.csv", index=False)
    project.command("init", "day 1")
    (entry,) = yaml.safe_load((tmp_path / "bandsift.yaml").read_text())["datasets"].values()
    assert entry == {"table": "day 1", "label": "health", "labels": "day 1/labels.csv"}

    experiment = {"splits": "random", "selectors": "all", "classifiers": "lda", "repeats": 1}
    project.config = {
        "datasets": {"leaves": entry},
        "experiments": [{"datasets": "leaves", **experiment}],
        "predictions": {"again": {"dataset": "leaves", "input": "day 1/*_2.jdx"}},
        "embeddings": [],
    }
    project.run(cores=1)
    samples = project.load("leaves/samples.nc")
    assert len(set(samples.group.values)) == 12
    np.testing.assert_allclose(samples.fwhm, 8)
    predicted = pd.read_csv(project.results / "predictions/again.csv")
    assert predicted.file.tolist() == NAMES[12:]
    labels = ("--labels", entry["labels"])
    project.command("evaluate", "results/leaves/model.skops", "day 1", *labels, "-o", "new.json")
    assert json.loads((tmp_path / "new.json").read_text())["score"] > 0.9

    (folder / "notes.md").write_text("Dry weather.")
    assert not project.planned()
    (folder / NAMES[0]).rename(folder / "leaf0_0.jdx")
    assert "read_table leaves" in project.planned()
    (folder / "leaf0_0.jdx").rename(folder / NAMES[0])
    write_folder(folder, NAMES[-1:], leaves(1, seed=5))
    assert "read_table leaves" in project.planned()
