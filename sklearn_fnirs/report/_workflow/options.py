"""The choices of an evaluation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sklearn_fnirs._utils.validation import check_number, check_option
from sklearn_fnirs.io._tables.table import column_key
from sklearn_fnirs.metrics._inputs import check_prevalence

ALPHA = 0.05
NAMED_FOLDS = ("auto", "pairs", "sites")
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of :func:`evaluate`. Each is also an option of the command.

    Parameters
    ----------
    classes : (negative, positive), optional
        The two classes to compare. By default all, with a name such as ``control`` as negative.
    prevalence : float, optional
        The share of the positive class where the test would be used.
    permutations : int, optional
        Exactly this many for every test; 0 skips them. By default each test stops once its answer
        is plain, and the main one runs up to 400.
    folds : "auto", "pairs", "sites" or int, default="auto"
        Leave-pair-out, leave-one-site-out, or a number of folds of whole subjects.
    repeats : int, optional
        How often subjects are dealt into folds. By default up to ten times, more in small studies.
    average : bool, optional
        Whether to average a subject's rows of one class. By default when there are very many.
    confounds : sequence of str, default=()
        Covariates to regress out of the signals, inside each fold.
    predictors : sequence of str, default=()
        Clinical variables that the saved model uses. The report says what fNIRS adds to them.
    kernel : str, optional
        Any kernel of :class:`~sklearn_fnirs.OptodeMultiKernelGPC`. By default ``"auto"``, and
        ``"connectivity"`` at rest.
    class_weight : {None, "balanced"}, default=None
        ``"balanced"`` gives each class the same weight in training.
    paper : bool, default=False
        Hahn et al.'s recipe: their epochs with mean correction, ANOVA, plain evidence
        maximisation without recalibration, and leave-pair-out cross-validation.
    bands : sequence of (low, high), default=()
        Also learn how much each of these frequency bands, in Hz, matters.
    sensitivity, specificity : float, optional
        Also choose a threshold, inside the folds, that aims at one of these.
    audit : bool, default=False
        Also show what three common mistakes would have scored.
    seed : int, default=0
        The seed of the permutations and splits.
    """

    classes: Sequence[str] | None = None
    prevalence: float | None = None
    permutations: int | None = None
    folds: str | int = "auto"
    repeats: int | None = None
    average: bool | None = None
    confounds: Sequence[str] = ()
    predictors: Sequence[str] = ()
    kernel: str | None = None
    class_weight: str | None = None
    paper: bool = False
    bands: Sequence[tuple[float, float]] = ()
    sensitivity: float | None = None
    specificity: float | None = None
    audit: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("prevalence", "sensitivity", "specificity"):
            check_fraction(name, getattr(self, name))
        if self.sensitivity and self.specificity:
            raise ValueError("A threshold can aim at a sensitivity or a specificity, not at both.")
        if self.permutations is not None:
            check_number("permutations", self.permutations, 0, integer=True)
        if self.folds not in NAMED_FOLDS:
            check_number(f"folds, unless one of {NAMED_FOLDS},", self.folds, 2, integer=True)
        check_number("seed", self.seed, 0, 2**32 - 1, integer=True)
        if self.repeats is not None:
            check_number("repeats", self.repeats, 1, 1000, integer=True)
        check_option("class_weight", self.class_weight, [None, "balanced"])
        if self.paper and self.kernel not in (None, "linear"):
            raise ValueError("The paper's recipe has a linear kernel. Leave out one of the two.")
        for name in ("confounds", "predictors"):
            given = getattr(self, name)
            columns = map(column_key, [given] if isinstance(given, str) else given)
            object.__setattr__(self, name, tuple(dict.fromkeys(columns)))


def check_fraction(name: str, value: float | None) -> None:
    """Refuse a share that is given and not strictly between 0 and 1."""
    if value is None:
        return
    try:
        check_prevalence(value)
    except ValueError:
        raise ValueError(f"{name} must lie between 0 and 1 (5% is 0.05), got {value!r}.") from None
