"""Which labellings are exchangeable with the observed one, and p-values from them."""

from math import factorial, log, prod

import numpy as np
from scipy.special import gammaln
from scipy.stats import chi2_contingency

from sklearn_fnirs._core.runtime import Flags
from sklearn_fnirs._utils.validation import Floats, Indices
from sklearn_fnirs.model_selection._engine.cohort import Cohort
from sklearn_fnirs.model_selection._split import MIXED, subject_labels

_TIE = 1e-10  # equal scores can differ in their last digits


class DesignWarning(UserWarning):
    """A test cannot reach its level, with so few subjects or permutations."""


class PermutationDesign:
    """Shuffles the labels of units (samples or whole subjects) within blocks."""

    def __init__(self, cohort: Cohort) -> None:
        labels = subject_labels(cohort.codes, cohort.subjects)
        self.n_mixed, self.n_subjects = int((labels == MIXED).sum()), len(labels)
        if self.n_mixed:
            self.scheme = "within subjects"
            self.unit_of, self.labels = np.arange(len(cohort.codes)), cohort.codes
            blocks = cohort.subjects * (cohort.sites.max() + 1) + cohort.sites
        else:
            self.scheme = "samples" if cohort.groups is None else "whole subjects"
            self.unit_of, self.labels = cohort.subjects, labels
            blocks = subject_labels(cohort.sites, cohort.subjects)
            if (blocks == MIXED).any():
                raise ValueError(
                    f"The subject of sample {(blocks[cohort.subjects] == MIXED).argmax()} is in "
                    "several strata. Subjects are permuted whole, so give each one stratum."
                )
        # Most of what there is to predict in a score lies between subjects, so a subject's scores
        # also move as a set, to another subject with as many.
        one_site_each = (subject_labels(cohort.sites, cohort.subjects) != MIXED).all()
        self.swaps_blocks = bool(cohort.numeric and self.n_mixed and one_site_each)
        if self.swaps_blocks:
            self.scheme = "within and between subjects"
        if cohort.strata is not None:
            self.scheme += ", within strata"
        # Units without data trade labels only with each other. Otherwise, where one class lacks
        # more, permuted scores would come from better balanced samples and scatter too little.
        has_data = np.bincount(self.unit_of, cohort.usable()[:, 0]) > 0
        self.blocks = np.unique(2 * blocks + has_data, return_inverse=True)[1]
        self.kinds = self.blocks  # blocks of one kind can swap their labels
        if self.swaps_blocks:
            traits = [cohort.sites, has_data, np.bincount(self.blocks)[self.blocks]]
            self.kinds = np.unique(traits, axis=1, return_inverse=True)[1].ravel()
        self.by_block = np.lexsort((self.blocks, self.kinds))

        counts = np.zeros((self.blocks.max() + 1, len(cohort.classes)), dtype=int)
        np.add.at(counts, (self.blocks, self.labels), 1)
        filled, first = np.unique(self.blocks[has_data], return_index=True)
        counts, kinds = counts[filled], self.kinds[has_data][first]
        alike_blocks = np.unique(np.column_stack([kinds, counts]), axis=0, return_counts=True)[1]
        log_count = _log_orders(counts.sum(axis=1), counts)
        log_count += _log_orders(np.bincount(kinds), alike_blocks)
        self.n_labellings = float(np.rint(np.exp(log_count))) if log_count < log(1e300) else np.inf
        # Swapping the names of classes with equal counts gives a labelling that scores the same.
        alike = np.unique(counts, axis=1, return_counts=True)[1]
        n_alike = 1 if cohort.numeric else prod(map(factorial, alike))
        self.smallest_pvalue = n_alike / self.n_labellings

    def draw(self, seed: int, index: int) -> Indices:
        """Return permutation number ``index``, which depends on nothing else but the seed."""
        keys, block_keys = np.random.default_rng([seed, index + 1]).random((2, len(self.labels)))
        labels = np.empty_like(self.labels)
        labels[self.by_block] = self.labels[np.lexsort((keys, block_keys[self.blocks], self.kinds))]
        return labels[self.unit_of]

    def shortcomings(self, n_permutations: int, level: float, goal: str) -> list[str]:
        """Say what keeps every p-value above ``level``, which ``goal`` needs."""
        notes = []
        if n_permutations and self.smallest_pvalue > level:
            notes.append(
                f"This design has too few distinct labellings ({self.n_labellings:.0f}, permuting "
                f"{self.scheme}) for {goal}: that needs p <= {level:.2g}, and an exact test "
                f"cannot go below {self.smallest_pvalue:.2g}. It takes more subjects, or strata "
                "that hold several classes."
            )
            if 0 < self.n_mixed < self.n_subjects and not self.swaps_blocks:
                notes[-1] += (
                    f" Only {self.n_mixed} of {self.n_subjects} subjects have samples of several "
                    "classes, and only their labels move. If each subject has one diagnosis, "
                    "check y and groups."
                )
        needed = int(np.ceil(1 / level - 1e-9)) - 1
        if 0 < n_permutations < needed:
            notes.append(
                f"{n_permutations} permutations are too few for {goal}: that needs "
                f"p <= {level:.2g}. Use n_permutations={needed} or more."
            )
        return notes


def _log_orders(sizes: Indices, repeats: Indices) -> float:
    """Return the logarithm of the number of ways to order sets whose members repeat."""
    return float(gammaln(sizes + 1).sum() - gammaln(repeats + 1).sum())


def unevenly_missing(cohort: Cohort) -> list[int]:
    """Return the channels that some classes lack more often than shared permutations allow for."""
    present = cohort.usable()[:, 0]
    usable = cohort.usable(per_channel=True)[present]
    if cohort.numeric:  # a score can differ in its mean or its spread, so any gap counts
        return np.flatnonzero(usable.any(axis=0) & ~usable.all(axis=0)).tolist()
    members = cohort.target_columns(cohort.codes[present]).T
    tables = np.stack([members @ usable, members @ ~usable]).T  # (channel, class, has or lacks)
    return [
        channel
        for channel, table in enumerate(tables)
        if table[:, 0].all()
        and table[:, 1].any()
        and chi2_contingency(table, correction=False).pvalue < 0.05
    ]


def permutations_for_fdr(n_tests: int, alpha: float) -> int:
    """Return twice the permutations with which a lone test can just pass the FDR correction."""
    return round(2 * n_tests / alpha)


def reaches(observed: Floats, null: Floats) -> Flags:
    """Say which null scores reach ``observed``. An undefined one does, so it fakes nothing."""
    return ~(null < observed - _TIE * np.abs(observed))


def permutation_pvalue(observed: Floats, null: Floats) -> Floats:
    """Return (count + 1) / (n + 1) for the null scores, along the first axis, that reach."""
    reached = reaches(observed, null).sum(axis=0)
    return np.where(np.isnan(observed) | (len(null) == 0), np.nan, (reached + 1) / (len(null) + 1))


def max_statistic_pvalue(observed: Floats, null: Floats) -> Floats:
    """Return p-values against each permutation's best column: the family-wise correction."""
    return permutation_pvalue(observed, np.fmax.reduce(null, axis=1, keepdims=True))
