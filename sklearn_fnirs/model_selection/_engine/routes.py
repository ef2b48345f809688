"""From a labelling and its folds to held-out predictions, for any estimator."""

from collections.abc import Iterator
from inspect import signature
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

from sklearn_fnirs._utils.pipelines import apply_step, flat_steps, parts
from sklearn_fnirs._utils.validation import Floats, Indices, take_rows
from sklearn_fnirs.metrics._measures import NO_RESULT
from sklearn_fnirs.model_selection._engine.cohort import Cohort
from sklearn_fnirs.model_selection._engine.estimators import require_confounds
from sklearn_fnirs.model_selection._engine.fast_route import fast_route
from sklearn_fnirs.model_selection._engine.interrupt import raise_if_stopped
from sklearn_fnirs.model_selection._engine.metadata import RoutedEstimator
from sklearn_fnirs.model_selection._split import Folds


class Predictions(NamedTuple):
    """Held-out predictions for the test rows of all folds, in fold order."""

    scores: Floats  # (n_rows, n_models, n_classes): probabilities, decision values or 1 score
    calls: Indices  # (n_rows, n_models): the predicted class, or NO_RESULT


class Route(Protocol):
    """Fits and predicts every fold of one labelling. Picklable, stateless and thread-safe."""

    @property
    def releases_gil(self) -> bool:
        """Whether threads can run it side by side."""

    def predict_folds(
        self, target: NDArray[Any], folds: Folds, /, models: Indices | None = None
    ) -> Floats | Predictions:
        """Return ``Predictions``, or only the scores when the call is the likeliest class.

        ``target`` is a ``Cohort.target``. ``models`` picks the channels of a map.
        """


def choose_route(estimator: Any, cohort: Cohort, *, per_channel: bool) -> Route:
    """Return the fastest route that gives this estimator's predictions."""
    fast = fast_route(estimator, cohort, per_channel=per_channel)
    return fast or GenericRoute(estimator, cohort, per_channel=per_channel)


def held_out(
    route: Route,
    target: NDArray[Any],
    folds: Folds,
    usable: NDArray[np.bool_],
    models: Indices | None = None,
) -> tuple[Indices, Predictions]:
    """Return the test rows and their predictions. A sample without data has no result."""
    rows = np.concatenate([test for _, test in folds])
    output = route.predict_folds(target, folds, models)
    scores, calls = output if isinstance(output, Predictions) else (output, output.argmax(axis=2))
    if models is not None:
        # Every model keeps its place, so that sums round alike whichever others are there.
        some_scores, some_calls = scores, calls
        scores = np.full((len(rows), usable.shape[1], scores.shape[2]), np.nan)
        calls = np.full(scores.shape[:2], NO_RESULT)
        scores[:, models], calls[:, models] = some_scores, some_calls
    answered = usable[rows] & ~np.isnan(scores[..., 0])
    if not answered.all():
        scores = np.where(answered[..., None], scores, np.nan)
        calls = np.where(answered, calls, NO_RESULT)
    return rows, Predictions(scores, calls)


def response_method(estimator: Any) -> str | None:
    """Return the name of the method that gives the scores, if there is one."""
    methods = ("predict_proba", "decision_function")
    return next((name for name in methods if hasattr(estimator, name)), None)


