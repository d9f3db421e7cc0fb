"""Fitted estimators as bytes and back, without pickle."""

import sys
from functools import cache
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from sklearn.base import BaseEstimator

from bandsift.errors import InputError

METHOD_PACKAGES = tuple(
    f"bandsift.{name}." for name in ("preprocessing", "features", "classification", "clustering")
)
TORCH_ADAPTER = "sklearn.externals.array_api_compat.torch"


def dump_estimators(estimators: Any) -> bytes:
    return _skops().dumps(estimators)


def load_estimators(data: bytes) -> Any:
    """Beyond the types that skops knows to be safe, only this package's estimators are let in."""
    types = _skops().get_untrusted_types(data=data)
    for name in types:
        found = resolve_name(name) if name.startswith(METHOD_PACKAGES) else None
        if not (
            isinstance(found, type)
            and issubclass(found, BaseEstimator)
            and found.__module__.startswith(METHOD_PACKAGES)
        ):
            raise InputError(f"it holds '{name}', which bandsift does not load.")
    return _skops().loads(data, trusted=types)


@cache
def _skops() -> ModuleType:
    """skops imports every package of scikit-learn, and one of those would spend seconds on torch.

    That one holds no estimators, so skops loses nothing if it is missing for the moment.
    """
    sys.modules.setdefault(TORCH_ADAPTER, None)  # type: ignore[arg-type]
    try:
        import skops.io
    finally:
        if sys.modules[TORCH_ADAPTER] is None:
            del sys.modules[TORCH_ADAPTER]
    return skops.io
