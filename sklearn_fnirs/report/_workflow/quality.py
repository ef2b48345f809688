"""Whether something other than the brain's signal gives the label away."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency, false_discovery_control, fisher_exact, kruskal

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io import Study
from sklearn_fnirs.model_selection import CovariateResult, covariate_test
from sklearn_fnirs.preprocessing._time import observed_mean
from sklearn_fnirs.report._workflow.options import ALPHA
from sklearn_fnirs.report._workflow.runner import Job, Runner
from sklearn_fnirs.report._workflow.samples import Samples

AMPLITUDE = "overall amplitude"
_RECORDED = {"motion": "motion", "noise": "noise level", "coupling": "scalp coupling"}
_RECORDED["seconds"] = "usable length"


@dataclass(frozen=True)
class Missingness:
    """Missing values by class. The amount and the single channels each get half of the level."""

    share: dict[str, float]
    pvalue: float
    channels: list[str]  # that are missing more often in one class

    @property
    def differs(self) -> bool:
        """Whether missing values alone say something about the class."""
        return self.pvalue <= ALPHA / 2 or bool(self.channels)


def share_missing(study: Study, samples: Samples) -> Floats:
    """Return the share of each sample's channels' values that are missing.

    At rest, only a whole channel counts: its gaps are motion, or the end of a short recording.
    """
    shares = np.isnan(samples.X).mean(axis=2)
    return np.floor(shares) if study.kind == "continuous" else shares


def compare_missingness(study: Study, samples: Samples, classes: list[str]) -> Missingness:
    """Compare the classes in how much is missing, and in how often each channel is."""
    missing = pd.DataFrame(share_missing(study, samples))
    by_subject = missing.groupby([samples.y, samples.subjects]).mean()
    by_class = [by_subject.loc[name].to_numpy() for name in classes]
    amounts = [own.mean(axis=1) for own in by_class]
    pvalue = kruskal(*amounts).pvalue if np.ptp(np.concatenate(amounts)) else 1.0
    lacking = np.array([(own > 0).sum(axis=0) for own in by_class]).T
    sizes = np.array([len(own) for own in by_class])
    patterns, pattern_of = np.unique(lacking, axis=0, return_inverse=True)
    pvalues = np.array([_compare_counts(counts, sizes) for counts in patterns])
    corrected = false_discovery_control(pvalues[pattern_of.ravel()])
    return Missingness(
        {name: float(own.mean()) for name, own in zip(classes, amounts, strict=True)},
        float(pvalue),
        np.array(study.ch_names)[corrected <= ALPHA / 2].tolist(),
    )


def _compare_counts(counts: Floats, sizes: Floats) -> float:
    if counts.sum() in (0, sizes.sum()):
        return 1.0
    test = fisher_exact if len(sizes) == 2 else chi2_contingency
    return float(test([counts, sizes - counts]).pvalue)


def compare_protocols(study: Study, samples: Samples) -> dict[str, dict[str, float]]:
    """Return each class's mean of those facts of the recordings in which the classes differ."""
    records, rows = study.quality.get("subjects", {}), []
    labelled = dict.fromkeys(zip(samples.subjects.tolist(), samples.y.tolist(), strict=True))
    if len(labelled) > len(set(samples.subjects)):
        return {}  # within subjects, the classes share their recordings
    for subject, label in labelled:
        record = records.get(subject, {})
        used = [b["duration"] or 0 for b in record.get("blocks", []) if b["rejected"] is None]
        if used or (study.kind == "continuous" and "sfreq" in record):
            rows.append((label, record["sfreq"], len(used), np.median(used or 0)))
    facts = ["sampling rate in Hz", "number of blocks used", "length of a block in seconds"]
    by_class = pd.DataFrame(rows, columns=["label", *facts]).groupby("label", sort=False)
    found = {}
    # Resting recordings are cut to one length, and have no blocks.
    for fact in facts[: 1 if study.kind == "continuous" else None] if rows else ():
        means = by_class[fact].mean()
        # Clocks and hand-set marks differ a little, however alike the protocol.
        unlike = means.max() > 1.05 * means.min()
        if unlike and kruskal(*(own for _, own in by_class[fact])).pvalue <= ALPHA / len(facts):
            found[fact] = means.to_dict()
    return found


def screen_covariates(runner: Runner) -> CovariateResult | None:
    """Test how well the other columns of the data predict the label."""
    samples = runner.samples
    table = samples.covariates.astype(dict.fromkeys(samples.coded, "category"))
    # No strata: the site is among the suspects.
    keywords = {"strata": None, "n_permutations": runner.plan.permutations("auto")}
    try:
        return _screen("Covariates", table[samples.characteristics], runner, keywords)
    except ValueError as error:  # a spreadsheet with a hundred columns must not stop the study
        warnings.warn(f"The covariates were not tested. {error}", stacklevel=1)
        return None


def screen_nuisances(study: Study, runner: Runner) -> CovariateResult | None:
    """Test how well amplitude, motion and signal quality predict the label."""
    samples, table = runner.samples, pd.DataFrame()
    if study.kind != "features":  # whose columns need not share a unit
        power = [observed_mean(sample**2)[:, 0] for sample in samples.X]
        table[AMPLITUDE] = np.sqrt(pd.DataFrame(power).median(axis=1))
    if runner.plan.design.score:  # classes have a test of their own
        table["share of missing data"] = share_missing(study, samples).mean(axis=1)
    records = study.quality.get("subjects", {})
    own: list[dict[str, float]] = [
        records.get(study.groups[rows[0]], {}) if len(rows) else {} for rows in samples.rows
    ]
    for key, name in _RECORDED.items():
        table[name] = np.array([record.get(key) for record in own], dtype=float)
    # Standardised signals differ in amplitude by their rounding alone.
    table = table.loc[:, table.std() > 0.01 * table.abs().mean()]
    return _screen("Signal quality", table.rank(), runner, {"n_permutations": "auto"})


def _screen(
    title: str, table: pd.DataFrame, runner: Runner, keywords: dict[str, object]
) -> CovariateResult | None:
    if table.columns.empty:
        return None
    cv = runner.plan.cv if isinstance(runner.plan.cv, int) else None
    return runner.run(
        Job(title, covariate_test, (table,), keywords | {"cv": cv, "n_repeats": 1, "alpha": ALPHA})
    )
