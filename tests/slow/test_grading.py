"""The manual's task of grading fruit, with one quick model in place of the starter's."""

import json
import shlex

import numpy as np
import pandas as pd
import yaml

from tests.pipeline.project import Project
from tests.slow.test_manual import ROOT, blocks


def test_painted_trays_grade_new_ones(tmp_path):
    project = Project(tmp_path)
    for line in blocks(ROOT / "docs/tasks/grade-fruit.md", "sh")[0].splitlines():
        program, *arguments = shlex.split(line)
        if program == "cd":
            project = Project(tmp_path / arguments[0])
            continue
        project.command(*arguments)
        if arguments[0] == "init":
            config = yaml.safe_load((file := project.folder / "bandsift.yaml").read_text())
            quick = {"splits": ["cv", "random", "kennard-stone"], "classifiers": ["lda"]}
            config["experiments"] = [config["experiments"][-1] | quick]
            config |= {"embeddings": ["pca"], "splits": {"cv": {"folds": 2}}}
            file.write_text(yaml.safe_dump(config))

    grades = pd.read_csv(project.folder / "grades.csv")
    truth = pd.read_csv(project.folder / "defects/truth.csv")
    found = grades[["share_sound", "share_bruise", "share_rot", "share_Unknown"]]
    assert np.abs(found.to_numpy() - truth.iloc[:, 2:].to_numpy()).mean() < 0.015
    assert (grades.share_Unknown[truth.mould > 0] > 0.03).all()
    assert len(list(project.folder.glob("grades.overlays/*.png"))) == 2

    fruit = project.load("painted/samples.nc").metadata.sel(field="object").values
    divisions = list(project.results.glob("painted/*/*/split.nc"))
    assert len(divisions) == 5
    for division in divisions:
        assert (pd.Series(project.load(division).role).groupby(fruit).nunique() == 1).all()

    project.command("evaluate", "results/painted/model.skops", "defects/painted", "-o", "e.json")
    record = json.loads((project.folder / "e.json").read_text())
    assert (record["n_samples"], record["score"] > 0.95) == (len(fruit), True)
