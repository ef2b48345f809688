"""How well do age, sex or site alone predict the label?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sklearn_fnirs._utils.validation import Floats, check_number
from sklearn_fnirs.model_selection._engine.checkpoint import resolve_seed
from sklearn_fnirs.model_selection._engine.cohort import read_cohort
from sklearn_fnirs.model_selection._engine.folds import FoldMaker
from sklearn_fnirs.model_selection._engine.scheduler import ProgressOption
from sklearn_fnirs.model_selection._engine.stopping import Stopping
from sklearn_fnirs.model_selection._engine.study import run_study
from sklearn_fnirs.model_selection._studies.discriminant import Discriminants, Regressions
from sklearn_fnirs.preprocessing._covariates import read_covariates, refuse_numbers_as_text

TOGETHER = "all together"
_MAX_COLUMNS = 100


@dataclass(frozen=True, repr=False, eq=False)
class CovariateResult:
    """What :func:`covariate_test` returns.

    Attributes
    ----------
    score, pvalue : float
        The balanced accuracy (for a score, R²) of all covariates together, and its p-value.
    table : DataFrame
        ``balanced_accuracy`` or ``r2``, ``pvalue`` and ``pvalue_corrected`` (family-wise, over the
        rows) for all covariates together and then for each alone.
    predictive : tuple of str
        The covariates whose corrected p-value is at most ``alpha``. All of them, if they pass
        only together; empty if nothing passes.
    scheme, notes, random_state
        As in :class:`PermutationResult`.
    """

    score: float
    pvalue: float
    table: pd.DataFrame
    predictive: tuple[str, ...]
    scheme: str
    notes: tuple[str, ...]
    random_state: int

    def to_frame(self) -> pd.DataFrame:
        """Return a copy of ``table``."""
        return self.table.copy()

    def __repr__(self) -> str:
        lines = [self.table.to_string(float_format="{:.3f}".format), *self.notes]
        if self.predictive:
            lines.insert(0, f"The label can be predicted from {', '.join(self.predictive)}")
        return "\n".join(lines)


def covariate_test(
    covariates: Any,
    y: ArrayLike,
    *,
    numeric: bool = False,
    groups: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    cv: Any = None,
    n_repeats: int | None = None,
    n_permutations: int | str = 1000,
    max_permutations: int = 1000,
    alpha: float = 0.05,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: ProgressOption = "auto",
) -> CovariateResult:
    """Test how well the covariates alone, without any recording, predict the label.

    Where they do, a classifier can succeed by recognising them. The model is a linear
    discriminant with equal priors, cross-validated and tested as in :func:`permutation_test`.

    Parameters
    ----------
    covariates : DataFrame, dict or array-like of shape (n_samples, n_covariates)
        Numbers and dates, and text or categories such as sex and site. Pass numbered sites as
        text or categories. A missing value counts as an average one.
    y : array-like of shape (n_samples,)
        The labels.
    numeric : bool, default=False
        Whether ``y`` is a score. The model is then a ridge regression, and the measure R².
    groups, cv, n_repeats, n_permutations, max_permutations, alpha, n_jobs, random_state, progress
        As in :func:`permutation_test`, except that every repeat's predictions are scored.
    strata : array-like of shape (n_samples,), optional
        Permute within these. To test the site itself, make it a covariate and leave this out.

    Returns
    -------
    CovariateResult
    """
    check_number("alpha", alpha, 1e-9, 1)
    frame = read_covariates(covariates)
    if frame.empty or len(frame) != np.size(y):
        raise ValueError(f"covariates has shape {frame.shape}; it needs a row for each label.")
    names = [str(name) for name in frame]
    blocks = [_encode(column) for _, column in frame.items()]
    widths = [block.shape[1] for block in blocks]
    if sum(widths) > _MAX_COLUMNS:
        raise ValueError(
            f"The covariates have {sum(widths)} numbers and categories, and the limit is "
            f"{_MAX_COLUMNS}. Leave out {names[np.argmax(widths)]!r}, or make it numeric."
        )
    cohort = read_cohort(np.hstack(blocks), y, groups, strata, None, numeric=numeric)
    stopping = Stopping.of(n_permutations, max_permutations)
    seed = resolve_seed(random_state, None)
    scores, _, null, design, notes = run_study(
        "covariate_test",
        (Regressions if numeric else Discriminants)(FoldMaker(cv, cohort, seed, n_repeats), widths),
        None,
        n_permutations=stopping,
        level=alpha,
        goal="a significant result",
        seed=seed,
        n_jobs=n_jobs,
        checkpoint=None,
        progress=progress,
    )
    pvalue, best = stopping.pvalue(scores, null), np.fmax.reduce(null, axis=1, keepdims=True)
    corrected = np.maximum(stopping.pvalue(scores, best), pvalue)
    together, *alone = corrected <= alpha
    predictive = [name for name, passes in zip(names, alone, strict=True) if passes]
    return CovariateResult(
        score=float(scores[0]),
        pvalue=float(pvalue[0]),
        table=pd.DataFrame(
            {
                "r2" if numeric else "balanced_accuracy": scores,
                "pvalue": pvalue,
                "pvalue_corrected": corrected,
            },
            index=pd.Index([TOGETHER, *names], name="covariate"),
        ),
        predictive=tuple(predictive or (names if together else ())),
        scheme=design.scheme,
        notes=notes,
        random_state=seed,
    )


def _encode(column: pd.Series) -> Floats:
    """Return a number as z-scores, and a category as centred indicators. No label is used."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.astype(float).replace([np.inf, -np.inf], np.nan)
        return ((values - values.mean()) / (values.std() or 1)).fillna(0).to_numpy()[:, None]
    refuse_numbers_as_text(column)
    indicators = pd.get_dummies(column, dtype=float)
    # A category that occurs once, such as a name, can never be learned.
    indicators = indicators.loc[column.notna().to_numpy(), indicators.sum() > 1]
    encoded = np.zeros((len(column), max(indicators.shape[1], 1)))
    encoded[column.notna().to_numpy(), : indicators.shape[1]] = indicators - indicators.mean()
    return encoded
