"""`bandsift evaluate`, against scikit-learn's metrics on the predictions of `predict`."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from bandsift.commands.evaluate import evaluate_file
from bandsift.errors import InputError
from bandsift.prediction import predict_file
from tests.pipeline.project import make_table, write_scene
from tests.prediction.models import open_map


@pytest.fixture
def evaluate(finished, tmp_path):
    def evaluate(dataset, source, **settings):
        model, output = finished.results / dataset / "model.skops", tmp_path / "new.json"
        printed = evaluate_file(model, tmp_path / source, output, settings)
        return json.loads(output.read_text()), printed, model

    return evaluate


def test_a_table_with_other_letter_case_and_a_new_class(evaluate, tmp_path):
    make_table(("FUJI", "gala", "jazz", "kanzi"), seed=5)[6:].to_csv(
        tmp_path / "t.csv", index=False
    )
    record, printed, model = evaluate("apples", "t.csv", label="variety")
    predict_file(model, tmp_path / "t.csv", tmp_path / "p.csv")
    rows = pd.read_csv(tmp_path / "p.csv")
    pair = rows.variety.str.lower().replace("kanzi", "Unknown"), rows.predicted
    assert record["metric"] == "balanced_accuracy"
    assert record["score"] == pytest.approx(balanced_accuracy_score(*pair))
    assert record["accuracy"] == pytest.approx(accuracy_score(*pair))
    assert record["interval"][0] < record["score"] < record["interval"][1]
    assert "90 samples in 45 independent groups" in printed
    assert "right if called Unknown: kanzi" in printed
    assert "User&#39;s accuracy" in (tmp_path / "new.html").read_text()
    with pytest.raises(InputError, match="already exists"):
        evaluate("apples", "t.csv", label="variety")
    with pytest.raises(InputError, match="is one of the model's classes"):
        evaluate("apples", "t.csv", label="day", overwrite=True)


def test_the_column_with_the_models_classes_is_the_default(evaluate, tmp_path):
    table = make_table(seed=5)
    table.to_csv(tmp_path / "t.csv", index=False)
    record, printed, _ = evaluate("apples", "t.csv")
    assert "The classes are taken from 'variety'." in printed
    assert record == evaluate("apples", "t.csv", label="variety", overwrite=True)[0]

    table.assign(parent=np.roll(table.variety, 6)).to_csv(tmp_path / "two.csv", index=False)
    table.assign(variety=table.variety + "?").to_csv(tmp_path / "none.csv", index=False)
    for unclear in ("two.csv", "none.csv"):
        with pytest.raises(InputError, match="name the column of classes with --label"):
            evaluate("apples", unclear, overwrite=True)


def test_a_scene_with_adjusted_areas(evaluate, tmp_path):
    truth = write_scene(tmp_path / "s.nc", seed=9)
    points = np.where(np.random.default_rng(0).random(truth.shape) < 0.3, truth, 0)
    np.save(tmp_path / "points.npy", points)
    record, _, model = evaluate(
        "field",
        "s.nc",
        labels=str(tmp_path / "points.npy"),
        metric="accuracy",
        probability_sample=True,
    )
    predict_file(model, tmp_path / "s.nc", tmp_path / "m.tif")
    with open_map(tmp_path / "m.tif") as image:
        mapped = image.read(1)
    assert record["score"] == pytest.approx(np.mean((mapped == truth)[points > 0]))
    areas = pd.read_csv(tmp_path / "new.files/tables/areas.csv")
    assert (
        areas.pixels.tolist() == np.bincount(mapped.ravel(), minlength=254)[[1, 2, 3, 253]].tolist()
    )
    assert areas.area.sum() == pytest.approx(truth.size)
    areas = areas[:3]
    assert ((areas.area_low < truth.size / 3) & (truth.size / 3 < areas.area_high)).all()
