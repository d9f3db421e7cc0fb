"""One class, from `init` to `predict` and `evaluate`."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml

from bandsift.commands.evaluate import evaluate_file
from bandsift.commands.init import write_starter
from bandsift.prediction import load_model
from tests.pipeline.project import WAVELENGTHS, Project, class_spectra
from tests.prediction.models import open_map


def herbs(counts, seed):
    codes = np.repeat([1, 2, 3], counts)
    spectra = pd.DataFrame(class_spectra(codes, seed, noise=0.005), columns=WAVELENGTHS)
    return spectra.assign(**{"class": np.array(["", "oregano", "olive", "myrtle"])[codes]})


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_one_class_is_learnt_alone(tmp_path):
    herbs([40, 0, 0], 0).to_csv(tmp_path / "pure.csv", index=False)
    herbs([30, 6, 1], 1).to_csv(tmp_path / "mixed.csv", index=False)
    labels = (np.arange(36).reshape(6, 6) * 5 % 7 % 3 + 1).repeat(4, axis=0).repeat(4, axis=1)
    np.save(tmp_path / "labels.npy", labels)
    np.save(tmp_path / "cube.npy", class_spectra(labels, noise=0.005)[..., :20])
    write_starter(tmp_path / "pure.csv", {}, tmp_path / "starter.yaml")
    config = yaml.safe_load((tmp_path / "starter.yaml").read_text())
    config["datasets"] |= {
        "mixed": {"table": "mixed.csv", "label": "class", "genuine": "Oregano"},
        "field": {"cube": "cube.npy", "labels": "labels.npy", "genuine": 2},
    }
    config["experiments"][0]["datasets"] += ["mixed", "field"]
    config |= {"splits": {"cv": {"folds": 2}}, "embeddings": [], "unknown": 0.02}
    project = Project(tmp_path, config)
    printed, results = project.run(), project.results

    pure, mixed = (json.loads((results / n / "answer.json").read_text()) for n in ("pure", "mixed"))
    assert (pure["task"], pure["score"], pure["useful"]) == ("authentication", None, None)
    assert pure["genuine_kept"] > 0.9
    assert "No other sample was tested" in printed
    assert (mixed["genuine"], mixed["others_rejected"], mixed["useful"]) == ("oregano", 1, True)
    assert pd.read_csv(results / "authentication.csv").auroc[1:].tolist() == [1, 1]
    for path in results.glob("mixed/*/*/raw/training.nc"):
        assert xr.load_dataset(path)["sample"].max() < 30
    with open_map(results / "field/map.tif") as image:
        assert np.mean(image.read(1) == np.where(labels == 2, 1, 253)) > 0.98

    model, new = load_model(results / "pure/model.skops"), herbs([20, 10, 10], 2)
    assert model.pipeline.model.rate == 0.02
    is_kept = model.predict(new) == "oregano"
    assert is_kept[:20].sum() >= 18
    assert not is_kept[20:].any()
    new.to_csv(tmp_path / "new.csv", index=False)
    evaluate_file(results / "pure/model.skops", tmp_path / "new.csv", tmp_path / "new.json", {})
    record = json.loads((tmp_path / "new.json").read_text())
    assert record["score"] == pytest.approx((is_kept[:20].mean() + 1) / 2)
    assert record["others_rejected"] == 1
