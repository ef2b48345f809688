"""Which estimators, folds and permutations an evaluation uses."""

from dataclasses import dataclass
from math import ceil
from typing import Any

from sklearn.pipeline import make_pipeline

from sklearn_fnirs.feature_selection import AnovaTimeSelector
from sklearn_fnirs.gaussian_process import OptodeMultiKernelGPC, TemporalGPC
from sklearn_fnirs.model_selection._engine.design import permutations_for_fdr
from sklearn_fnirs.preprocessing import ConfoundRemover
from sklearn_fnirs.prior_shift import PriorShiftCalibrator
from sklearn_fnirs.report._workflow.options import ALPHA, Options
from sklearn_fnirs.report._workflow.samples import Design, Samples

MOST_FOR_PAIRS = 100
MOST_FOR_TEN_FOLDS = 150
_PERMUTATIONS = 1000


@dataclass(frozen=True)
class Plan:
    """The options, with everything that was left open decided."""

    options: Options
    design: Design
    cv: int | str | None
    why_these_folds: str
    inner_folds: int  # on which a threshold is chosen
    permutations: int
    map_permutations: int
    correction: str
    coded_confounds: list[str]

    @property
    def validation(self) -> str:
        """The name of the cross-validation."""
        if isinstance(self.cv, int):
            return f"{self.cv}-fold cross-validation"
        return f"{self.cv or 'leave-pair-out'} cross-validation"

    def classifier(self, prevalence: float | None = None) -> PriorShiftCalibrator:
        """Return the classifier of all channels together."""
        steps = [OptodeMultiKernelGPC(kernel=self.options.kernel, **self._shared())]
        return self._wrap(
            [AnovaTimeSelector(), *steps] if self.options.paper else steps, prevalence
        )

    def channel_classifier(self) -> PriorShiftCalibrator:
        """Return the classifier of one channel, for the map."""
        return self._wrap([AnovaTimeSelector(), TemporalGPC(**self._shared())])

    def band_classifier(self, sfreq: float) -> PriorShiftCalibrator:
        """Return the classifier with one weight per frequency band."""
        bands = list(self.options.bands)
        return self._wrap([TemporalGPC(frequency_bands=bands, sfreq=sfreq, **self._shared())])

    def _shared(self) -> dict[str, Any]:
        hyperprior = None if self.options.paper else "auto"
        return {"hyperprior": hyperprior, "class_weight": self.options.class_weight}

    def _wrap(self, steps: list[Any], prevalence: float | None = None) -> PriorShiftCalibrator:
        if self.options.confounds:
            steps = [ConfoundRemover(categorical=self.coded_confounds), *steps]
        n_classes = len(self.design.classes)
        # Equal priors: a cohort's mix of classes is an accident of recruitment, and a cut that
        # followed it would lose balanced accuracy. Only the map and the paper's recipe select
        # features, and neither recalibrates.
        return PriorShiftCalibrator(
            make_pipeline(*steps) if len(steps) > 1 else steps[0],
            target_prior=prevalence or [1 / n_classes] * n_classes,
            pos_label=self.design.positive,
            cv=None,
        )


def make_plan(options: Options, design: Design, samples: Samples) -> Plan:
    """Decide what the options leave open, and refuse those that do not fit the study."""
    for name in ("prevalence", "sensitivity", "specificity"):
        if getattr(options, name) is not None and design.positive is None:
            raise ValueError(
                f"--{name} needs to know which class is the positive one. Name two of "
                f"{design.classes} with --classes NEGATIVE POSITIVE."
            )
    samples.confounds(options.confounds)
    permutations = _PERMUTATIONS if options.permutations is None else options.permutations
    enough_for_fdr = permutations_for_fdr(samples.X.shape[1], ALPHA)
    map_permutations = permutations
    if options.permutations is None:
        map_permutations = max(permutations, enough_for_fdr)
    correction = "fdr" if map_permutations >= enough_for_fdr else "max"
    coded = [name for name in options.confounds if name in samples.coded]
    cv, why = _folds(options, samples)
    inner = min(5, _fewest_in_training(cv, samples))
    if inner < 2 and (options.sensitivity or options.specificity):
        raise ValueError(
            f"With --folds {options.folds}, a fold trains on one subject of a class, too few to "
            "choose a threshold. Use --folds pairs."
        )
    return Plan(options, design, cv, why, inner, permutations, map_permutations, correction, coded)


def _fewest_in_training(cv: int | str | None, samples: Samples) -> int:
    """Return the fewest subjects of one class that any fold trains on."""
    if not isinstance(cv, str):
        fewest = samples.fewest_subjects
        return fewest - (ceil(fewest / cv) if cv else 1)
    assert samples.sites is not None
    count, site, name = min(
        (len(set(samples.subjects[(samples.sites != site) & (samples.y == name)])), site, name)
        for site in set(samples.sites.tolist())
        for name in set(samples.y.tolist())
    )
    if not count:
        raise ValueError(
            f"Every subject of the class {name!r} comes from the site {site!r}, so that site "
            "cannot be left out. Choose other --folds."
        )
    return count


def _folds(options: Options, samples: Samples) -> tuple[int | str | None, str]:
    n_samples, fewest, asked = len(samples.X), samples.fewest_subjects, "as requested"
    if options.folds == "sites":
        if samples.sites is None:
            raise ValueError("--folds sites needs a column 'site' that names two or more sites.")
        return "leave-one-site-out", asked
    if options.folds == "pairs":
        return None, asked
    if not isinstance(options.folds, str):
        if options.folds > fewest:
            raise ValueError(
                f"The smallest class has {fewest} subjects, too few for {options.folds} folds. "
                "Ask for fewer, or for --folds pairs."
            )
        return int(options.folds), asked
    if options.confounds:
        return min(5, fewest), "the default when confounds are removed"
    if n_samples <= MOST_FOR_PAIRS:
        return None, f"the default for up to {MOST_FOR_PAIRS} samples"
    if n_samples <= MOST_FOR_TEN_FOLDS:
        return min(10, fewest), f"the default for more than {MOST_FOR_PAIRS} samples"
    return min(5, fewest), f"the default for more than {MOST_FOR_TEN_FOLDS} samples"
