"""The analysis behind the prevalence study, for all splits and ratios at once."""

import numpy as np
from numpy.typing import NDArray

from sklearn_fnirs._utils.validation import Floats, Indices
from sklearn_fnirs.metrics._measures import RATES, diagnostic_rates, divide
from sklearn_fnirs.model_selection._engine.cohort import Cohort
from sklearn_fnirs.model_selection._engine.routes import Route, held_out
from sklearn_fnirs.model_selection._split import MIXED, folds_from_masks, subject_labels

CONDITIONS = ("split-half", "unadjusted", "adjusted")
Mask = NDArray[np.bool_]


class SplitHalves:
    """Trains on balanced halves, and tests each patient along with several controls."""

    def __init__(
        self,
        route: Route,
        cohort: Cohort,
        positive: int,
        ratios: tuple[int, ...],
        n_splits: int,
        seed: int,
    ) -> None:
        self.route, self.cohort, self.positive = route, cohort, positive
        self.ratios = np.array(ratios)[:, None]
        self.n_fits, self.n_values = n_splits, len(ratios) * len(CONDITIONS) * len(RATES)
        self.settings = {"ratios": ratios, "n_splits": n_splits, "pos_label": positive}
        self.usable, self.compiled = cohort.usable(), route.releases_gil
        self.rows = np.flatnonzero(self.usable)
        self.subjects = np.unique(cohort.subjects[self.rows], return_inverse=True)[1]
        # Drawn once: the statistic is then a fixed function of the labels, and the test exact.
        rng = np.random.default_rng([seed, 0])
        self.subject_order = rng.random((n_splits, self.subjects.max() + 1)).argsort(axis=1)
        self.row_order = rng.random((n_splits, len(self.rows))).argsort(axis=1)
        self.subject_place = self.subject_order.argsort(axis=1)[:, self.subjects]
        self.row_place = self.row_order.argsort(axis=1)
        self.split = np.arange(n_splits)[:, None]
        patients = cohort.codes[self.rows] == positive
        halves = self._halves(patients)
        self.fit_shape = int(halves[0][0].sum()), cohort.X.size // len(cohort.X)
        if not all(
            (half & group).any(1).all() for half in halves for group in (patients, ~patients)
        ):
            raise ValueError("Each class needs data from at least two subjects, one for each half.")

    def observe(self) -> tuple[Floats, Floats]:
        """Return the statistic, and the measures by ratio, condition and split."""
        rates = self._rates(self.cohort.codes)
        return stacked_rates(*rates, fill=True).mean(axis=2), stacked_rates(*rates, fill=False)

    def statistic(self, codes: Indices) -> Floats:
        """Return the measures by ratio and condition, averaged over the splits."""
        return stacked_rates(*self._rates(codes), fill=True).mean(axis=2)

    def _turn(self, mask: Mask) -> Indices:
        """Number the chosen rows of each split from 1, in that split's random order."""
        return mask[self.split, self.row_order].cumsum(axis=1)[self.split, self.row_place]

    def _halves(self, patients: Mask) -> tuple[Mask, Mask]:
        labels = subject_labels(patients.astype(np.intp), self.subjects)
        n_pairs = min((labels == 0).sum(), (labels == 1).sum()) // 2
        drawn = labels[self.subject_order]
        chosen = np.zeros(drawn.shape, dtype=bool)
        for label, count in ((0, n_pairs), (1, n_pairs), (MIXED, (labels == MIXED).sum() // 2)):
            chosen |= (drawn == label) & ((drawn == label).cumsum(axis=1) <= count)
        first = chosen[self.split, self.subject_place]
        # Subjects can differ in their number of rows. Equal classes keep the training prior at
        # one half, whatever samplers or balancing weights the estimator has.
        sides = first & patients, first & ~patients
        n_each = np.minimum(*(side.sum(axis=1, keepdims=True) for side in sides))
        trained = np.logical_or(*(side & (self._turn(side) <= n_each) for side in sides))
        return trained, ~first

    def _rates(self, codes: Indices) -> tuple[Floats, Floats, Floats]:
        """Return sensitivity, specificity and prevalence, by ratio, condition and split."""
        patients = codes[self.rows] == self.positive
        trained, tested = self._halves(patients)
        prevalence = np.full((len(self.ratios), len(CONDITIONS), 1), 0.5)
        prevalence[:, 1:, 0] = 1 / (self.ratios + 1)
        folds = [(self.rows[a], self.rows[b]) for a, b in folds_from_masks(trained, tested)]
        scores, calls = held_out(self.route, codes, folds, self.usable)[1]
        proba, called = np.zeros(tested.shape), np.zeros(tested.shape, dtype=bool)
        proba[tested], called[tested] = scores[:, 0, self.positive], calls[:, 0] == self.positive
        # Shifting from one half to 1 / (ratio + 1) divides the odds by the ratio.
        ratios = self.ratios[..., None]
        alarms = np.stack(np.broadcast_arrays(called, called, proba > ratios / (ratios + 1)), 1)

        sick, well = tested & patients, tested & ~patients
        n_sick, n_well = sick.sum(axis=1), well.sum(axis=1)
        rounds, extra = np.divmod(self.ratios * n_sick, np.maximum(n_well, 1))
        dealt = well * (rounds[..., None] + (self._turn(well) <= extra[..., None]))
        uses = np.stack(np.broadcast_arrays(well, dealt, dealt), 1)
        sensitivity = divide((alarms & sick).sum(axis=-1), n_sick)
        specificity = divide((uses * ~alarms).sum(axis=-1), uses.sum(axis=-1))
        return sensitivity, specificity, prevalence


def stacked_rates(
    sensitivity: Floats, specificity: Floats, prevalence: Floats, *, fill: bool
) -> Floats:
    """Return the seven measures along a new last axis."""
    rates = diagnostic_rates(sensitivity, specificity, prevalence, fill=fill)
    return np.stack(list(rates.values()), axis=-1)
