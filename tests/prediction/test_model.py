import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from bandsift.errors import InputError
from bandsift.prediction.model import DESCRIPTION, load_model, save_model
from bandsift.prediction.storage import dump_estimators
from tests.prediction.models import TEN, draw_scene

SPECTRA = draw_scene()[::4, ::4][..., TEN].reshape(-1, 10)


@pytest.fixture
def saved(model, tmp_path):
    save_model(model, tmp_path / "model.skops")
    return tmp_path / "model.skops"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: change(name, archive.read(name)) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


class Marker:
    """Unpickling this creates a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_model_comes_back_whole(model, saved):
    loaded = load_model(str(saved))
    assert loaded.about == model.about
    assert loaded.about.format_version == 3
    assert {"bandsift", "numpy", "scikit-learn"} <= loaded.about.versions.keys()
    np.testing.assert_array_equal(
        loaded.pipeline.classify(SPECTRA), model.pipeline.classify(SPECTRA)
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 4, "bands": "new"}, "format, 4, needs a newer bandsift"),
        ({"format_version": "one"}, "damaged"),
        ({"class_names": {"1": "maize"}}, "does not fit"),
        ({"wavelengths": [500]}, "does not fit"),
        ({"colours": {"1": "red"}}, "damaged"),
        ({"reading": {"white": "white.hdr"}}, "damaged"),
        ({"reading": {"panel": "panel.csv"}}, "damaged"),
    ],
)
def test_a_description_that_does_not_fit(saved, change, message):
    rewrite(
        saved, lambda n, data: json.dumps(json.loads(data) | change) if n == DESCRIPTION else data
    )
    with pytest.raises(InputError, match=f"model.skops.*{message}"):
        load_model(saved)


def test_damage_gives_an_error_or_the_same_answers(model, saved):
    whole, refused = saved.read_bytes(), 0
    for place in np.random.default_rng(0).integers(len(whole), size=100):
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 0x11]) + whole[place + 1 :])
        try:
            answers = load_model(saved).pipeline.classify(SPECTRA)
        except InputError:
            refused += 1
        else:
            np.testing.assert_array_equal(answers, model.pipeline.classify(SPECTRA))
    assert refused > 80


def test_files_that_are_no_model(model, saved):
    marker, whole = saved.with_name("marker"), saved.read_bytes()
    bare = dump_estimators(model.pipeline.model)
    for content in b"", b"a,b\n1,2\n", whole[:-99], bare, pickle.dumps(Marker(marker)):
        saved.write_bytes(content)
        with pytest.raises(InputError, match="is not a bandsift model, or is damaged"):
            load_model(saved)
    assert not marker.exists()
    for path in marker, saved.parent:
        with pytest.raises(InputError, match="cannot be read"):
            load_model(path)


def test_a_pickle_inside_an_array_is_not_loaded(saved):
    marker, array = saved.with_name("marker"), io.BytesIO()
    np.save(array, np.array([Marker(marker)]), allow_pickle=True)
    rewrite(saved, lambda name, data: array.getvalue() if name.endswith(".npy") else data)
    with pytest.raises(InputError, match="damaged"):
        load_model(saved)
    assert not marker.exists()


def test_a_foreign_type_is_named(model, saved):
    rewrite(
        saved,
        lambda _, data: data.replace(
            b'SVM", "__module__": "bandsift.estimators', b'SVM", "__module__": "elsewhere'
        ),
    )
    with pytest.raises(InputError, match=r"cannot be loaded: it holds 'elsewhere\.SVM'"):
        load_model(saved)
