"""Passing subjects, weights and confounds on, whether or not the user enabled routing."""

from collections.abc import Mapping
from typing import Any

from sklearn import clone, config_context, get_config
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from sklearn_fnirs._utils.pipelines import requesting

METHODS = ("fit", "predict", "predict_proba", "decision_function")


class RoutedEstimator:
    """Fits and calls copies of an estimator with the metadata that they take."""

    def __init__(self, estimator: Any, metadata: Mapping[str, Any]) -> None:
        names = [name for name, value in metadata.items() if value is not None]
        self.template = requesting(estimator, names)
        routing = _routing(self.template) if names else None
        self.names = {
            method: [] if routing is None else sorted(routing.consumes(method, names))
            for method in METHODS
        }
        self.config = get_config()  # it belongs to a thread, so workers need a copy
        self.config["enable_metadata_routing"] |= any(self.names.values())
        if routing is None:
            self.names["fit"] = [name for name in names if has_fit_parameter(estimator, name)]
        if unused := set(names).difference(["groups"], *self.names.values()):
            raise ValueError(
                f"No step of the estimator takes {sorted(unused)}. Remove it from params, or add "
                "the step that needs it."
            )

    def fit(self, X: Any, y: Any, metadata: Mapping[str, Any]) -> Any:
        """Return a fitted copy."""
        model = clone(self.template)
        with config_context(**self.config):
            model.fit(X, y, **{name: metadata[name] for name in self.names["fit"]})
        return model

    def call(self, model: Any, method: str, X: Any, metadata: Mapping[str, Any]) -> Any:
        """Return what a prediction method of a fitted copy returns."""
        params = {name: metadata[name] for name in self.names[method]}
        with config_context(**self.config):
            return getattr(model, method)(X, **params)


def _routing(estimator: Any) -> Any:
    try:
        with config_context(enable_metadata_routing=True):
            return get_routing_for_object(estimator)
    except NotImplementedError:  # AdaBoost, alone or nested, has no routing
        return None
