"""Which estimators, folds and permutations an evaluation uses."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Any

from sklearn.pipeline import make_pipeline

from sklearn_fnirs.feature_selection import AnovaTimeSelector
from sklearn_fnirs.gaussian_process import (
    ConnectivityMatrices,
    OptodeMultiKernelGPC,
    OptodeMultiKernelGPR,
    TemporalGPC,
)
from sklearn_fnirs.gaussian_process.terms import FAMILIES, term_names
from sklearn_fnirs.model_selection import CombinedClassifier, CombinedRegressor
from sklearn_fnirs.model_selection._engine.design import permutations_for_fdr
from sklearn_fnirs.preprocessing import ConfoundRemover
from sklearn_fnirs.prior_shift import PriorShiftCalibrator
from sklearn_fnirs.report._workflow.options import ALPHA, Options
from sklearn_fnirs.report._workflow.samples import Design, Samples

MOST_FOR_PAIRS = 100
MOST_FOR_TEN_FOLDS = 150
FULL_PERMUTATIONS = 1000  # as in the paper, and for tests that cost next to nothing
# A test stops when 20 permutations have reached its score, so more than 20 / ALPHA could make a
# small p-value smaller but never change the verdict.
_MOST_PERMUTATIONS = 400
SIDE_PERMUTATIONS = 100  # for the tests that are not the answer
_MOST_REPEATS = 10
_WORK = 220_000  # a fifth of a second or so, which the repeats of a cross-validation may fill
_COSTLY = 2 * _WORK  # beyond this, there are fewer folds and permutations
_FOR_CLASSES = ("prevalence", "sensitivity", "specificity", "class_weight", "paper", "audit")
_FOR_RESPONSES = ("paper", "bands", "audit")
_NOT_RESPONSES = {"continuous": "resting recordings", "features": "a table of features"}


@dataclass(frozen=True)
class Plan:
    """The options, with everything that was left open decided."""

    options: Options
    design: Design
    at_rest: bool
    kernel: str
    cv: int | str | None
    why_these_folds: str
    n_folds: int
    repeats: int
    most_permutations: int  # of the main test, unless a number was asked for
    costly: bool
    inner_folds: int  # on which a threshold is chosen
    correction: str  # of the map
    coded_confounds: list[str]

    @property
    def validation(self) -> str:
        """The name of the cross-validation."""
        if isinstance(self.cv, int):
            return f"{self.cv}-fold cross-validation"
        return f"{self.cv or 'leave-pair-out'} cross-validation"

    def permutations(self, default: int | str) -> Any:
        """Return a test's ``n_permutations``: the number that was asked for, or else this."""
        return default if self.options.permutations is None else self.options.permutations

    def model(self, kernel: str | None = None) -> Any:
        """Return the model of all channels together."""
        return self._at_equal_priors(self._signal_model(kernel or self.kernel))

    def combined_model(self) -> Any:
        """Return the model of the signals and the clinical variables."""
        combine = CombinedRegressor if self.design.score else CombinedClassifier
        return self._at_equal_priors(combine(self._signal_model(self.kernel)))

    def channel_model(self) -> Any:
        """Return the model of one channel, for the map."""
        if self.design.score:
            return self.model("linear")
        steps = AnovaTimeSelector(), TemporalGPC(**self._shared())
        return self._at_equal_priors(self.without_confounds(*steps))

    def band_model(self, sfreq: float) -> Any:
        """Return the classifier with one weight per frequency band."""
        model = TemporalGPC(frequency_bands=list(self.options.bands), sfreq=sfreq, **self._shared())
        return self._at_equal_priors(self.without_confounds(model))

    def without_confounds(self, *steps: Any) -> Any:
        """Return the steps as one estimator, which first removes any confounds."""
        if self.options.confounds:
            steps = (ConfoundRemover(categorical=self.coded_confounds), *steps)
            # An effect on the correlations cannot be taken out of single time points.
            steps = (ConnectivityMatrices(), *steps) if self.at_rest else steps
        return make_pipeline(*steps) if len(steps) > 1 else steps[0]

    def _signal_model(self, kernel: str) -> Any:
        kernel = "connections" if self.at_rest and self.options.confounds else kernel
        if self.design.score:
            return self.without_confounds(OptodeMultiKernelGPR(kernel=kernel))
        selector = [AnovaTimeSelector()] if self.options.paper else []
        model = OptodeMultiKernelGPC(kernel=kernel, **self._shared())
        return self.without_confounds(*selector, model)

    def _shared(self) -> dict[str, Any]:
        hyperprior = None if self.options.paper else "auto"
        return {"hyperprior": hyperprior, "class_weight": self.options.class_weight}

    def _at_equal_priors(self, model: Any) -> Any:
        # A cohort's mix of classes is an accident of recruitment, and a cut that followed it would
        # lose balanced accuracy. Only the map and the paper's recipe select features, and neither
        # recalibrates.
        if not (n_classes := len(self.design.classes)):
            return model
        return PriorShiftCalibrator(
            model, target_prior=[1 / n_classes] * n_classes, pos_label=self.design.positive, cv=None
        )