class GenericRoute:
    """Clones, fits and predicts, once per fold and model."""

    releases_gil = False

    def __init__(self, estimator: Any, cohort: Cohort, *, per_channel: bool) -> None:
        self.cohort, self.per_channel = cohort, per_channel
        self.metadata = {"groups": cohort.groups, **cohort.params}
        require_confounds(estimator, cohort.params)
        self.estimator = RoutedEstimator(estimator, self.metadata)
        self.method = response_method(estimator)
        self.pairwise = get_tags(estimator).input_tags.pairwise
        self.usable = cohort.usable(per_channel)
        # Samples without data stay in training only for a model that models missing values.
        self.trains_on_empty = any(
            (is_classifier(part) or is_regressor(part)) and get_tags(part).input_tags.allow_nan
            for part in parts(estimator).values()
            if hasattr(part, "__sklearn_tags__")
        )
        self.flatten = False
        if cohort.X.ndim == 3:
            self.flatten = self._refuses_epochs()

    def predict_folds(
        self, target: NDArray[Any], folds: Folds, models: Indices | None = None
    ) -> Predictions:
        """Return the predictions for the test rows of all folds."""
        models = np.arange(self.usable.shape[1]) if models is None else models
        shape = sum(len(test) for _, test in folds), len(models)
        scores = np.full((*shape, 1 if self.cohort.numeric else len(self.cohort.classes)), np.nan)
        calls = np.full(shape, NO_RESULT)
        for column, index in enumerate(models):
            for slots, model, inputs in self._fitted(index, target, folds):
                scores[slots, column], calls[slots, column] = self._predict(model, inputs)
        return Predictions(scores, calls)

    def predict_std(self, folds: Folds) -> Floats:
        """Return a regressor's predictive spread for the test rows; NaN if it has none."""
        std = np.full(sum(len(test) for _, test in folds), np.nan)
        if _takes(flat_steps(self.estimator.template)[-1].predict, "return_std"):
            for slots, model, (X, metadata) in self._fitted(0, self.cohort.y, folds):
                *head, last = flat_steps(model)
                with config_context(**self.estimator.config):
                    for step in head:
                        X = apply_step(step, X, metadata)
                    names = self.estimator.names["predict"]
                    names = names and get_routing_for_object(last).consumes("predict", names)
                    taken = {name: metadata[name] for name in names}
                    std[slots] = last.predict(X, return_std=True, **taken)[1]
        return std

    def _fitted(self, index: int, target: NDArray[Any], folds: Folds) -> Iterator[Any]:
        """Yield each fold's places among all test rows, its fitted model and its test inputs."""
        start, usable = 0, self.usable[:, index]
        for train, test in folds:
            raise_if_stopped()
            rows = train if self.trains_on_empty else train[usable[train]]
            slots = start + np.flatnonzero(usable[test])
            if len(slots) and len(np.unique(target[rows])) > 1:
                inputs = self._inputs(index, test[usable[test]], rows)
                yield slots, self.fit(index, rows, target), inputs
            start += len(test)

    def _inputs(self, index: int, rows: Indices, train: Indices) -> tuple[Any, dict[str, Any]]:
        """Return the samples and the metadata that model number ``index`` sees of ``rows``."""
        cohort = self.cohort
        X = cohort.X[rows, index : index + 1] if self.per_channel else cohort.X[rows]
        if self.pairwise:
            X = X[:, train]
        elif self.flatten:
            X = X.reshape(len(X), -1)
        elif cohort.columns is not None and X.ndim == 2:
            X = pd.DataFrame(X, columns=cohort.columns)
        n_samples = len(cohort.X)
        return X, {name: take_rows(each, rows, n_samples) for name, each in self.metadata.items()}

    def fit(self, index: int, rows: Indices, target: NDArray[Any]) -> Any:
        """Return model number ``index``, fitted on ``rows``."""
        X, metadata = self._inputs(index, rows, rows)
        y = target[rows] if self.cohort.numeric else self.cohort.classes[target[rows]]
        return self.estimator.fit(X, y, metadata)

    def _predict(self, model: Any, inputs: tuple[Any, dict[str, Any]]) -> tuple[Floats, Indices]:
        classes, predicted = self.cohort.classes, self.estimator.call(model, "predict", *inputs)
        if self.cohort.numeric:
            return np.reshape(predicted, (-1, 1)), np.zeros(len(predicted), dtype=np.intp)
        calls = classes.searchsorted(predicted)
        if self.method is None:
            return np.eye(len(classes))[calls], calls
        values = self.estimator.call(model, self.method, *inputs)
        if values.ndim == 1:
            values = np.column_stack([-values, values])
        unseen = 0.0 if self.method == "predict_proba" else np.finfo(float).min
        scores = np.full((len(calls), len(classes)), unseen)
        scores[:, classes.searchsorted(model.classes_)] = values
        return scores, calls

    def _refuses_epochs(self) -> bool:
        """Find out by one fit, since few estimators declare that they take 3-D input."""
        index = int(self.usable.sum(axis=0).argmax())
        target = self.cohort.target(self.cohort.codes)
        try:
            self.fit(index, np.flatnonzero(self.usable[:, index]), target)
        except ValueError as error:
            first = _first_step(self.estimator.template)
            if self.per_channel or not get_tags(first).input_tags.three_d_array:
                return True
            # Flattening would make the first step mistake all channels for one.
            if "dim" in str(error):
                error.add_note(
                    "If a later step needs 2-D input, pass X flat, and give "
                    f"{type(first).__name__} epoch_shape={self.cohort.X.shape[1:]}."
                )
            raise
        return False


def _takes(method: Any, name: str) -> bool:
    return name in signature(method).parameters


def _first_step(estimator: Any) -> Any:
    inner = [step for _, step in getattr(estimator, "steps", ())]
    inner.append(getattr(estimator, "estimator", None))
    return next((_first_step(step) for step in inner if hasattr(step, "fit")), estimator)
