"""Which channels carry the information?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.stats import false_discovery_control

from sklearn_fnirs._utils.validation import (
    EpochShape,
    Floats,
    Indices,
    channel_names,
    check_number,
    check_option,
)
from sklearn_fnirs.metrics._measures import NO_RESULT
from sklearn_fnirs.model_selection._engine.checkpoint import CheckpointPath, resolve_seed
from sklearn_fnirs.model_selection._engine.cohort import as_epochs, read_cohort
from sklearn_fnirs.model_selection._engine.design import (
    max_statistic_pvalue,
    permutations_for_fdr,
    unevenly_missing,
)
from sklearn_fnirs.model_selection._engine.estimators import (
    nested_params,
    predicts_scores,
    replace_params,
    seeded,
)
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._engine.routes import response_method
from sklearn_fnirs.model_selection._engine.scheduler import ProgressOption
from sklearn_fnirs.model_selection._engine.scoring import pooled_scorer
from sklearn_fnirs.model_selection._engine.stopping import FEWEST, Stopping
from sklearn_fnirs.model_selection._engine.study import CrossValidation, run_study
from sklearn_fnirs.model_selection._studies.regions import (
    RegionComparison,
    compare_region,
    compare_regions,
)


@dataclass(frozen=True, repr=False, eq=False)
class AccuracyMap:
    """What :func:`channel_accuracy_map` returns.

    Attributes
    ----------
    accuracy : ndarray of shape (n_channels,)
        Each channel's score over the samples that have data in it. NaN if a class has none.
    pvalue, pvalue_corrected : ndarray of shape (n_channels,)
        Before and after the correction across channels.
    significant : ndarray of bool, of shape (n_channels,)
        Where ``pvalue_corrected <= alpha``.
    masked_accuracy : ndarray of shape (n_channels,)
        ``accuracy`` where significant, 0 where not, and NaN where there was no test.
    proba : ndarray of shape (n_samples, n_channels)
        The out-of-fold probability of ``proba_label``; NaN for no result.
    null_accuracy : ndarray of shape (n_permutations, n_channels)
        The map for each permutation. A channel is NaN after its test has stopped.
    n_permutations : ndarray of shape (n_channels,)
        The number of permutations that each channel took.
    n_shared : int
        The number that all channels took in any case. Regions are tested on these.
    n_samples : ndarray of shape (n_channels,)
        The number of samples with a result in each channel.
    ch_names : list
        The channels' names, or else their positions from 0.
    alpha : float
        The level.
    correction : str
        ``"fdr"`` or ``"max"``.
    classes, proba_label, scoring, site_chance, scheme, n_labellings, notes, random_state
        As in :class:`PermutationResult`. A regressor has no classes.
    """

    accuracy: Floats
    pvalue: Floats
    pvalue_corrected: Floats
    significant: NDArray[np.bool_]
    masked_accuracy: Floats
    proba: Floats
    null_accuracy: Floats
    n_permutations: Indices
    n_shared: int
    n_samples: Indices
    ch_names: list[Any]
    alpha: float
    correction: str
    classes: NDArray[Any]
    proba_label: Any
    scoring: str
    site_chance: float
    scheme: str
    n_labellings: float
    notes: tuple[str, ...]
    random_state: int

    def to_frame(self) -> pd.DataFrame:
        """Return a row per channel."""
        names = ("accuracy", "pvalue", "pvalue_corrected", "significant", "masked_accuracy")
        columns = {name: getattr(self, name) for name in (*names, "n_samples")}
        return pd.DataFrame(columns, index=pd.Index(self.ch_names, name="channel"))

    def compare_region(self, channels: ArrayLike) -> RegionComparison:
        """Test whether a region, named before seeing the map, beats the other channels.

        Channels are not independent, so the difference of the medians is compared with the same
        difference in the permuted maps, not with a rank-sum distribution.

        Parameters
        ----------
        channels : array-like
            The region: channel names, a mask, or positions from 0 unless the names are numbers.
        """
        shared = self.null_accuracy[: self.n_shared]
        return compare_region(self.accuracy, shared, self._mask(channels))

    def compare_regions(self, regions: Mapping[Any, ArrayLike]) -> pd.DataFrame:
        """Return :meth:`compare_region` for several regions, with a row for each.

        ``pvalue_corrected`` holds the chance of any false region to the level. It compares each
        difference with the largest of every permutation, all in units of their own spread.

        Parameters
        ----------
        regions : dict
            The channels of each region, by its name.
        """
        masks = {name: self._mask(channels) for name, channels in regions.items()}
        return compare_regions(self.accuracy, self.null_accuracy[: self.n_shared], masks)

    def _mask(self, channels: ArrayLike) -> NDArray[np.bool_]:
        region, positions = np.atleast_1d(channels), np.arange(len(self.accuracy))
        if region.dtype == bool and region.shape == positions.shape:
            return region
        numbered = np.asarray(self.ch_names).dtype.kind in "iu"
        by_position = region.dtype.kind in "iu" and not numbered
        known = positions.tolist() if by_position else self.ch_names
        if region.dtype == bool or not set(region.tolist()) <= set(known):
            raise ValueError(
                f"The region must be a mask of length {len(positions)}, positions from 0 or "
                f"names among {self.ch_names}, got {region.tolist()}."
            )
        return np.isin(known, region)

    def __repr__(self) -> str:
        heading = f"{self.scoring} of {len(self.accuracy)} channels"
        if len(self.null_accuracy):
            counts = sorted({self.n_permutations.min(), self.n_permutations.max()})
            heading += (
                f", {self.significant.sum()} significant at {self.alpha:g} after {self.correction} "
                f"correction ({' to '.join(map(str, counts))} permutations: {self.scheme})"
            )
        table = self.to_frame().drop(columns="masked_accuracy")
        best = table.sort_values("accuracy", ascending=False, kind="stable").head(10)
        lines = [heading, "The best channels:", best.to_string(float_format="{:.3f}".format)]
        return "\n".join([*lines, *self.notes])


def channel_accuracy_map(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    alpha: float = 0.05,
    correction: str = "fdr",
    n_permutations: int | str = "auto",
    min_permutations: int = FEWEST,
    groups: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    cv: Any = None,
    n_repeats: int | None = None,
    scoring: Any = "auto",
    pos_label: Any = None,
    epoch_shape: EpochShape | None = None,
    ch_names: Sequence[str] | None = None,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    checkpoint: CheckpointPath = None,
    progress: ProgressOption = "auto",
) -> AccuracyMap:
    """Cross-validate one model per channel, and test all with the same permutations.

    Parameters
    ----------
    estimator : classifier or regressor
        Fitted on one channel at a time.
    X : array-like of shape (n_samples, n_channels, n_times)
        The samples, MNE ``Epochs``, or flat data with ``epoch_shape``. A sample that is all NaN
        in a channel has no result there. A channel that one class lacks more often than another
        is permuted apart, among the samples that have it.
    y : array-like of shape (n_samples,)
        The labels, or the scores for a regressor.
    alpha : float, default=0.05
        The level after correction.
    correction : {"fdr", "max"}, default="fdr"
        Benjamini and Hochberg's false discovery rate, or the family-wise error rate from the
        best channel of each permutation.
    n_permutations : int or "auto", default="auto"
        ``"auto"`` is up to ``max(1000, 2 * n_channels / alpha)``, so that a lone channel can pass
        the FDR correction. Under that correction, a channel stops once 20 permuted scores have
        reached its own. A number is run exactly, with a warning if it is too few. 0 skips the test.
    min_permutations : int, default=99
        The permutations that ``"auto"`` gives every channel. Regions are tested on these, so
        their p-values go down to ``1 / (min_permutations + 1)``.
    groups, strata, cv, n_repeats, scoring, pos_label
        As in :func:`permutation_test`.
    epoch_shape : (n_channels, n_times), optional
        The layout of flat ``X``; by default the estimator's ``epoch_shape``.
    ch_names : list of str, optional
        Names for the result; by default those of the ``Epochs``.
    params, n_jobs, random_state, checkpoint, progress
        As in :func:`permutation_test`.

    Returns
    -------
    AccuracyMap
    """
    check_number("alpha", alpha, 1e-9, 1)
    check_option("correction", correction, ["fdr", "max"])
    cohort = read_cohort(X, y, groups, strata, params, numeric=predicts_scores(estimator))
    cohort.require_numbers("channel_accuracy_map")
    seed = resolve_seed(random_state, checkpoint)
    model = seeded(estimator, seed, numeric=cohort.numeric)
    cohort = replace(cohort, X=as_epochs(cohort.X, epoch_shape, model))
    if cohort.X.ndim != 3:
        raise ValueError(
            f"X has shape {cohort.X.shape}, which does not show its channels. Pass it as "
            "(n_samples, n_channels, n_times), or give epoch_shape=(n_channels, n_times)."
        )
    n_channels = cohort.X.shape[1]
    ch_names = channel_names(X) if ch_names is None else ch_names
    names = np.asarray(range(n_channels) if ch_names is None else ch_names).tolist()
    if len(names) != n_channels:
        raise ValueError(f"X has {n_channels} channels but ch_names has {len(names)} entries.")
    check_number("min_permutations", min_permutations, 0, integer=True)
    most = max(1000, permutations_for_fdr(n_channels, alpha), min_permutations)
    # The best channel of a permutation is known only if all channels are.
    stopping = Stopping.of(n_permutations, most, min_permutations if correction == "fdr" else most)

    model = replace_params(model, "channel_groups", None)
    # Each step keeps its own length, which a cropper before it may have changed.
    for path, shape in nested_params(model, "epoch_shape").items():
        model.set_params(**{path: (1, shape[1])})
    scorer = pooled_scorer(scoring, model, cohort, pos_label)
    reported = 0 if cohort.numeric else cohort.reported_class(pos_label)
    folds = FoldMaker(cv, cohort, seed, n_repeats)

    def analysis_of(channels: slice) -> CrossValidation:
        part = replace(cohort, X=cohort.X[:, channels])
        return CrossValidation(model, part, folds, scorer, per_channel=True)

    analysis = analysis_of(slice(None))
    accuracy, (scores, calls, _), null, design, notes = run_study(
        "channel_accuracy_map",
        analysis,
        estimator,
        n_permutations=stopping,
        level=alpha / analysis.usable.any(axis=0).sum() if correction == "fdr" else alpha,
        goal="a lone channel to pass the correction",
        seed=seed,
        n_jobs=n_jobs,
        checkpoint=checkpoint,
        progress=progress,
        apart={each: analysis_of(slice(each, each + 1)) for each in unevenly_missing(cohort)},
    )
    pvalue = stopping.pvalue(accuracy, null)
    tested = ~np.isnan(pvalue)
    corrected = max_statistic_pvalue(accuracy, null)
    if correction == "fdr" and tested.any():
        corrected[tested] = false_discovery_control(pvalue[tested])
    significant = corrected <= alpha * (1 + 1e-12)
    proba = scores[..., reported]
    return AccuracyMap(
        accuracy=accuracy,
        pvalue=pvalue,
        pvalue_corrected=corrected,
        significant=significant,
        masked_accuracy=np.where(significant, accuracy, np.where(tested, 0, np.nan)),
        proba=proba if response_method(model) == "predict_proba" else np.full_like(proba, np.nan),
        null_accuracy=null,
        n_permutations=stopping.lengths(accuracy, null),
        n_shared=stopping.least,
        n_samples=(calls != NO_RESULT).sum(axis=0),
        ch_names=names,
        alpha=alpha,
        correction=correction,
        classes=np.empty(0) if cohort.numeric else cohort.classes,
        proba_label=None if cohort.numeric else cohort.classes.tolist()[reported],
        scoring=scorer.name,
        site_chance=analysis.site_chance(),
        scheme=design.scheme,
        n_labellings=design.n_labellings,
        notes=notes,
        random_state=seed,
    )
