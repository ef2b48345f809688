"""A saved model, applied to new recordings."""

from copy import copy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context

from sklearn_fnirs.io import Study, load_study
from sklearn_fnirs.metrics import diagnostic_report
from sklearn_fnirs.report._model_file.model import StudyModel
from sklearn_fnirs.report._render.formats import to_csv, to_json_values
from sklearn_fnirs.report._render.prediction_text import describe_prediction
from sklearn_fnirs.report._render.tables import NO_RESULT, measures_table
from sklearn_fnirs.report._workflow.flags import SAME_SIGNALS, flag
from sklearn_fnirs.report._workflow.folder import open_folder
from sklearn_fnirs.report._workflow.options import check_fraction
from sklearn_fnirs.report._workflow.runner import Progress
from sklearn_fnirs.report._workflow.samples import Samples, arrange

FORMAT_VERSION = 1
_TABLE_FILE = "predictions.csv"
# These say how files are read and which data are bad. All others shape the signal.
_READING = ("marks", "reject_amplitude", "reject_movement", "min_coupling")


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """What :func:`predict` returns. Printing it gives the table and its explanation.

    Attributes
    ----------
    table : DataFrame
        A row per sample: ``subject``, ``result``, ``probability[<class>]`` for each class,
        ``flags`` and, where known, ``label`` and ``condition``.
    results : dict
        The content of ``predictions.json``.
    """

    table: pd.DataFrame
    results: dict[str, Any]

    def __repr__(self) -> str:
        return describe_prediction(self.table, self.results)


