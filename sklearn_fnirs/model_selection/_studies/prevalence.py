"""What is a result worth where patients are rare?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.frozen import FrozenEstimator

from sklearn_fnirs._utils.pipelines import parts
from sklearn_fnirs._utils.validation import Floats, check_number, positive_index
from sklearn_fnirs.metrics._measures import RATES
from sklearn_fnirs.model_selection._engine.checkpoint import CheckpointPath, resolve_seed
from sklearn_fnirs.model_selection._engine.cohort import read_cohort
from sklearn_fnirs.model_selection._engine.design import permutation_pvalue
from sklearn_fnirs.model_selection._engine.estimators import (
    nested_params,
    replace_params,
    seeded,
)
from sklearn_fnirs.model_selection._engine.routes import choose_route
from sklearn_fnirs.model_selection._engine.scheduler import ProgressOption
from sklearn_fnirs.model_selection._engine.study import run_study
from sklearn_fnirs.model_selection._studies.split_halves import (
    CONDITIONS,
    SplitHalves,
    stacked_rates,
)
from sklearn_fnirs.prior_shift import PriorShiftCalibrator

# Parameters that favour a class even where the classes are equally common.
_TILTING = ("priors", "class_prior", "scale_pos_weight")
_TESTED = ["balanced_accuracy", "opv"]


@dataclass(frozen=True, repr=False, eq=False)
class PrevalenceResult:
    """What :func:`prevalence_study` returns.

    The tables are indexed by ``ratio`` and ``condition``: ``"split-half"``, ``"unadjusted"``,
    ``"adjusted"``, ``"chance, unadjusted"`` and ``"chance, adjusted"``. Their measures are
    ``sensitivity``, ``specificity``, ``ppv``, ``npv``, ``accuracy``, ``balanced_accuracy`` and
    ``opv``, as fractions.

    Attributes
    ----------
    mean : DataFrame
        Sensitivity and specificity, averaged over the splits, and what Bayes' rule makes of them
        at the row's prevalence. PPV is NaN if no split calls anyone positive. The chance rows are
        also averaged over permutations, and an undefined PPV or NPV takes its no-information value.
    spread : DataFrame
        The standard deviation across splits. The splits share their subjects, so this is not a
        confidence interval or a standard error.
    pvalue : DataFrame
        For ``balanced_accuracy`` and ``opv``, unadjusted and adjusted.
    splits : DataFrame
        Every split's measures, with ``split`` as a third index level.
    ratios : tuple of int
        Controls per patient.
    pos_label : object
        The class of the patients.
    n_permutations : int
        The number of permutations.
    n_no_result : int
        The samples without data, which were left out.
    scheme, n_labellings, notes, random_state
        As in :class:`PermutationResult`.
    """

    mean: pd.DataFrame
    spread: pd.DataFrame
    pvalue: pd.DataFrame
    splits: pd.DataFrame
    ratios: tuple[int, ...]
    pos_label: Any
    n_permutations: int
    n_no_result: int
    scheme: str
    n_labellings: float
    notes: tuple[str, ...]
    random_state: int

    def to_frame(self) -> pd.DataFrame:
        """Return means, spreads, p-values and the number of splits with an undefined PPV or NPV."""
        undefined = self.splits["opv"].isna().groupby(["ratio", "condition"]).sum()
        columns = [
            self.spread.add_suffix("_sd_across_splits"),
            self.pvalue.add_suffix("_pvalue"),
            undefined.rename("n_splits_undefined").to_frame(),
        ]
        table = self.mean.join(columns).reindex(self.mean.index)
        ratio, condition = (table.index.get_level_values(level) for level in (0, 1))
        table.insert(0, "prevalence", np.where(condition == "split-half", 0.5, 1 / (ratio + 1)))
        return table

    def __repr__(self) -> str:
        cells = self.mean.map("{:.1%}".format).replace("nan%", "undefined")
        spread = self.spread.reindex(cells.index)
        cells += spread.map(lambda sd: "" if np.isnan(sd) else f" ({100 * sd:.1f})")
        cells.insert(0, "prevalence", self.to_frame()["prevalence"].map("{:.1%}".format))
        lines = [
            f"Positive class {self.pos_label!r}. In brackets: standard deviation across splits"
        ]
        for ratio in self.ratios:
            lines.append(f"\n{ratio} controls per patient")
            lines.append(cells.loc[ratio].rename_axis(None).to_string())
            if self.n_permutations:
                lines += [
                    f"{condition}: p = {balanced:.3g} for balanced accuracy, {opv:.3g} for OPV"
                    for condition, balanced, opv in self.pvalue.loc[ratio].itertuples()
                ]
        if self.n_permutations:
            lines.append(f"\n{self.n_permutations} permutations: {self.scheme}")
        if (self.mean["ppv"] == 1).any():
            lines.append(
                "A PPV of 100% means no false alarm among these few controls. "
                "Expect less in a population: diagnostic_report gives an interval."
            )
        if self.n_no_result:
            lines.append(f"No result for {self.n_no_result} samples, which are left out")
        return "\n".join([*lines, *self.notes])


def prevalence_study(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    ratios: Sequence[int] = (5, 10, 20),
    n_splits: int = 10,
    n_permutations: int = 1000,
    pos_label: Any = None,
    groups: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    alpha: float = 0.05,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    checkpoint: CheckpointPath = None,
    progress: ProgressOption = "auto",
) -> PrevalenceResult:
    """Train on balanced halves and test where controls outnumber patients.

    Each split trains on half of the smaller class's subjects and as many of the other class. Of
    the remaining samples, every patient is tested once along with ``ratio`` controls, and the
    counts are pooled. The adjusted rows first shift the probabilities to the prevalence
    ``1 / (ratio + 1)``. These are Tables III to V of Hahn et al. (2013).

    Parameters
    ----------
    estimator : classifier
        It needs ``predict_proba``, and is fitted once per split and labelling. The study does
        the shifting, so the ``target_prior`` of a calibrator is ignored.
    X : array-like of shape (n_samples, n_channels, n_times) or (n_samples, n_features)
        The samples. Those that are all NaN are left out.
    y : array-like of shape (n_samples,)
        The labels. Of more than two classes, all but ``pos_label`` count as controls.
    ratios : sequence of int, default=(5, 10, 20)
        Controls per patient. Controls are dealt out in turn, and so are used equally often.
    n_splits : int, default=10
        The number of random splits.
    n_permutations : int, default=1000
        0 skips the tests and the chance rows.
    pos_label : label, optional
        The patients' class, needed unless the labels are 0/1, -1/1 or booleans.
    groups, strata, alpha, params, n_jobs, random_state, checkpoint, progress
        As in :func:`permutation_test`. ``random_state`` also draws the splits.

    Returns
    -------
    PrevalenceResult
    """
    ratios = tuple(dict.fromkeys(np.atleast_1d(ratios).tolist()))
    for ratio in ratios or [None]:
        check_number("Each of ratios (controls per patient)", ratio, 1, 10**9, integer=True)
    check_number("n_splits", n_splits, 1, 1000, integer=True)
    check_number("alpha", alpha, 1e-9, 1)
    cohort = read_cohort(X, y, groups, strata, params)
    positive = positive_index(cohort.classes, pos_label)
    # One of the other classes lends its name to them all, so that the labels keep their type.
    kept = sorted([positive, int(positive == 0)])
    codes = np.where(cohort.codes == positive, positive == kept[1], positive == kept[0])
    cohort = replace(cohort, classes=cohort.classes[kept], codes=codes.astype(np.intp))
    positive = kept.index(positive)

    seed = resolve_seed(random_state, checkpoint)
    model = _at_equal_priors(seeded(estimator, seed), cohort.params)
    route = choose_route(model, cohort, per_channel=False)
    observed, splits, null, design, notes = run_study(
        "prevalence_study",
        SplitHalves(route, cohort, positive, ratios, n_splits, seed),
        estimator,
        n_permutations=n_permutations,
        level=alpha,
        goal="a significant result",
        seed=seed,
        n_jobs=n_jobs,
        checkpoint=checkpoint,
        progress=progress,
    )

    per_split = _table(splits, ratios, CONDITIONS, range(n_splits))
    across_splits = per_split.groupby(np.arange(len(per_split)) // n_splits)
    prevalence = np.array([[0.5, 1 / (ratio + 1), 1 / (ratio + 1)] for ratio in ratios])
    means, rows = _by_bayes(observed, prevalence, fill=False), list(CONDITIONS)
    if n_permutations:
        chance = _by_bayes(np.nanmean(null, axis=0), prevalence, fill=True)
        means = np.concatenate([means, chance[:, 1:]], axis=1)
        rows += [f"chance, {name}" for name in CONDITIONS[1:]]
    pvalue = permutation_pvalue(*(_by_bayes(v, prevalence, fill=True) for v in (observed, null)))
    return PrevalenceResult(
        mean=_table(means, ratios, rows),
        spread=_table(across_splits.std().to_numpy(), ratios, CONDITIONS),
        pvalue=_table(pvalue[:, 1:], ratios, CONDITIONS[1:])[_TESTED],
        splits=per_split,
        ratios=ratios,
        pos_label=cohort.classes.tolist()[positive],
        n_permutations=n_permutations,
        n_no_result=int((~cohort.usable()).sum()),
        scheme=design.scheme,
        n_labellings=design.n_labellings,
        notes=notes,
        random_state=seed,
    )


def _by_bayes(means: Floats, prevalence: Floats, *, fill: bool) -> Floats:
    """Derive all measures from the first two, since a mean of PPVs would contradict those."""
    return stacked_rates(means[..., 0], means[..., 1], prevalence, fill=fill)


def _table(values: Floats, *levels: Sequence[Any]) -> pd.DataFrame:
    # Explicit codes keep the rows in reading order, without pandas' warning of an unsorted index.
    codes = np.indices([len(level) for level in levels]).reshape(len(levels), -1)
    index = pd.MultiIndex(levels, codes, names=["ratio", "condition", "split"][: len(levels)])
    return pd.DataFrame(values.reshape(-1, len(RATES)), index, RATES)


def _at_equal_priors(estimator: Any, params: Mapping[str, Any]) -> Any:
    """Return an estimator whose probabilities, after balanced training, hold for equal priors."""
    if not hasattr(estimator, "predict_proba"):
        raise ValueError(
            f"{type(estimator).__name__} has no predict_proba, and only probabilities can be "
            "shifted to a prevalence. Wrap it in CalibratedClassifierCV."
        )
    estimator = replace_params(estimator, "target_prior", None)
    # What is frozen keeps the prior that it was trained on. The rest trains on balanced halves.
    frozen = any(
        isinstance(part, FrozenEstimator) and hasattr(part, "classes_")
        for part in parts(estimator).values()
    )
    if not frozen:
        estimator = replace_params(estimator, "train_prior", None)
    class_weights = nested_params(estimator, "class_weight").values()
    if (
        frozen
        or any(name.endswith("sample_weight") for name in params)
        or any(isinstance(weights, Mapping) for weights in class_weights)
        or any(nested_params(estimator, name) for name in _TILTING)
    ):
        if isinstance(estimator, PriorShiftCalibrator):
            return estimator.set_params(target_prior=[0.5, 0.5])
        return PriorShiftCalibrator(estimator, target_prior=[0.5, 0.5], cv=None)
    return estimator
