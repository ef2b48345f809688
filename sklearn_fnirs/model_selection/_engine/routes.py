"""From a labelling and its folds to held-out predictions, for any classifier."""

from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from sklearn_fnirs._utils.pipelines import parts
from sklearn_fnirs._utils.validation import Floats, Indices, take_rows
from sklearn_fnirs.metrics._measures import NO_RESULT
from sklearn_fnirs.model_selection._engine.cohort import Cohort
from sklearn_fnirs.model_selection._engine.estimators import require_confounds
from sklearn_fnirs.model_selection._engine.fast_route import fast_route
from sklearn_fnirs.model_selection._engine.metadata import RoutedEstimator
from sklearn_fnirs.model_selection._split import Folds


class Predictions(NamedTuple):
    """Held-out predictions for the test rows of all folds, in fold order."""

    scores: Floats  # (n_rows, n_models, n_classes): probabilities, or else decision values
    calls: Indices  # (n_rows, n_models): the predicted class, or NO_RESULT


class Route(Protocol):
    """Fits and predicts every fold of one labelling. Picklable, stateless and thread-safe."""

    @property
    def releases_gil(self) -> bool:
        """Whether threads can run it side by side."""

    def predict_folds(self, codes: Indices, folds: Folds) -> Floats | Predictions:
        """Return ``Predictions``, or only probabilities when the call is the likeliest class."""


def choose_route(estimator: Any, cohort: Cohort, *, per_channel: bool) -> Route:
    """Return the fastest route that gives this estimator's predictions."""
    fast = fast_route(estimator, cohort, per_channel=per_channel)
    return fast or GenericRoute(estimator, cohort, per_channel=per_channel)


def held_out(
    route: Route, codes: Indices, folds: Folds, usable: NDArray[np.bool_]
) -> tuple[Indices, Predictions]:
    """Return the test rows and their predictions. A sample without data has no result."""
    rows = np.concatenate([test for _, test in folds])
    output = route.predict_folds(codes, folds)
    scores, calls = output if isinstance(output, Predictions) else (output, output.argmax(axis=2))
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
        # Samples without data stay in training only for a classifier that models missing values.
        self.trains_on_empty = any(
            is_classifier(part) and get_tags(part).input_tags.allow_nan
            for part in parts(estimator).values()
            if hasattr(part, "__sklearn_tags__")
        )
        self.flatten = False
        if cohort.X.ndim == 3:
            self.flatten = self._refuses_epochs()

    def predict_folds(self, codes: Indices, folds: Folds) -> Predictions:
        """Return the predictions for the test rows of all folds."""
        shape = sum(len(test) for _, test in folds), self.usable.shape[1]
        scores = np.full((*shape, len(self.cohort.classes)), np.nan)
        calls = np.full(shape, NO_RESULT)
        start = 0
        for train, test in folds:
            for index, usable in enumerate(self.usable.T):
                rows = train if self.trains_on_empty else train[usable[train]]
                slots = start + np.flatnonzero(usable[test])
                if len(slots) and len(np.unique(codes[rows])) > 1:
                    model = self.fit(index, rows, codes)
                    scores[slots, index], calls[slots, index] = self._predict(
                        model, index, test[usable[test]], rows
                    )
            start += len(test)
        return Predictions(scores, calls)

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

    def fit(self, index: int, rows: Indices, codes: Indices) -> Any:
        """Return model number ``index``, fitted on ``rows``."""
        X, metadata = self._inputs(index, rows, rows)
        return self.estimator.fit(X, self.cohort.classes[codes[rows]], metadata)

    def _predict(
        self, model: Any, index: int, rows: Indices, train: Indices
    ) -> tuple[Floats, Indices]:
        classes = self.cohort.classes
        inputs = self._inputs(index, rows, train)
        calls = classes.searchsorted(self.estimator.call(model, "predict", *inputs))
        if self.method is None:
            return np.eye(len(classes))[calls], calls
        values = self.estimator.call(model, self.method, *inputs)
        if values.ndim == 1:
            values = np.column_stack([-values, values])
        unseen = 0.0 if self.method == "predict_proba" else np.finfo(float).min
        scores = np.full((len(rows), len(classes)), unseen)
        scores[:, classes.searchsorted(model.classes_)] = values
        return scores, calls

    def _refuses_epochs(self) -> bool:
        """Find out by one fit, since few estimators declare that they take 3-D input."""
        index = int(self.usable.sum(axis=0).argmax())
        try:
            self.fit(index, np.flatnonzero(self.usable[:, index]), self.cohort.codes)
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


def _first_step(estimator: Any) -> Any:
    inner = [step for _, step in getattr(estimator, "steps", ())]
    inner.append(getattr(estimator, "estimator", None))
    return next((_first_step(step) for step in inner if hasattr(step, "fit")), estimator)