def predict(
    model: str | Path | StudyModel,
    data: str | Path,
    out: str | Path | None = None,
    *,
    prevalence: float | None = None,
    estimate_prevalence: bool = False,
    label: str | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Prediction:
    """Preprocess new recordings as the model's were, and classify them.

    The result is that of the cut which the evaluation measured. The prevalence changes only the
    probability, so a positive result for a rare class can come with a low one.

    Parameters
    ----------
    model : path or StudyModel
        A model file, the folder that holds it, or ``Evaluation.model``.
    data : path
        Anything that :func:`~sklearn_fnirs.io.load_study` reads, one subject's recording included.
        With labels, the predictions are scored.
    out : path, optional
        The folder for ``predictions.csv`` and ``predictions.json``.
    prevalence : float, optional
        The share of the positive class among people like these. By default the one given to
        :func:`evaluate`, or else equally common classes.
    estimate_prevalence : bool, default=False
        Also estimate each class's share of this cohort, without using any label.
    label : str, optional
        The column that holds the labels, if not the same as in training.
    progress : callable, optional
        As in :func:`evaluate`.
    **reading
        ``marks``, ``reject_amplitude``, ``reject_movement`` or ``min_coupling`` of
        :class:`~sklearn_fnirs.io.Preprocessing`. The model fixes all other preprocessing.

    Returns
    -------
    Prediction
    """
    check_fraction("prevalence", prevalence)
    if fixed := sorted(reading.keys() - set(_READING)):
        raise ValueError(f"The model fixes {fixed[0]}. Only {', '.join(_READING)} can be set.")
    model = model if isinstance(model, StudyModel) else StudyModel.load(model)
    if prevalence is not None and model.design.positive is None:
        raise ValueError(
            f"--prevalence needs to know which of {model.design.classes} is the positive class. "
            "Run evaluate again with --classes NEGATIVE POSITIVE."
        )
    recipe = model.recipe | {"preprocessing": model.recipe["preprocessing"] | reading}
    show = progress and partial(progress, "Reading")
    study = load_study(data, label=label, recipe=recipe, progress=show)
    samples = _samples(study, model)
    usable = (~np.isnan(samples.X) & model.training["observed"]).any(axis=(1, 2))
    prevalence = prevalence or model.prevalence
    with config_context(enable_metadata_routing=True):
        table = _classify(model, study, samples, usable, prevalence)
        shares = _estimate_shares(model, samples, usable) if estimate_prevalence else None
    results = {
        "format": "sklearn-fnirs predictions",
        "format_version": FORMAT_VERSION,
        "simulated_model": model.simulated,
        "classes": model.design.classes,
        "positive_class": model.design.positive,
        "prevalence": prevalence,
        "threshold": model.threshold,
        "model_performance": model.performance,
        "n_subjects": len(set(samples.subjects)),
        "estimated_prevalence": shares,
        **_score(model, table, prevalence),
        "notes": study.quality["notes"],
        "predictions": table,
    }
    prediction = Prediction(table, to_json_values(results))
    with open_folder(out, "predictions", [_TABLE_FILE]) as folder:
        if folder:
            folder.publish({_TABLE_FILE: to_csv(table)}, prediction.results)
    return prediction


def _samples(study: Study, model: StudyModel) -> Samples:
    design = model.design
    samples = arrange(study, design)
    if absent := [name for name in model.confounds if name not in samples.covariates]:
        raise ValueError(
            f"The model removes the confound {absent[0]!r}, which these data do not give. Pass a "
            f"table with the columns subject, file, {', '.join(model.confounds)}."
        )
    untold = study.y is None and (design.conditions or not any(study.condition))
    merged = max(map(len, samples.rows)) > max(1, len(design.conditions))
    if untold and merged and not design.between:
        raise ValueError(
            "The model was trained on each subject's average of one class, and these data do not "
            "say which epochs belong together. Give those the same 'condition', or run evaluate "
            "with --no-average."
        )
    return samples


def _classify(
    model: StudyModel,
    study: Study,
    samples: Samples,
    usable: NDArray[np.bool_],
    prevalence: float | None,
) -> pd.DataFrame:
    design, estimator = model.design, copy(model.estimator)
    confounds, classes = samples.confounds(model.confounds), estimator.classes_.tolist()
    proba = estimator.predict_proba(samples.X, **confounds)
    calls = estimator.classes_[proba.argmax(axis=1)]
    if model.threshold is not None:
        positive = proba[:, classes.index(design.positive)] >= model.threshold
        calls = np.array(design.classes)[positive.astype(int)]
    if prevalence is not None:
        proba = estimator.set_params(target_prior=prevalence).predict_proba(samples.X, **confounds)
    table = pd.DataFrame({"subject": samples.subjects})
    if study.y is not None:
        table["label"] = samples.y
    if not (design.between or design.conditions) and any(study.condition):
        table["condition"] = [study.condition[rows[0]] for rows in samples.rows]
    table["result"] = np.where(usable, calls, NO_RESULT)
    for name in design.classes:
        table[f"probability[{name}]"] = np.where(usable, proba[:, classes.index(name)], np.nan)
    return table.assign(flags=flag(model, study, samples, usable))


def _estimate_shares(
    model: StudyModel, samples: Samples, usable: NDArray[np.bool_]
) -> dict[str, dict[str, float]]:
    if usable.sum() < 2 or len(set(samples.subjects)) < len(samples.X):
        raise ValueError("--estimate-prevalence needs a cohort with one sample from each subject.")
    estimator, X = model.estimator, samples.X[usable]
    confounds = {key: own[usable] for key, own in samples.confounds(model.confounds).items()}
    shares, limits = (
        f(X, **confounds) for f in (estimator.estimate_prior, estimator.prior_interval)
    )
    table = pd.DataFrame(limits, estimator.classes_.tolist(), ["lower", "upper"])
    table.insert(0, "estimate", shares)
    return table.loc[model.design.classes].to_dict("index")


def _score(model: StudyModel, table: pd.DataFrame, prevalence: float | None) -> dict[str, Any]:
    """Score the labelled samples, apart from those of subjects that the model was trained on."""
    design = model.design
    labels = table.get("label", pd.Series("", table.index))
    fresh = ~table["flags"].str.contains(SAME_SIGNALS, regex=False)
    scored = table[labels.isin(design.classes) & fresh & (table["result"] != NO_RESULT)]
    found = {
        "n_scored": len(scored),
        "unknown_labels": sorted(set(labels) - {"", *design.classes}),
        "measures": None,
    }
    if scored.empty:
        return found
    binary = len(design.classes) == 2
    report = diagnostic_report(
        scored["label"],
        scored["result"],
        proba=pd.DataFrame({name: scored[f"probability[{name}]"] for name in design.classes}),
        pos_label=design.focus if binary else None,
        prevalence=(prevalence or 0.5) if binary else None,
        groups=scored["subject"],
        labels=design.classes,
        cross_validated=False,
    )
    return found | {
        "measures": measures_table(report, design).set_index("measure").to_dict("index")
    }
