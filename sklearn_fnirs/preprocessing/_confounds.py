"""Regress age, sex or site out of every feature."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_fnirs._core.confounds import Confounds, Effects, fit_effects, remove_effects
from sklearn_fnirs._core.runtime import read_only
from sklearn_fnirs._utils.validation import Floats, validate_epochs
from sklearn_fnirs.preprocessing._covariates import read_covariates, refuse_numbers_as_text
from sklearn_fnirs.preprocessing._epochs import EpochTransformer

_HOW_TO_PASS = (
    "Pass confounds= to fit and to predict, after sklearn.set_config(enable_metadata_routing="
    "True). scikit-learn's cross-validation passes nothing to predict: there, append the "
    "confounds to X and give their positions as ConfoundRemover(columns=...)."
)


class ConfoundRemover(EpochTransformer):
    """Subtract from every feature the part that confounds such as age, sex or site explain.

    The regression is fitted on the training samples alone and never sees the labels. Each feature
    keeps its training mean, and is fitted on the samples in which it was observed. A missing
    confound, or a site not seen in ``fit``, is taken as the training average: it changes nothing.

    Parameters
    ----------
    categorical : sequence of str or int, optional
        Confounds that are categories although they are numbers, such as sites 1, 2 and 3: their
        names, or their positions among the confounds. Text is categorical, and dates are numbers.
    columns : sequence of int, optional
        Take the confounds from these columns of a 2-D ``X``, and drop them from the output. By
        default they come as the metadata ``confounds``, which ``fit`` and ``transform`` request.

    Attributes
    ----------
    coef_ : ndarray of shape (n_regressors, n_features)
        Effect of each standardised number and of each category.
    confound_names_ : list
        The confounds seen in ``fit``.
    """

    __metadata_request__fit: ClassVar = {"confounds": True}
    __metadata_request__transform: ClassVar = {"confounds": True}

    def __init__(
        self,
        *,
        categorical: Sequence[str | int] | None = None,
        columns: Sequence[int] | None = None,
    ) -> None:
        self.categorical = categorical
        self.columns = columns

    def fit(self, X: Any, y: Any = None, confounds: Any = None) -> Self:
        """Fit the regression. ``confounds`` has one row per sample; ``y`` is ignored."""
        features, table = self._split(validate_epochs(self, X, reset=True), confounds)
        rows, encoded = np.arange(len(features)), self._learn_encoding(table)
        self.mean_, self.scale_, self.coef_ = fit_effects(read_only(features), rows, encoded)
        return self

    def transform(self, X: Any, confounds: Any = None) -> Floats:
        """Return ``X`` less the effect of its ``confounds``."""
        epochs, flat = self._epochs(X)
        features, table = self._split(epochs.reshape(len(epochs), -1), confounds)
        if set(table.columns) != set(self.confound_names_):
            advice = _HOW_TO_PASS if table.columns.empty else "Pass the same ones."
            raise ValueError(
                f"Fitted with the confounds {self.confound_names_}, got {list(table)}. {advice}"
            )
        cleaned, effects = np.empty(features.shape), Effects(self.mean_, self.scale_, self.coef_)
        remove_effects(read_only(features), self._encode(table), effects, cleaned)
        return cleaned if flat else cleaned.reshape(epochs.shape)

    def fit_transform(self, X: Any, y: Any = None, confounds: Any = None) -> Floats:
        """Fit and transform with the same ``confounds``."""
        return self.fit(X, y, confounds).transform(X, confounds)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the names of the columns that are not confounds."""
        names = super().get_feature_names_out(input_features)
        return names if self.columns is None else np.delete(names, self.columns)

    def _split(self, X: Floats, confounds: Any) -> tuple[Floats, pd.DataFrame]:
        if self.columns is not None:
            columns, width = np.asarray(self.columns), X.shape[1]
            if confounds is not None or self.epoch_shape_ is not None:
                raise ValueError("With columns, X must be 2-D and confounds must not be passed.")
            if columns.ndim != 1 or not np.isin(columns, np.arange(-width, width)).all():
                raise ValueError(f"columns must list positions below {width}, got {self.columns}.")
            X, confounds = np.delete(X, columns, axis=1), X[:, columns]
        table = (
            pd.DataFrame(index=range(len(X))) if confounds is None else read_covariates(confounds)
        )
        if len(table) != len(X):
            raise ValueError(f"X has {len(X)} samples but confounds has {len(table)} rows.")
        return X, table

    def _learn_encoding(self, table: pd.DataFrame) -> Confounds:
        """Note the confounds and their categories, and return them encoded."""
        if table.columns.empty:
            warnings.warn(f"No confounds arrived, so none is removed. {_HOW_TO_PASS}", stacklevel=3)
        self.confound_names_ = list(table.columns)
        declared = [] if self.categorical is None else list(self.categorical)
        if unknown := set(declared) - {*table.columns, *range(table.shape[1])}:
            raise ValueError(f"categorical names {unknown}; the confounds are {list(table)}.")
        self.categories_ = {}
        for position, (name, column) in enumerate(table.items()):
            if name not in declared and position not in declared:
                if pd.api.types.is_numeric_dtype(column):
                    continue
                refuse_numbers_as_text(column)
            self.categories_[name] = list(column.dropna().unique())
        return self._encode(table)

    def _encode(self, table: pd.DataFrame) -> Confounds:
        """Return numbers and category indicators, with NaN for whatever is unknown."""
        parts, factor = [np.empty((len(table), 0))], []
        for position, name in enumerate(self.confound_names_):
            if name in self.categories_:
                codes = pd.Index(self.categories_[name]).get_indexer(table[name])[:, None]
                part = np.where(codes < 0, np.nan, codes == np.arange(len(self.categories_[name])))
            else:
                part = pd.to_numeric(table[name], errors="coerce").astype(float).to_numpy()[:, None]
                if (~np.isfinite(part[:, 0]) & table[name].notna()).any():
                    raise ValueError(f"The confound {name!r} must hold finite numbers, or NaN.")
            parts.append(part)
            factor += [position if name in self.categories_ else -1] * part.shape[1]
        return Confounds(np.ascontiguousarray(np.hstack(parts)), np.array(factor, np.intp))
