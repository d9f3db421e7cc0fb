"""Fitted estimators as bytes and back, without pickle."""

from pkgutil import resolve_name
from typing import Any

import skops.io
from sklearn.base import BaseEstimator

from bandsift.errors import InputError

METHOD_PACKAGES = tuple(
    f"bandsift.{name}." for name in ("preprocessing", "features", "classification", "clustering")
)


def dump_estimators(estimators: Any) -> bytes:
    return skops.io.dumps(estimators)


def load_estimators(data: bytes) -> Any:
    """Beyond the types that skops knows to be safe, only this package's estimators are let in."""
    types = skops.io.get_untrusted_types(data=data)
    for name in types:
        found = resolve_name(name) if name.startswith(METHOD_PACKAGES) else None
        if not (isinstance(found, type) and issubclass(found, BaseEstimator)):
            raise InputError(f"A stored model holds '{name}', which bandsift does not load.")
    return skops.io.loads(data, trusted=types)
