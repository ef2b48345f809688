"""A fitted model with everything needed to apply it to new recordings."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.metrics._measures import divide
from sklearn_fnirs.report._model_file import archive
from sklearn_fnirs.report._workflow.samples import Design, Samples

MODEL_FILE = "model.npz"


class Training(TypedDict):
    """What new data are checked against."""

    observed: NDArray[np.bool_]  # (n_channels, n_times): where any training sample had a value
    amplitudes: list[float]  # the smallest and the largest
    signatures: Floats
    salt: str
    subjects: list[str]  # hashed


@dataclass(frozen=True, eq=False, repr=False)
class StudyModel:
    """The model that :func:`evaluate` fits to all subjects, and :func:`predict` applies.

    Attributes
    ----------
    estimator : PriorShiftCalibrator or regressor
        Fitted. A classifier's probabilities hold for equally common classes.
    design : Design
        ``classes``, ``positive``, ``between``, ``conditions``, ``averaged`` and ``score``.
    recipe : dict
        How recordings are read and preprocessed: the ``recipe`` of the study.
    confounds : list of str
        The covariates that are removed from the signals. New subjects must come with them.
    prevalence : float or None
        The prevalence that was given to :func:`evaluate`.
    threshold : float or None
        The operating point, as a probability of the positive class at equal priors.
    performance : dict
        The cross-validated ``balanced_accuracy`` and ``pvalue`` and, with a positive class, the
        ``sensitivity`` and ``specificity`` of the cut that the model uses. For a score:
        ``mae``, ``rmse``, ``r2``, ``correlation`` and ``pvalue``.
    training : dict
        What new data are checked against: ``observed`` (the values that training had),
        ``amplitudes`` (smallest and largest), ``signatures`` and hashed ``subjects``.
    simulated : bool
        Whether the training data were simulated.
    predictors : list of str
        The clinical variables that the model uses. New subjects must come with these too.
    """

    estimator: Any
    design: Design
    recipe: dict[str, Any]
    confounds: list[str]
    prevalence: float | None
    threshold: float | None
    performance: dict[str, float]
    training: Training
    simulated: bool
    predictors: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a model file, or that of a folder of results. No code in the file is run."""
        path = Path(path).expanduser()
        path = path / MODEL_FILE if path.is_dir() else path
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist. Pass the model that evaluate wrote.")
        content = archive.load(path)
        try:
            return cls(**_from_content(content))
        except (KeyError, TypeError) as error:
            raise ValueError(f"{path} is damaged: its content is incomplete ({error}).") from error

    def to_bytes(self) -> bytes:
        """Return the content of the model file."""
        return archive.dumps(_to_content(self))

    @property
    def part(self) -> str:
        """What the parts of a sample are called: ``"channel"``, or in a table ``"feature"``."""
        return "feature" if self.recipe["source"] == "features" else "channel"

    @property
    def combined(self) -> Any:
        """The part of the estimator that weighs the clinical variables, or None without any."""
        if not self.predictors:
            return None
        return self.estimator if self.design.score else self.estimator.estimator_

    def metadata(self, samples: Samples) -> dict[str, Any]:
        """Return the covariates of these samples, as the estimator takes them."""
        return samples.confounds(self.confounds) | samples.clinical(self.predictors)

    def __repr__(self) -> str:
        target = self.design.score or self.design.classes
        return f"<StudyModel of {target}, {len(self.recipe['ch_names'])} {self.part}s>"


# The next two functions are the file's schema, as docs/model_file.md describes it. Its keys are
# spelled out, so that they stay as they are whatever becomes of the classes' own fields.
def _to_content(model: StudyModel) -> dict[str, Any]:
    design, training = model.design, model.training
    return {
        "estimator": model.estimator,
        "design": {
            "classes": design.classes,
            "positive": design.positive,
            "score": design.score,
            "between": design.between,
            "conditions": design.conditions,
            "averaged": design.averaged,
        },
        "recipe": model.recipe,
        "confounds": model.confounds,
        "predictors": model.predictors,
        "prevalence": model.prevalence,
        "threshold": model.threshold,
        "performance": model.performance,
        "training": {
            "observed": training["observed"],
            "amplitudes": training["amplitudes"],
            "signatures": training["signatures"],
            "salt": training["salt"],
            "subjects": training["subjects"],
        },
        "simulated": model.simulated,
    }


def _from_content(content: dict[str, Any]) -> dict[str, Any]:
    design, training = content["design"], content["training"]
    return {
        "estimator": content["estimator"],
        "design": Design(
            classes=design["classes"],
            positive=design["positive"],
            score=design["score"],
            between=design["between"],
            conditions=design["conditions"],
            averaged=design["averaged"],
        ),
        "recipe": content["recipe"],
        "confounds": content["confounds"],
        "predictors": content["predictors"],
        "prevalence": content["prevalence"],
        "threshold": content["threshold"],
        "performance": content["performance"],
        "training": Training(
            observed=training["observed"],
            amplitudes=training["amplitudes"],
            signatures=training["signatures"],
            salt=training["salt"],
            subjects=training["subjects"],
        ),
        "simulated": content["simulated"],
    }


def describe_training(X: Floats, rows: Floats, subjects: NDArray[np.str_]) -> Training:
    """Return what a model remembers of its samples ``X`` and of the study's rows behind them."""
    sizes, marks = amplitudes(X), signatures(rows)
    salt = hashlib.sha256(marks.tobytes()).hexdigest()
    return {
        "observed": ~np.asarray(np.isnan(X).all(axis=0)),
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
