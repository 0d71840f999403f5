"""What the public estimators share: scikit-learn's protocol, and the checks on their input."""

import math
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError

from sparse_bandit_envs import InputError
from sparse_bandit_envs.arrays import Floats, Rng


class Regressor(RegressorMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A linear model that learns row by row. Input that is refused changes nothing.

    Attributes:
        intercept_: always 0, since none is fitted.
        n_features_in_: d, the number of columns.
    """

    coef_: Floats
    intercept_ = 0.0
    n_features_in_: int

    def fit(self, X: Any, y: Any) -> Self:
        """Forget any earlier rows, and fit (m, d) rows X to m targets y."""
        return self._take(X, y, restart=True)

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Add (m, d) rows and m targets, or one row and its target, and refit."""
        return self._take(X, y, restart=not hasattr(self, "coef_"))

    def predict(self, X: Any) -> Floats:
        """⟨x, coef_⟩ for each row x."""
        return self._fitted_rows(X) @ self.coef_

    def _take(self, X: Any, y: Any, restart: bool) -> Self:
        rows = _numbers("X", X, 2) if restart else self._fitted_rows(X)
        targets = _numbers("y", y, 1)
        if len(targets) != len(rows):
            hint = " A flat X is one row: reshape a lone feature to (-1, 1)." * (np.ndim(X) == 1)
            raise InputError(
                f"X has {len(rows)} rows and y has {len(targets)} targets. Give one for each row.{hint}"
            )
        self._learn(rows, targets, restart)
        if restart:
            self.n_features_in_ = rows.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            if names := _names(X):
                self.feature_names_in_ = np.array(names, dtype=object)
        return self

    @abstractmethod
    def _learn(self, rows: Floats, targets: Floats, restart: bool) -> None:
        """Check the parameters, take in the rows and set `coef_`."""

    def _check_fitted(self) -> None:
        if not hasattr(self, "coef_"):
            raise NotFittedError(
                f"This {type(self).__name__} has no rows yet. Call fit or partial_fit first."
            )

    def _fitted_rows(self, X: Any) -> Floats:
        self._check_fitted()
        rows = _numbers("X", X, 2)
        if rows.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {rows.shape[1]} features, and the earlier rows had {self.n_features_in_}. "
                "Pass as many, or call fit to start again."
            )
        for name, earlier in zip(_names(X), getattr(self, "feature_names_in_", ()), strict=False):
            if name != earlier:
                raise InputError(
                    f"X has the column {name!r} where the earlier rows had {earlier!r}. "
                    "Pass the same columns in the same order."
                )
        return rows


def _names(X: Any) -> list[str]:
    """The headings of a DataFrame or of one of its rows, if they are all text."""
    names = getattr(X, "axes", [()])[-1]
    return list(names) if len(names) and all(isinstance(name, str) for name in names) else []


def generator(random_state: Any) -> Rng:
    """None follows NumPy's global generator, as in scikit-learn, so that a seeded run repeats."""
    return np.random.default_rng(np.random.randint(2**31) if random_state is None else random_state)  # noqa: NPY002


def _numbers(name: str, given: Any, dimensions: int) -> Floats:
    try:
        array = np.asarray(given.toarray() if sparse.issparse(given) else given)
        if array.dtype.kind == "c":
            raise TypeError
        array = np.array(array, dtype=np.float64, order="C", ndmin=dimensions, copy=None)
    except TypeError, ValueError:
        raise InputError(f"{name} is no array of real numbers: {given!r:.60}. Convert it to one.") from None
    if dimensions == 1 and array.shape[1:] == (1,):
        array = array[:, 0]
    if array.ndim != dimensions or not array.size:
        raise InputError(f"{name} has shape {array.shape}. Pass (m, d) rows and m targets, with m, d ≥ 1.")
    if not math.isfinite(np.vdot(array, array)):
        raise InputError(f"{name} holds NaN or infinity. Pass finite numbers.")
    return array
