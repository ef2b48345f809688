"""Which channels and kinds of signal drove each result."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.inspection import last_step
from sklearn_fnirs.metrics._measures import divide
from sklearn_fnirs.report._model_file.model import StudyModel
from sklearn_fnirs.report._workflow.samples import Samples

_MOST_OF_A_KIND = 10
_ALL_SIGNALS = "fNIRS"


def find_drivers(model: StudyModel, samples: Samples, usable: NDArray[np.bool_]) -> pd.DataFrame:
    """Return the largest parts of each sample's evidence, as signed shares of all of their kind."""
    rows = []
    for kind, names, parts in _evidence(model, samples):
        shares = divide(parts, np.abs(parts).sum(axis=1, keepdims=True))
        for row in np.flatnonzero(usable):
            largest = np.argsort(-np.abs(shares[row]), kind="stable")[:_MOST_OF_A_KIND]
            rows += [
                (row + 1, samples.subjects[row], kind, names[i], shares[row, i]) for i in largest
            ]
    table = pd.DataFrame(rows, columns=["row", "subject", "kind", "name", "share"])
    return table[table["share"].abs() > 0].sort_values("row", kind="stable", ignore_index=True)


def _evidence(model: StudyModel, samples: Samples) -> Iterator[tuple[str, list[str], Floats]]:
    """Yield ways to split the evidence: their kind, the parts' names, and samples by parts."""
    design = model.design
    if len(design.classes) > 2:
        return
    metadata = model.metadata(samples)
    process, X = last_step(model.estimator, samples.X, metadata)
    sign = 1 if design.score or process.classes_[1] == design.focus else -1
    by_term = process.explain(X)
    parts = np.stack(list(by_term.values()), axis=1)
    if combined := model.combined:
        parts *= combined.signal_weight_
        sources = _sources(combined, samples.X, metadata, parts.sum(axis=(1, 2)))
        yield "source", [_ALL_SIGNALS, *model.predictors], sign * sources
    parts *= sign
    yield "signal", list(by_term), parts.sum(axis=2)
    yield model.part, model.recipe["ch_names"], parts.sum(axis=1)


def _sources(combined: Any, X: Floats, metadata: dict[str, Any], signal: Floats) -> Floats:
    """Return what the signals and each clinical variable add to the log odds, or to the score."""
    clinical = metadata["clinical"]

    def without(*names: str) -> Floats:
        """A missing value adds nothing."""
        others = metadata | {"clinical": clinical.assign(**dict.fromkeys(names, np.nan))}
        if hasattr(combined, "classes_"):
            return logit(combined.predict_proba(X, **others)[:, 1])
        return combined.predict(X, **others)

    if hasattr(combined, "classes_"):  # its signal is a latent value, and no log odds
        signal = without(*clinical) - combined.intercept_
    return np.column_stack([signal, *(without() - without(name) for name in clinical)])
