"""Reasons to doubt a prediction."""

from collections.abc import Iterator
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from sklearn_fnirs._utils.pipelines import fitted_steps
from sklearn_fnirs.inspection import last_step
from sklearn_fnirs.io import Study
from sklearn_fnirs.preprocessing import ConfoundRemover
from sklearn_fnirs.report._model_file.model import StudyModel, amplitudes, hash_subject, signatures
from sklearn_fnirs.report._workflow.samples import Samples

_FAR = 3  # times the training range
# The prior spreads the weight, so that even the few channels that matter may hold under half of it.
_MUCH_WEIGHT = 0.25


class Flag(Enum):
    """A reason to doubt a prediction, with its words in the table; see ``StudyModel.part``."""

    SAME_SIGNALS = "seen in training"
    SAME_ID = "ID used in training"
    AMPLITUDE = "amplitude outside the training range"
    TASK = "marks of a task"
    OUTLYING = "outlying {part}"
    LACKS_WEIGHT = "lacks the {part}s that carry the weight"
    MOSTLY_MISSING = "half or more missing"
    CONFOUND = "confound missing or new"
    PREDICTOR = "predictor missing or new"


Flags = dict[Flag, list[str]]  # of one sample, each with the channels that it concerns


def find_flags(
    model: StudyModel, study: Study, samples: Samples, usable: NDArray[np.bool_]
) -> list[Flags]:
    """Return each sample's flags."""
    found: list[Flags] = [{} for _ in samples.X]
    for flag, raised in _checks(model, study, samples):
        for row in np.flatnonzero(usable & raised.reshape(len(found), -1).any(axis=1)):
            channels = np.flatnonzero(raised[row]) if raised.ndim == 2 else ()
            found[row][flag] = [study.ch_names[channel] for channel in channels]
    return found


def _checks(
    model: StudyModel, study: Study, samples: Samples
) -> Iterator[tuple[Flag, NDArray[np.bool_]]]:
    """Yield each flag with the samples, or the samples' channels, that raise it."""
    training, marks = model.training, signatures(study.X)
    nearest = cdist(marks, training["signatures"]).min(axis=1)
    known_rows = nearest < 1e-5 * np.linalg.norm(marks, axis=1)
    seen = np.isin(samples.subjects, study.groups[known_rows])
    digests = [hash_subject(name, training["salt"]) for name in samples.subjects]
    yield Flag.SAME_SIGNALS, seen
    yield Flag.SAME_ID, np.isin(digests, training["subjects"]) & ~seen
    sizes, (smallest, largest) = amplitudes(samples.X), training["amplitudes"]
    yield Flag.AMPLITUDE, (sizes < smallest / _FAR) | (sizes > largest * _FAR)
    records = study.quality["subjects"]
    yield Flag.TASK, np.array([records[name].get("task_marks", False) for name in samples.subjects])
    process, X = last_step(model.estimator, samples.X, model.metadata(samples))
    yield Flag.OUTLYING, process.outlying_channels(X)
    yield Flag.LACKS_WEIGHT, process.missing_weight(X) >= _MUCH_WEIGHT
    yield Flag.MOSTLY_MISSING, np.isnan(samples.X[:, training["observed"]]).mean(axis=1) >= 0.5
    for step in fitted_steps(model.estimator):
        if isinstance(step, ConfoundRemover):
            yield Flag.CONFOUND, _unknown(samples.covariates[model.confounds], step.categories_)
    if model.combined:
        values, levels = samples.covariates[model.predictors], model.combined.levels_
        yield Flag.PREDICTOR, _unknown(values.astype(dict.fromkeys(levels, str)), levels)


def _unknown(values: pd.DataFrame, categories: dict[str, Any]) -> NDArray[np.bool_]:
    """Return which samples have an empty value, or a category that training lacked."""
    unknown = values.isna()
    for name, known in categories.items():
        unknown[name] = ~values[name].isin(list(known))
    return unknown.any(axis=1).to_numpy()
