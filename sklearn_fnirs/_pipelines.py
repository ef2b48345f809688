"""Looking inside pipelines."""

from collections.abc import Mapping
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object


def flat_steps(estimator: Any) -> list[Any]:
    """Return the steps that act, in order, through nested pipelines. Anything else is one step."""
    if not isinstance(estimator, Pipeline):
        return [estimator]
    steps = (step for _, step in estimator.steps if step not in (None, "passthrough"))
    return [inner for step in steps for inner in flat_steps(step)]


def apply_step(step: Any, X: Any, metadata: Mapping[str, Any]) -> Any:
    """Transform ``X`` by a fitted step, which gets the metadata that it asks for."""
    names = get_routing_for_object(step).consumes("transform", metadata)
    return step.transform(X, **{name: metadata[name] for name in names})