def make_plan(options: Options, kind: str, design: Design, samples: Samples) -> Plan:
    """Decide what the options leave open, and refuse those that do not fit the study."""
    _refuse_idle_options(options, kind, design)
    samples.confounds(options.confounds)
    samples.clinical(options.predictors)
    kernel = _kernel(options, kind, samples)
    cv, why = _folds(options, kind, samples)
    inner = min(5, _fewest_in_training(cv, design, samples))
    if inner < 2 and (options.sensitivity or options.specificity):
        raise ValueError(
            f"With --folds {options.folds}, a fold trains on one subject of a class, too few to "
            "choose a threshold. Use --folds pairs."
        )
    few = (options.permutations or float("inf")) < permutations_for_fdr(samples.X.shape[1], ALPHA)
    work = _work(kind, cv, samples)
    repeats = 1 if options.paper else min(max(int(_WORK / work), 1), _MOST_REPEATS)
    most = max(int(_MOST_PERMUTATIONS * min(_COSTLY / work, 1)) // 100 * 100, SIDE_PERMUTATIONS)
    return Plan(
        at_rest=kind == "continuous",
        options=replace(options, kernel=kernel),
        design=design,
        kernel=kernel,
        cv=cv,
        why_these_folds=why,
        n_folds=_n_folds(cv, samples),
        repeats=1 if isinstance(cv, str) else options.repeats or repeats,
        most_permutations=FULL_PERMUTATIONS if options.paper else most,
        costly=work > _COSTLY,
        inner_folds=inner,
        correction="max" if few or kind != "responses" else "fdr",
        coded_confounds=[name for name in options.confounds if name in samples.coded],
    )


def _kernel(options: Options, kind: str, samples: Samples) -> str:
    at_rest = kind == "continuous"
    best = "linear" if options.paper else "connectivity" if at_rest else "auto"
    kernel = options.kernel or best
    terms = term_names(kernel, samples.X.shape[1:])
    if not options.confounds:
        return kernel
    if at_rest and kernel != best:
        raise ValueError("At rest, --confound works only with the default kernel.")
    # A confound's effect on the power would outlast its removal from each time point.
    linked = [name for name in terms if not FAMILIES[name].linear_view]
    if linked and not at_rest:
        if kernel != "auto":
            raise ValueError(f"--confound cannot clean the term {linked[0]!r}. Leave out one.")
        return "+".join(name for name in terms if name not in linked)
    return kernel


def _refuse_idle_options(options: Options, kind: str, design: Design) -> None:
    def refuse(names: tuple[str, ...], reason: str) -> None:
        if given := [name for name in names if getattr(options, name)]:
            raise ValueError(f"--{given[0].removesuffix('s').replace('_', '-')} {reason}")

    if design.score:
        refuse((*_FOR_CLASSES, "bands"), "is for classes, and this run predicts a score.")
        if options.folds == "pairs":
            raise ValueError("--folds pairs is for classes. For a score, give a number of folds.")
    if kind in _NOT_RESPONSES:
        refuse(_FOR_RESPONSES, f"is for responses to a task, not {_NOT_RESPONSES[kind]}.")
    if len(design.classes) > 2:
        refuse(("predictors",), "needs a score or two classes. Name two with --classes.")
    if design.positive is None:
        refuse(
            ("prevalence", "sensitivity", "specificity"),
            f"needs to know which class is the positive one. Name two of {design.classes} with "
            "--classes NEGATIVE POSITIVE.",
        )


def _fewest_in_training(cv: int | str | None, design: Design, samples: Samples) -> int:
    """Return the fewest subjects of one class that any fold trains on."""
    if not isinstance(cv, str) or design.score:
        fewest = samples.fewest_subjects
        return fewest - (ceil(fewest / cv) if isinstance(cv, int) else 1)
    assert samples.sites is not None
    count, site, name = min(
        (len(set(samples.subjects[(samples.sites != site) & (samples.y == name)])), site, name)
        for site in set(samples.sites.tolist())
        for name in design.classes
    )
    if not count:
        raise ValueError(
            f"Every subject of the class {name!r} comes from the site {site!r}, so that site "
            "cannot be left out. Choose other --folds."
        )
    return count


def _folds(options: Options, kind: str, samples: Samples) -> tuple[int | str | None, str]:
    n_samples, fewest, asked = len(samples.X), samples.fewest_subjects, "as requested"
    if options.folds == "sites":
        if samples.sites is None:
            raise ValueError(
                "--folds sites needs a column 'site' that names two or more sites. If it has "
                "another title, give that with --site."
            )
        return "leave-one-site-out", asked
    if options.folds == "pairs":
        return None, asked
    if not isinstance(options.folds, str):
        if options.folds > fewest:
            raise ValueError(
                f"{fewest} subjects of a kind are too few for {options.folds} folds. Ask for fewer."
            )
        return int(options.folds), asked
    if options.confounds:
        return min(5, fewest), "the default when confounds are removed"
    if options.paper and n_samples <= MOST_FOR_PAIRS:
        return None, "as in the paper"
    if n_samples <= MOST_FOR_TEN_FOLDS:
        if _work(kind, 10, samples) > _COSTLY:
            return min(5, fewest), "the default for so many values"
        return min(10, fewest), f"the default for up to {MOST_FOR_TEN_FOLDS} samples"
    return min(5, fewest), f"the default for more than {MOST_FOR_TEN_FOLDS} samples"


def _work(kind: str, cv: int | str | None, samples: Samples) -> float:
    """Return the cost of one cross-validation, from its size so that it is the same everywhere.

    A fit works on each pair of samples, and about a tenth as long on each value that it sees.
    """
    n_samples, n_channels, _ = samples.X.shape
    columns = n_channels * {"responses": 16, "continuous": n_channels / 2, "features": 1}[kind]
    return _n_folds(cv, samples) * n_samples * (n_samples + columns / 10)


def _n_folds(cv: int | str | None, samples: Samples) -> int:
    if isinstance(cv, str):
        return int(samples.covariates[samples.site].nunique())
    return cv or samples.fewest_subjects
