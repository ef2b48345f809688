"""Results of the projection pursuit analyses."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_fnirs._utils.validation import Floats, Indices

RATES = ["detection", "false_alarm", "overall"]
_ICA_NOTES = {
    True: "ICA saw test subjects, without their labels.",
    False: "ICA saw no test subject.",
    None: "The features were given: an ICA fitted on this cohort beforehand saw the test subjects.",
}


@dataclass(frozen=True, repr=False)
class PursuitSweep:
    """Out-of-fold decisions for each number of components and each predicted false-alarm rate.

    Report `selected`. The other rates describe the method: the best of them is optimistic.

    Attributes
    ----------
    n_components : ndarray of shape (n_sizes,)
        The values of M asked for.
    false_alarm_rates : ndarray of shape (n_rates,)
        The predicted false-alarm rates.
    pos_label : label
        The positive class.
    samples, positive : ndarray of shape (n_tested,)
        The position in ``X`` of each tested sample, and whether it is of the positive class.
    alarms : ndarray of shape (n_tested, n_sizes, n_rates)
        Whether it was called positive.
    n_components_used : ndarray of shape (n_tested, n_sizes)
        M in its fold, after capping at what the data allow.
    inner_separation : ndarray of shape (n_tested, n_sizes)
        The pursuit index on the inner out-of-fold projections of its training set; NaN if the
        classifier has ``cv=None``.
    ica_saw_test_subjects : bool or None
        None when the pipeline holds no ICA, so that it cannot be known how ``X`` was made.
    """

    n_components: Indices
    false_alarm_rates: Floats
    pos_label: Any
    samples: Indices
    positive: NDArray[np.bool_]
    alarms: NDArray[np.bool_]
    n_components_used: Indices
    inner_separation: Floats
    ica_saw_test_subjects: bool | None

    def _rates(self, alarms: NDArray[np.bool_]) -> dict[str, Floats]:
        hits, false = alarms[self.positive].sum(axis=0), alarms[~self.positive].sum(axis=0)
        n_positive, n_negative = self.positive.sum(), (~self.positive).sum()
        # A site with one class only has no rate for the other: NaN, not 0.
        return {
            "detection": hits / (n_positive or np.nan),
            "false_alarm": false / (n_negative or np.nan),
            "overall": (hits + n_negative - false) / len(alarms),
        }

    @property
    def detection(self) -> Floats:
        """Share of positives called positive, as ``(n_sizes, n_rates)``."""
        return self._rates(self.alarms)["detection"]

    @property
    def false_alarm(self) -> Floats:
        """Share of negatives called positive, as ``(n_sizes, n_rates)``."""
        return self._rates(self.alarms)["false_alarm"]

    @property
    def overall(self) -> Floats:
        """Share of samples called correctly, as ``(n_sizes, n_rates)``."""
        return self._rates(self.alarms)["overall"]

    @property
    def selected(self) -> pd.DataFrame:
        """The rates, by predicted false-alarm rate, with M chosen inside each training set.

        They are NaN if there were several values of M and no inner folds to choose with.
        """
        alarms = self.alarms[np.arange(len(self.alarms)), self.inner_separation.argmax(axis=1)]
        index = pd.Index(self.false_alarm_rates, name="false_alarm_rate")
        rates = pd.DataFrame(self._rates(alarms), index=index)
        undecided = len(self.n_components) > 1 and np.isnan(self.inner_separation).any()
        return rates * np.nan if undecided else rates

    def subset(self, rows: NDArray[np.bool_]) -> "PursuitSweep":
        """Return the result for the samples of ``X`` where ``rows`` is true, such as one site."""
        kept = np.asarray(rows, dtype=bool)[self.samples]
        names = ["samples", "positive", "alarms", "n_components_used", "inner_separation"]
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each M and predicted rate; M is ``"selected"`` for `selected`."""
        index = pd.MultiIndex.from_product(
            [self.n_components.tolist(), self.false_alarm_rates],
            names=["n_components", "false_alarm_rate"],
        )
        rates = {name: values.ravel() for name, values in self._rates(self.alarms).items()}
        parts = [pd.DataFrame(rates, index=index), self.selected.assign(n_components="selected")]
        frame = pd.concat([part.reset_index() for part in parts], ignore_index=True)
        return frame.assign(
            pos_label=self.pos_label, ica_saw_test_subjects=self.ica_saw_test_subjects
        )

    def __repr__(self) -> str:
        return _describe(self.selected, [self])


class PursuitComparison(Mapping[Hashable, PursuitSweep]):
    """Several `PursuitSweep` results, by name.

    Attributes
    ----------
    chosen : PursuitSweep or None
        For a comparison of networks or tasks, the result of choosing among them inside each
        training set. Report this one, not the best of the others.
    repeats : bool
        Whether the entries are repetitions of one analysis, to be shown as a mean and a spread.
    """

    def __init__(
        self,
        sweeps: Mapping[Any, PursuitSweep],
        *,
        chosen: PursuitSweep | None = None,
        repeats: bool = False,
    ) -> None:
        self._sweeps, self.chosen, self.repeats = dict(sweeps), chosen, repeats

    def __getitem__(self, name: Hashable) -> PursuitSweep:
        return self._sweeps[name]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._sweeps)

    def __len__(self) -> int:
        return len(self._sweeps)

    def to_frame(self) -> pd.DataFrame:
        """Return the entries' tables, and that of ``chosen``, with a ``name`` column."""
        named = list(self.items())
        if self.chosen is not None:
            named.append(("chosen inside the folds", self.chosen))
        frames = [sweep.to_frame() for _, sweep in named]
        for (name, _), frame in zip(named, frames, strict=True):
            frame.insert(0, "name", [name] * len(frame))
        return pd.concat(frames, ignore_index=True)

    def summary(self) -> pd.DataFrame:
        """Return the rates with M chosen inside the folds; for repeats, their mean and spread."""
        frame = self.to_frame().query("n_components == 'selected'")
        if self.repeats:
            return frame.groupby("false_alarm_rate")[RATES].agg(["mean", "std"])
        return frame.set_index(["name", "false_alarm_rate"])[RATES]

    def __repr__(self) -> str:
        return _describe(self.summary(), list(self.values()))


def _describe(table: pd.DataFrame, sweeps: list[PursuitSweep]) -> str:
    first = sweeps[0]
    lines = [
        f"Projection pursuit, positive class {first.pos_label!r}, M chosen inside the folds from "
        f"{first.n_components.tolist()}",
        table.to_string(float_format="{:.3f}".format),
        *dict.fromkeys(_ICA_NOTES[sweep.ica_saw_test_subjects] for sweep in sweeps),
    ]
    if np.isnan(first.inner_separation).any():
        lines.append("With cv=None there are no inner folds to choose with: see to_frame().")
    return "\n".join(lines)
