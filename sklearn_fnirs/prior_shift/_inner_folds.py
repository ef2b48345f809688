"""Fitting the wrapped estimator: its arguments, and its predictions in inner folds."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import clone, get_config
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing
from sklearn.utils.validation import has_fit_parameter

from sklearn_fnirs._core.calibration import deal_folds
from sklearn_fnirs._utils.splitters import takes_groups
from sklearn_fnirs._utils.validation import Floats, Indices, as_rows, take_rows


def fit_params(wrapper: Any, metadata: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments for ``wrapper.estimator.fit``, with or without metadata routing."""
    given = {
        name: as_rows(value) if isinstance(value, list | tuple) else value
        for name, value in metadata.items()
        if value is not None
    }
    if get_config()["enable_metadata_routing"]:
        return dict(process_routing(wrapper, "fit", **given)["estimator"]["fit"])
    steps = dict(_prefixed_steps(wrapper.estimator, ""))
    if (groups := given.pop("groups", None)) is not None:
        for prefix, step in steps.items():
            if has_fit_parameter(step, "groups") or _searches_by_group(step):
                given[f"{prefix}groups"] = groups
    if (weights := given.pop("sample_weight", None)) is not None:
        given[f"{list(steps)[-1]}sample_weight"] = weights
    return given


def _prefixed_steps(estimator: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    if not hasattr(estimator, "steps"):
        yield prefix, estimator
    for name, step in getattr(estimator, "steps", ()):
        yield from _prefixed_steps(step, f"{prefix}{name}__")


def _searches_by_group(estimator: Any) -> bool:
    is_search = hasattr(estimator, "refit") and hasattr(estimator, "estimator")
    return is_search and takes_groups(getattr(estimator, "cv", None))


def inner_splits(
    cv: Any, X: Any, codes: Indices, weights: Floats, subjects: Indices, groups: Any
) -> Iterator[tuple[Indices, Indices]]:
    """Yield the folds that can be trained on every class, with no subject on both sides."""
    n_classes = int(codes.max()) + 1
    if isinstance(cv, int):
        folds = deal_folds(codes, subjects, n_classes, cv)
        splits: Any = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(cv)]
    else:
        splits = cv.split(X, codes, groups if takes_groups(cv) else None)
    rows = np.arange(len(codes))
    for train, test in splits:
        train, test = rows[train], rows[test]
        train = train[~np.isin(subjects[train], subjects[test])]
        if len(test) and np.bincount(codes[train], weights[train], n_classes).all():
            yield train, test


def out_of_fold(
    estimator: Any,
    X: Any,
    y: NDArray[Any],
    params: dict[str, Any],
    splits: Iterable[tuple[Indices, Indices]],
) -> tuple[Indices, Floats]:
    """Return the tested rows and their probabilities."""

    def part(names: Iterable[str], rows: Indices) -> dict[str, Any]:
        return {name: take_rows(params[name], rows, len(y)) for name in names}

    routed = get_config()["enable_metadata_routing"]
    names = get_routing_for_object(estimator).consumes("predict_proba", params) if routed else ()
    rows, proba = [np.zeros(0, np.intp)], [np.zeros((0, len(np.unique(y))))]
    for train, test in splits:
        trained, tested = (take_rows(X, each, len(y)) for each in (train, test))
        if get_tags(estimator).input_tags.pairwise:
            trained, tested = trained[:, train], tested[:, train]
        fitted = clone(estimator).fit(trained, y[train], **part(params, train))
        rows.append(test)
        proba.append(fitted.predict_proba(tested, **part(names, test)))
    return np.concatenate(rows), np.concatenate(proba)
