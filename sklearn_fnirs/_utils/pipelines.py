"""Looking inside pipelines."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from sklearn import clone, config_context
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted, has_fit_parameter


def flat_steps(estimator: Any) -> list[Any]:
    """Return the steps that act, in order, through nested pipelines. Anything else is one step."""
    if not isinstance(estimator, Pipeline):
        return [estimator]
    steps = (step for _, step in estimator.steps if step not in (None, "passthrough"))
    return [inner for step in steps for inner in flat_steps(step)]


def fitted_steps(estimator: Any) -> list[Any]:
    """Return the fitted steps that act in prediction, through pipelines and wrappers."""
    if isinstance(estimator, FrozenEstimator):
        return fitted_steps(estimator.estimator)
    if isinstance(estimator, Pipeline):
        used = [step for step in flat_steps(estimator) if not hasattr(step, "fit_resample")]
        return [inner for step in used for inner in fitted_steps(step)]
    if hasattr(estimator, "predict"):
        check_is_fitted(estimator)
        for name in ("best_estimator_", "estimator_", "estimator"):
            if hasattr(estimator, name):
                return fitted_steps(getattr(estimator, name))
    return [estimator]


def nested_estimators(value: Any) -> Iterator[Any]:
    """Yield every estimator in ``value`` that fitting would change, a search's candidates too."""
    if isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from nested_estimators(each)
    elif hasattr(value, "get_params") and not isinstance(value, type | FrozenEstimator):
        yield value
        yield from nested_estimators(value.get_params(deep=False))


def uses_labels(step: Any) -> bool:
    """Whether ``step`` transforms, and fitting it selects features or needs the labels."""
    from sklearn.feature_selection import SelectorMixin  # slow to import, and not needed to predict

    return hasattr(step, "transform") and any(
        isinstance(part, SelectorMixin)
        or (hasattr(part, "__sklearn_tags__") and get_tags(part).target_tags.required)
        for part in nested_estimators(step)
        if hasattr(part, "transform")  # not the regressor inside an imputer
    )


def apply_step(step: Any, X: Any, metadata: Mapping[str, Any]) -> Any:
    """Transform ``X`` by a fitted step, which gets the metadata that it asks for."""
    names = get_routing_for_object(step).consumes("transform", metadata)
    return step.transform(X, **{name: metadata[name] for name in names})


def parts(estimator: Any) -> dict[str, Any]:
    """Return the estimator and all estimators inside it, by their ``set_params`` prefix."""
    nested = estimator.get_params(deep=True).items()
    return {"": estimator} | {
        f"{name}__": part
        for name, part in nested
        if hasattr(part, "fit") and hasattr(part, "get_params") and not isinstance(part, type)
    }


def requesting(estimator: Any, names: Collection[str]) -> Any:
    """Return a copy in which each ``fit`` that takes one of ``names`` asks for it.

    A request that the user has set stays. A name with a prefix, such as ``svc__sample_weight``,
    goes to that step alone.
    """
    estimator = clone(estimator)
    with config_context(enable_metadata_routing=True):
        for prefix, part in parts(estimator).items():
            for name in names:
                argument = name.removeprefix(prefix)
                if not (hasattr(part, "set_fit_request") and has_fit_parameter(part, argument)):
                    continue
                own = BaseEstimator.get_metadata_routing(part)  # also of a meta-estimator
                if own.fit.requests.get(name) is None:
                    part.set_fit_request(**{argument: True if argument == name else name})
                if name == "sample_weight" and own.score.requests.get(name, False) is None:
                    part.set_score_request(sample_weight=False)  # or a search would refuse them
    return estimator
