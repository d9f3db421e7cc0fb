"""Building estimators from settings, and keeping them, with what they learnt, in netCDF."""

import warnings
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import numpy as np
import skops.io
import xarray as xr
from sklearn.base import BaseEstimator
from sklearn.utils.validation import has_fit_parameter

from bandsift.errors import InputError

# A fitted attribute's variable, dimensions and meaning. An estimator has only some of them.
Records = Mapping[str, tuple[str, tuple[str, ...], str]]


def build(settings: Mapping[str, Any]) -> Any:
    estimator = resolve_name(settings["estimator"])(**settings["parameters"])
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=settings["seed"])
    return estimator


def fit(estimator: Any, training: xr.Dataset) -> list[str]:
    """Fit on training spectra, labels and groups. Returns what the user should know of it."""
    groups = {"groups": training.group.values} if has_fit_parameter(estimator, "groups") else {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        estimator.fit(training.spectra.values, training.label.values, **groups)
    notes = [str(warning.message) for warning in caught if warning.category is UserWarning]
    used, given = getattr(estimator, "n_samples_used_", np.inf), training.sizes["sample"]
    if used < given:
        notes.append(f"The search used {used:,} of the {given:,} training samples.")
    return list(dict.fromkeys(notes))


def record(estimator: Any, records: Records) -> xr.Dataset:
    """The estimator's fitted attributes as variables, and all its settings as an attribute."""
    variables = {
        name: (dimensions, np.asarray(value), {"long_name": meaning})
        for attribute, (name, dimensions, meaning) in records.items()
        if (value := getattr(estimator, attribute, None)) is not None
    }
    arguments = ", ".join(f"{key}={value!r}" for key, value in estimator.get_params().items())
    return xr.Dataset(variables, attrs={"method": f"{type(estimator).__name__}({arguments})"})


def pack(estimator: Any) -> xr.Variable:
    stored = np.frombuffer(skops.io.dumps(estimator), dtype=np.uint8)
    return xr.Variable("byte", stored, {"long_name": "the fitted estimator, as a skops file"})


def unpack(stored: xr.DataArray) -> Any:
    """Load a packed estimator. Beyond skops' safe types, only estimators of ours are let in."""
    data = stored.values.tobytes()
    types = skops.io.get_untrusted_types(data=data)
    for name in types:
        found = resolve_name(name) if name.startswith(("bandsift.", "chemotools.")) else None
        if not (isinstance(found, type) and issubclass(found, BaseEstimator)):
            raise InputError(f"A stored model holds '{name}', which bandsift does not load.")
    return skops.io.loads(data, trusted=types)
