"""Which single features or connections go with the label, tested by permutation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from sklearn_fnirs._utils.validation import Floats, Indices
from sklearn_fnirs.metrics._measures import divide
from sklearn_fnirs.model_selection._engine.cohort import read_cohort
from sklearn_fnirs.model_selection._engine.design import (
    PermutationDesign,
    max_statistic_pvalue,
    permutation_pvalue,
)
from sklearn_fnirs.preprocessing._time import observed_mean

_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Associations:
    """Rank correlations with the label. A channel has one value, or one for each connection.

    They describe all subjects, and are no prediction. Both corrections are family-wise.
    """

    correlation: Floats  # (channels, values); signed unless there are more than two classes
    pvalue_corrected: Floats  # (channels, values)
    strength: Floats  # (channels,): the root mean square of a channel's correlations
    null_strength: Floats  # (permutations, channels)

    @property
    def channel_pvalues(self) -> tuple[Floats, Floats]:
        """Each channel's p-value, before and after the correction."""
        tests = permutation_pvalue, max_statistic_pvalue
        plain, corrected = (test(self.strength, self.null_strength) for test in tests)
        return plain, corrected


def associate(
    values: Floats,
    y: Any,
    *,
    groups: Any,
    strata: Any,
    pos_label: Any,
    numeric: bool,
    n_permutations: int,
    random_state: int,
    n_jobs: int | None = None,  # matrix products need no workers
    progress: Callable[[int, int], object],
) -> Associations:
    """Correlate ``values``, of shape (samples, channels, values), with ``y`` and its permutations.

    Labels are permuted as in the main test, and so are compared only within a site or a subject.
    """
    cohort = read_cohort(values, y, groups, strata, None, numeric=numeric)
    design = PermutationDesign(cohort)
    blocks = design.blocks[design.unit_of]
    ranks = rankdata(values.reshape(len(values), -1), axis=0, nan_policy="omit")
    columns = _standardise(ranks, blocks)
    varies = np.reshape(columns.any(axis=0), values.shape[1:])
    if numeric:
        coding = pd.Series(rankdata(cohort.codes)).groupby(cohort.codes).first().to_numpy()[:, None]
    elif len(cohort.classes) == 2:
        coding = (cohort.classes == pos_label).astype(float)[:, None]
    else:
        coding = np.eye(len(cohort.classes))

    def correlate(labellings: list[Indices]) -> Floats:
        """Of several classes, give the correlation of the one that stands out most."""
        targets = _standardise(np.hstack([coding[codes] for codes in labellings]), blocks)
        each = (targets.T @ columns).reshape(len(labellings), -1, *varies.shape)
        return each[:, 0] if each.shape[1] == 1 else np.abs(each).max(axis=1)

    def strength(correlations: Floats) -> Floats:
        return np.sqrt(divide((correlations**2).sum(axis=-1), varies.sum(axis=-1)))

    null_strength, largest = np.empty((n_permutations, len(varies))), np.empty(n_permutations)
    step = max(1, _VALUES_AT_ONCE // varies.size)
    for start in range(0, n_permutations, step):
        batch = range(start, min(start + step, n_permutations))
        null = correlate([design.draw(random_state, index) for index in batch])
        null_strength[batch], largest[batch] = strength(null), np.abs(null).max(axis=(1, 2))
        progress(batch.stop, n_permutations)
    (observed,) = correlate([cohort.codes])
    correlation = np.where(varies, observed, np.nan)
    corrected = [permutation_pvalue(np.abs(row), largest[:, None]) for row in correlation]
    return Associations(correlation, np.array(corrected), strength(observed), null_strength)


def _standardise(columns: Floats, blocks: Indices) -> Floats:
    """Centre each column within each block, and give it length 1. What is missing becomes 0."""
    centred = np.empty_like(columns)
    for block in np.unique(blocks):
        own = columns[blocks == block]
        centred[blocks == block] = np.nan_to_num(own - observed_mean(own, axis=0))
    return np.nan_to_num(divide(centred, np.linalg.norm(centred, axis=0)), copy=False)
