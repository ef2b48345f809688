"""Looking inside a user's estimator, and preparing a copy of it for a study."""

from collections.abc import Iterable
from typing import Any

from sklearn import clone
from sklearn.base import is_classifier, is_regressor

from sklearn_fnirs._utils.pipelines import parts
from sklearn_fnirs.model_selection._split import LeavePairOut
from sklearn_fnirs.preprocessing import ConfoundRemover


def nested_params(estimator: Any, name: str) -> dict[str, Any]:
    """Return the parameters called ``name``, at any depth, that are not None."""
    return {
        path: value
        for path, value in estimator.get_params(deep=True).items()
        if path.rpartition("__")[2] == name and value is not None
    }


def replace_params(estimator: Any, name: str, value: Any) -> Any:
    """Return a copy in which every parameter called ``name`` that was set is ``value``."""
    return clone(estimator).set_params(**dict.fromkeys(nested_params(estimator, name), value))


def check_classifier(estimator: Any) -> None:
    """Refuse anything but an instance of a scikit-learn classifier."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit") or not is_classifier(estimator):
        raise TypeError(
            "estimator must be a scikit-learn classifier such as TemporalGPC(), got "
            f"{type(estimator).__name__}."
        )


def predicts_scores(estimator: Any) -> bool:
    """Whether this is an instance of a scikit-learn regressor."""
    is_instance = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    return is_instance and is_regressor(estimator)


def require_confounds(estimator: Any, metadata: Iterable[str]) -> None:
    """Refuse a study that would be reported as adjusted although nothing was removed."""
    removers = [part for part in parts(estimator).values() if isinstance(part, ConfoundRemover)]
    given = [name for name in metadata if not name.endswith("sample_weight")]
    if not given and any(remover.columns is None for remover in removers):
        raise ValueError(
            'The ConfoundRemover has no confounds. Pass params={"confounds": table} to a study '
            "that takes params, or confounds=table to fit; or append them to X and name their "
            "positions with ConfoundRemover(columns=...)."
        )


def seed_splitter(cv: Any, seed: int) -> None:
    """Seed a splitter that would otherwise shuffle differently each time."""
    unseeded = getattr(cv, "random_state", 0) is None and getattr(cv, "shuffle", True)
    if unseeded and not isinstance(cv, LeavePairOut):
        cv.random_state = seed


def seeded(estimator: Any, seed: int, *, numeric: bool = False) -> Any:
    """Return a copy in which whatever was left to chance follows ``seed``."""
    if not numeric:
        check_classifier(estimator)
    estimator = clone(estimator)
    for path, value in estimator.get_params(deep=True).items():
        if path.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{path: seed})
        elif hasattr(value, "get_n_splits"):
            seed_splitter(value, seed)
    return estimator
