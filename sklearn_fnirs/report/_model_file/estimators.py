"""Fitted estimators as plain data. The keys are the file's, as docs/model_file.md lists them."""

from pkgutil import resolve_name
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from sklearn_fnirs.gaussian_process._base import BaseGP
from sklearn_fnirs.report._model_file import gaussian_process

_SHAPE = {"n_features": "n_features_in_", "epoch_shape": "epoch_shape_"}
_CLASSES = {"classes": "classes_", "class_prior": "class_prior_"}
_SEARCH = {
    "n_iter": "n_iter_",
    "log_evidence": "log_marginal_likelihood_value_",
    "gradient": "log_marginal_likelihood_gradient_",
}
_CLINICAL = {
    "intercept": "intercept_",
    "signal_weight": "signal_weight_",
    "slopes": "slopes_",
    "levels": "levels_",
}
_TEMPERATURE = {
    "classes": "classes_",
    "train_prior": "train_prior_",
    "temperature": "temperature_",
    "n_train": "_n_train",
}
_EFFECTS = {
    "confounds": "confound_names_",
    "categories": "categories_",
    "mean": "mean_",
    "scale": "scale_",
    "slopes": "coef_",
}
_SELECTION = {"scores": "scores_", "pvalues": "pvalues_", "selected": "_support"}
# The only types that a file can ask for, with the attribute that each of their keys fills.
# They are given by name, so that a prediction imports only those of its own model.
_TYPES = {
    "classifier": ("gaussian_process:OptodeMultiKernelGPC", _SHAPE | _CLASSES | _SEARCH),
    "regressor": ("gaussian_process:OptodeMultiKernelGPR", _SHAPE | _SEARCH),
    "calibrator": ("prior_shift:PriorShiftCalibrator", _TEMPERATURE),
    "selector": ("feature_selection:AnovaTimeSelector", _SHAPE | _SELECTION),
    "confound remover": ("preprocessing:ConfoundRemover", _SHAPE | _EFFECTS),
    "connectivity": ("gaussian_process:ConnectivityMatrices", _SHAPE),
    "combined classifier": ("model_selection:CombinedClassifier", _CLINICAL | _CLASSES),
    "combined regressor": (
        "model_selection:CombinedRegressor",
        _CLINICAL | {"residual_std": "residual_std_"},
    ),
}
_NAMES = {kind.partition(":")[2]: name for name, (kind, _) in _TYPES.items()}


def to_data(estimator: Any) -> dict[str, Any]:
    """Return a fitted estimator's type, parameters and fitted values."""
    if isinstance(estimator, Pipeline):  # scikit-learn's own state is no part of the format
        return {
            "type": "pipeline",
            "steps": {name: to_data(step) for name, step in estimator.steps},
        }
    name, parameters = _NAMES[type(estimator).__name__], estimator.get_params(deep=False)
    data = {"type": name, "parameters": parameters}
    data |= {key: getattr(estimator, attribute) for key, attribute in _TYPES[name][1].items()}
    if parameters.pop("estimator", None) is not None:
        data["estimator"] = to_data(estimator.estimator_)
    if isinstance(estimator, BaseGP):
        data |= gaussian_process.to_data(estimator)
    return data


def from_data(data: dict[str, Any]) -> Any:
    """Return the estimator. A parameter that a later release adds gets its default."""
    if data["type"] == "pipeline":
        return Pipeline([(name, from_data(step)) for name, step in data["steps"].items()])
    home, attributes = _TYPES[data["type"]]
    kind = resolve_name(f"sklearn_fnirs.{home}")
    if "estimator" in data:
        inner = from_data(data["estimator"])
        estimator = kind(clone(inner), **data["parameters"])
        estimator.estimator_ = inner
    else:
        estimator = kind(**data["parameters"])
    for key, attribute in attributes.items():
        setattr(estimator, attribute, tuple(data[key]) if key == "epoch_shape" else data[key])
    if isinstance(estimator, BaseGP):
        gaussian_process.restore(estimator, data)
    return estimator
