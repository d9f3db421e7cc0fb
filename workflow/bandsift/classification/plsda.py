"""Partial least squares discriminant analysis."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from bandsift.pls import PLS, one_hot, rows_by_fold
from bandsift.validation import Seed, assign_folds, encode_classes, encode_groups


class PLSDA(ClassifierMixin, BaseEstimator):
    """Regress one-hot classes on centred spectra by PLS, and predict the largest output.

    Parameters
    ----------
    n_components : int, optional
        By default, the fewest that reach the best accuracy on inner folds.
    max_components : int
        The most that are tried.
    cv : int, at least 2
        Inner folds. Groups stay whole.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    n_components_ : int
        Never more than the spectra's rank.
    best_score_ : float
        Accuracy on the inner folds; NaN when `n_components` is given.
    coef_ : ndarray of shape (classes, bands)
    intercept_ : ndarray of shape (classes,)
    """

    def __init__(
        self,
        n_components: int | None = None,
        max_components: int = 20,
        cv: int = 5,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.max_components = max_components
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit to spectra of shape (samples, bands)."""
        spectra, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        self.classes_, classes = encode_classes(labels)
        regression = PLS(spectra, one_hot(classes))
        if self.n_components is None:
            check_scalar(self.max_components, "max_components", Integral, min_val=1)
            check_scalar(self.cv, "cv", Integral, min_val=2)
            groups = encode_groups(groups, len(classes))
            folds = rows_by_fold(assign_folds(classes, groups, self.cv, self.random_state))
            correct = regression.correct_counts(min(self.max_components, *spectra.shape), folds)
            n_components = int(correct.argmax()) + 1
            self.best_score_ = float(correct.max() / len(classes))
        else:
            n_components = check_scalar(self.n_components, "n_components", Integral, min_val=1)
            self.best_score_ = np.nan

        model = regression.fit(n_components)
        self.n_components_ = len(model.rotations)
        self.coef_ = model.coefficients().T
        self.intercept_ = model.y_mean - self.coef_ @ model.x_mean
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Outputs of shape (samples, classes); for two classes, the second less the first."""
        outputs = self._outputs(X)
        return outputs[:, 1] - outputs[:, 0] if len(self.classes_) == 2 else outputs

    def predict(self, X: ArrayLike) -> NDArray:
        """The class of each spectrum."""
        largest = self._outputs(X).argmax(axis=1)
        return self.classes_[largest]

    def _outputs(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        spectra = validate_data(self, X, dtype=np.float64, reset=False)
        return spectra @ self.coef_.T + self.intercept_
