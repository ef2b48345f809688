"""Reasons to doubt a prediction."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from sklearn_fnirs.io import Study
from sklearn_fnirs.report._model_file.model import StudyModel, amplitudes, hash_subject, signatures
from sklearn_fnirs.report._workflow.samples import Samples

SAME_SIGNALS = "seen in training"
SAME_ID = "ID used in training"
AMPLITUDE = "amplitude outside the training range"
MOSTLY_MISSING = "half or more missing"
CONFOUND = "confound missing or new"
ADVICE = {
    SAME_SIGNALS: "The model was fitted to these very recordings, so its result proves nothing. "
    "They are left out of any score.",
    SAME_ID: "The signals are new. If it is the same person, the result is optimistic.",
    AMPLITUDE: "Check the unit, the export settings and the recording before using the result.",
    MOSTLY_MISSING: "The result rests on little data.",
    CONFOUND: "The value is empty, or a category that training did not have. Its effect could not "
    "be removed, and may have changed the result.",
}
_FAR = 3  # times the training range


def flag(model: StudyModel, study: Study, samples: Samples, usable: NDArray[np.bool_]) -> list[str]:
    """Return each sample's flags as one text."""
    names, raised = zip(*_flags(model, study, samples, usable), strict=True)
    return ["; ".join(np.array(names)[own]) for own in np.transpose(raised)]


def _flags(
    model: StudyModel, study: Study, samples: Samples, usable: NDArray[np.bool_]
) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    training, marks = model.training, signatures(study.X)
    nearest = cdist(marks, training["signatures"]).min(axis=1)
    known_rows = nearest < 1e-5 * np.linalg.norm(marks, axis=1)
    seen = np.isin(samples.subjects, study.groups[known_rows])
    digests = [hash_subject(name, training["salt"]) for name in samples.subjects]
    yield SAME_SIGNALS, seen
    yield SAME_ID, np.isin(digests, training["subjects"]) & ~seen & usable
    sizes, (smallest, largest) = amplitudes(samples.X), training["amplitudes"]
    yield AMPLITUDE, (sizes < smallest / _FAR) | (sizes > largest * _FAR)
    yield (
        MOSTLY_MISSING,
        usable & (np.isnan(samples.X[:, training["observed"]]).mean(axis=1) >= 0.5),
    )
    if model.confounds:
        values = samples.covariates[model.confounds]
        unknown = values.isna()
        for name, categories in model.estimator.estimator_[0].categories_.items():
            unknown[name] = ~values[name].isin(categories)
        yield CONFOUND, usable & unknown.any(axis=1).to_numpy()
