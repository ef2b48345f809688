"""A fitted classifier with everything needed to apply it to new recordings."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.metrics._measures import divide
from sklearn_fnirs.prior_shift import PriorShiftCalibrator
from sklearn_fnirs.report._model_file import archive
from sklearn_fnirs.report._workflow.samples import Design

MODEL_FILE = "model.npz"


@dataclass(frozen=True, eq=False, repr=False)
class StudyModel:
    """The model that :func:`evaluate` fits to all subjects, and :func:`predict` applies.

    Attributes
    ----------
    estimator : PriorShiftCalibrator
        Fitted; its probabilities hold for equally common classes.
    design : Design
        ``classes``, ``positive``, ``between``, ``conditions`` and ``averaged``.
    recipe : dict
        How recordings are read and preprocessed: the ``recipe`` of the study.
    confounds : list of str
        The covariates that new subjects must come with.
    prevalence : float or None
        The prevalence that was given to :func:`evaluate`.
    threshold : float or None
        The operating point, as a probability of the positive class at equal priors.
    performance : dict
        The cross-validated ``balanced_accuracy`` and ``pvalue`` and, with a positive class, the
        ``sensitivity`` and ``specificity`` of the cut that the model uses.
    training : dict
        What new data are checked against: ``observed`` (the values that training had),
        ``amplitudes`` (smallest and largest), ``signatures`` and hashed ``subjects``.
    simulated : bool
        Whether the training data were simulated.
    """

    estimator: PriorShiftCalibrator
    design: Design
    recipe: dict[str, Any]
    confounds: list[str]
    prevalence: float | None
    threshold: float | None
    performance: dict[str, float]
    training: dict[str, Any]
    simulated: bool

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a model file, or that of a folder of results. No code in the file is run."""
        path = Path(path).expanduser()
        path = path / MODEL_FILE if path.is_dir() else path
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist. Pass the model that evaluate wrote.")
        fields = archive.load(path)
        fields["design"] = Design(**fields["design"])
        return cls(**fields)

    def to_bytes(self) -> bytes:
        """Return the content of the model file."""
        return archive.dumps(vars(self) | {"design": asdict(self.design)})

    def __repr__(self) -> str:
        return f"<StudyModel of {self.design.classes}, {len(self.recipe['ch_names'])} channels>"


def describe_training(X: Floats, rows: Floats, subjects: NDArray[np.str_]) -> dict[str, Any]:
    """Return what a model remembers of its samples ``X`` and of the study's rows behind them."""
    sizes, marks = amplitudes(X), signatures(rows)
    salt = hashlib.sha256(marks.tobytes()).hexdigest()
    return {
        "observed": ~np.isnan(X).all(axis=0),
        "amplitudes": [float(np.nanmin(sizes)), float(np.nanmax(sizes))],
        "signatures": marks,
        "salt": salt,
        "subjects": sorted({hash_subject(name, salt) for name in subjects}),
    }


def amplitudes(X: Floats) -> Floats:
    """Return each sample's root mean square; NaN for one without values."""
    return np.sqrt(divide(np.nansum(X**2, axis=(1, 2)), (~np.isnan(X)).sum(axis=(1, 2))))


def signatures(X: Floats) -> Floats:
    """Return four numbers that identify each row, and that rounding errors hardly change."""
    flat = np.nan_to_num(X).reshape(len(X), -1)
    return flat @ np.cos(np.outer(np.arange(flat.shape[1]) ** 1.5, [1, 2, 3, 5]))


def hash_subject(name: str, salt: str) -> str:
    """Return a digest by which a subject's ID can be recognised without being stored."""
    return hashlib.sha256(f"{salt}{name.casefold()}".encode()).hexdigest()
