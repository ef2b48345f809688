"""Looking inside pipelines."""

from typing import Any

from sklearn.pipeline import Pipeline


def flat_steps(estimator: Any) -> list[Any]:
    """Return the steps that act, in order, through nested pipelines. Anything else is one step."""
    if not isinstance(estimator, Pipeline):
        return [estimator]
    steps = (step for _, step in estimator.steps if step not in (None, "passthrough"))
    return [inner for step in steps for inner in flat_steps(step)]
