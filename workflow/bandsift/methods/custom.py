"""What the wrappers around users' own estimators share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from bandsift.errors import InputError

# What `cv=None` means to scikit-learn.
SKLEARN_FOLDS = 5


def require_method(estimator: Any, role: str, *any_of: str) -> None:
    """Raise a `ValueError` unless the estimator can be fitted, and has one of these attributes."""
    name = type(estimator).__name__
    for choices in ("fit",), any_of:
        if not any(hasattr(estimator, attribute) for attribute in choices):
            raise ValueError(f"{name} cannot be {role}: it has no `{'` or `'.join(choices)}`.")
    if has_fit_parameter(estimator, "surroundings") and getattr(estimator, "radius", 0):
        raise ValueError(f"{name} looks at a window, and a custom method sees single spectra.")


def needs_labels(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).target_tags.required


@contextmanager
def blaming(estimator: Any, action: str) -> Iterator[None]:
    """Report a failure inside the user's estimator as theirs to fix. A job's log has the trace."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise InputError(
            f"{type(estimator).__name__} failed to {action}: {type(error).__name__}: {error}"
        ) from error


def fit_copy(
    estimator: Any, spectra: NDArray, y: NDArray | None = None, groups: ArrayLike | None = None
) -> Any:
    """A fitted clone. Groups reach it through `fit`, or else through scikit-learn's `cv`."""
    with blaming(estimator, "fit"):
        fitted, options = clone(estimator), {}
        if groups is not None and has_fit_parameter(fitted, "groups"):
            options["groups"] = groups
        elif groups is not None and y is not None:
            _keep_groups_whole(fitted, y, np.asarray(groups))
        # A copy, as some estimators work in place.
        fitted.fit(spectra.copy(), y, **options)
    return fitted


def transform_with(estimator: Any, spectra: NDArray) -> NDArray[np.float64]:
    with blaming(estimator, "transform"):
        result = estimator.transform(spectra.copy())
        columns = np.asarray(result.toarray() if issparse(result) else result, dtype=np.float64)
    if columns.ndim != 2 or len(columns) != len(spectra) or not columns.size:
        raise InputError(
            f"{type(estimator).__name__} must give a row of values for each of the "
            f"{len(spectra)} spectra, but gave the shape {columns.shape}."
        )
    if not np.isfinite(columns).all():
        raise InputError(f"{type(estimator).__name__} gave values that are NaN or infinite.")
    return columns


def _keep_groups_whole(estimator: Any, y: NDArray, groups: NDArray) -> None:
    """Replace a number of inner folds by that many folds which divide no group."""
    folds, n_groups = estimator.get_params(deep=False).get("cv", "absent"), len(np.unique(groups))
    is_sklearn = type(estimator).__module__.startswith("sklearn.")
    if is_sklearn and isinstance(folds, int | None) and n_groups < len(groups):
        splitter = GroupKFold if y.dtype.kind == "f" else StratifiedGroupKFold
        splits = splitter(min(folds or SKLEARN_FOLDS, n_groups)).split(y, y, groups)
        estimator.set_params(cv=list(splits))
