"""The simple models that a reviewer expects to see beside any other."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils import Tags

from sklearn_fnirs._utils.validation import Floats, check_number, check_option
from sklearn_fnirs.metrics._measures import divide
from sklearn_fnirs.model_selection._engine.cohort import read_samples

_N_WINDOWS = 8  # enough to follow the rise, the plateau and the fall of a response
_PENALTIES = np.logspace(-1, 6, 15)


def _mean(values: Floats, axis: int = -1) -> Floats:
    present = ~np.isnan(values)
    return divide(values.sum(axis=axis, where=present), present.sum(axis=axis))


def _integral_and_centroid(courses: Floats) -> Floats:
    """The centroid is when half of the area above zero has passed, as a share of the epoch."""
    area = np.fmax(courses, 0).cumsum(axis=-1)
    centroid = (area < area[..., -1:] / 2).mean(axis=-1)
    return np.stack([_mean(courses), np.where(area[..., -1] > 0, centroid, np.nan)], axis=-1)


def _window_means(courses: Floats) -> Floats:
    windows = np.array_split(courses, min(_N_WINDOWS, courses.shape[-1]), axis=-1)
    return np.stack([_mean(window) for window in windows], axis=-1)


def _correlations(courses: Floats) -> Floats:
    centred = np.nan_to_num(courses - _mean(courses)[..., None])
    unit = divide(centred, np.linalg.norm(centred, axis=-1, keepdims=True))
    first, second = np.triu_indices(courses.shape[-2], 1)
    return (unit @ unit.mT)[..., first, second]


_SUMMARIES: dict[str, Any] = {
    "channel means": _mean,
    "integral and centroid": _integral_and_centroid,
    "time courses": _window_means,
    "correlations": _correlations,
    "features": np.asarray,
}
# What the linear model and the support vector machine see of each kind of study.
_KINDS = {
    "response": ("channel means", "time courses"),
    "block": ("integral and centroid", "time courses"),
    "rest": ("correlations", "correlations"),
    "table": ("features", "features"),
}


class Summary(TransformerMixin, BaseEstimator):
    """Describes each sample by a few numbers, and learns nothing from the others."""

    def __init__(self, name: str, n_conditions: int = 1) -> None:
        self.name = name
        self.n_conditions = n_conditions

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Floats:
        X = read_samples(X)
        if self.name != "features":
            if X.ndim != 3 or X.shape[2] % self.n_conditions:
                raise ValueError(
                    f"X has shape {X.shape}, but {self.name} need (n_samples, n_channels, n_times) "
                    f'with {self.n_conditions} equal part(s) in time. A table needs kind="table".'
                )
            X = X.reshape(*X.shape[:2], self.n_conditions, -1).swapaxes(1, 2)
        return _SUMMARIES[self.name](X).reshape(len(X), -1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.three_d_array = False, True
        return tags


class Standardiser(TransformerMixin, BaseEstimator):
    """Scales each column, and puts what is missing at its mean."""

    def fit(self, X: Floats, y: Any = None) -> Self:
        self.mean_ = _mean(X, axis=0)
        varies = np.fmax.reduce(X) > np.fmin.reduce(X)
        self.scale_ = np.where(varies, np.sqrt(_mean((X - self.mean_) ** 2, axis=0)), np.nan)
        return self

    def transform(self, X: Floats) -> Floats:
        scaled = (X - self.mean_) / self.scale_
        return np.where(np.isnan(scaled), 0, scaled)


def simple_baselines(
    kind: str = "response", *, regression: bool = False, n_conditions: int = 1
) -> dict[str, Pipeline]:
    """Return a linear model and a support vector machine, for :func:`compare_models`.

    Both standardise their features in the training data, and take NaN for missing values.

    Parameters
    ----------
    kind : {"response", "block", "rest", "table"}, default="response"
        The linear model sees each channel's mean of a response, and its integral and centroid for
        a block. The support vector machine, with an RBF kernel, sees the means of eight windows.
        At rest both see the correlations between channels, and of a table its columns.
    regression : bool, default=False
        Predict a score, by ridge regression and ``SVR``, instead of a class, by logistic regression
        and ``SVC``.
    n_conditions : int, default=1
        The number of equally long conditions that lie end to end in each time course.

    Returns
    -------
    dict of str to Pipeline
        The two models, by a name that says what they are.

    Examples
    --------
    >>> list(simple_baselines("block"))
    ['Logistic regression on integral and centroid', 'SVC on time courses']
    """
    check_option("kind", kind, _KINDS)
    check_number("n_conditions", n_conditions, 1, integer=True)
    # As a function, the kernel runs in BLAS, which is many times faster for wide tables.
    models = {
        "Logistic regression": LogisticRegression(max_iter=1000),
        "SVC": SVC(kernel=rbf_kernel, class_weight="balanced"),
    }
    if regression:
        svr = TransformedTargetRegressor(SVR(kernel=rbf_kernel), transformer=StandardScaler())
        models = {"Ridge regression": RidgeCV(_PENALTIES), "SVR": svr}
    return {
        f"{name} on {summary}": make_pipeline(Summary(summary, n_conditions), Standardiser(), model)
        for (name, model), summary in zip(models.items(), _KINDS[kind], strict=True)
    }
