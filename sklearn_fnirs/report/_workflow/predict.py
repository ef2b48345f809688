"""A saved model, applied to new recordings."""

from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context

from sklearn_fnirs.datasets._exports import is_simulated
from sklearn_fnirs.io import Preprocessing, Study, load_study
from sklearn_fnirs.report._model_file.model import StudyModel
from sklearn_fnirs.report._render.formats import to_csv
from sklearn_fnirs.report._render.measures import NO_RESULT
from sklearn_fnirs.report._render.prediction_text import describe_flags
from sklearn_fnirs.report._workflow.drivers import find_drivers
from sklearn_fnirs.report._workflow.flags import Flag, find_flags
from sklearn_fnirs.report._workflow.folder import open_folder
from sklearn_fnirs.report._workflow.options import Progress, check_fraction
from sklearn_fnirs.report._workflow.performance import (
    Classification,
    Performance,
    Regression,
    score_table,
)
from sklearn_fnirs.report._workflow.prediction import Prediction
from sklearn_fnirs.report._workflow.samples import Samples, arrange

_TABLE_FILE, _REPORT_FILE, _DRIVERS_FILE = "predictions.csv", "validation.html", "drivers.csv"
# These say how files are read and which data are bad. All others shape the signal.
_READING = (
    *("marks", "events", "distance", "sfreq", "unit", "session", "change"),
    *("reject_amplitude", "reject_movement", "min_coupling", "exclude_channels"),
)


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
    """Preprocess new recordings as the model's were, and predict their class or score.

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
        The folder for ``predictions.csv``, ``drivers.csv``, ``predictions.json`` and, for a cohort
        with labels, the report ``validation.html``.
    prevalence : float, optional
        The share of the positive class among people like these. By default the one given to
        :func:`evaluate`, or else equally common classes.
    estimate_prevalence : bool, default=False
        Also estimate each class's share of this cohort, without using any label.
    label : str, optional
        The column that holds the labels or scores, if not the same as in training.
    progress : callable, optional
        As in :func:`evaluate`.
    **reading
        The fields of :class:`~sklearn_fnirs.io.Preprocessing` that say how files are read
        (``marks``, ``events``, ``distance``, ``sfreq``, ``unit``, ``session``, ``change``) and
        which data are bad (``reject_amplitude``, ``reject_movement``, ``min_coupling``,
        ``exclude_channels``). The model fixes all other preprocessing.

    Returns
    -------
    Prediction
    """
    check_fraction("prevalence", prevalence)
    model = model if isinstance(model, StudyModel) else StudyModel.load(model)
    if model.design.score and (prevalence or estimate_prevalence):
        raise ValueError(f"The model predicts {model.design.score}, which has no prevalence.")
    if prevalence and model.design.positive is None:
        raise ValueError(
            f"--prevalence needs to know which of {model.design.classes} is the positive class. "
            "Run evaluate again with --classes NEGATIVE POSITIVE."
        )
    study, samples = _read(model, data, label, reading, progress)
    prevalence = prevalence or model.prevalence
    with config_context(enable_metadata_routing=True):
        prediction = _apply(model, study, samples, prevalence, estimate_prevalence)
    prediction = replace(prediction, simulated=is_simulated(Path(data).expanduser()))
    with open_folder(out, "predictions", [_TABLE_FILE]) as folder:
        if folder:
            folder.publish(_files(prediction), prediction.results)
    return prediction


def _files(prediction: Prediction) -> dict[str, bytes]:
    files = {_TABLE_FILE: to_csv(prediction.table)}
    if len(prediction.drivers):
        files[_DRIVERS_FILE] = to_csv(prediction.drivers)
    if prediction.is_validation:
        # Imported here, so that a single subject waits for neither matplotlib nor Jinja.
        from sklearn_fnirs.report._render.validation import validation_files

        files |= validation_files(prediction, _REPORT_FILE)
    return files


def _read(
    model: StudyModel,
    data: str | Path,
    label: str | None,
    reading: dict[str, Any],
    progress: Progress | None,
) -> tuple[Study, Samples]:
    if fixed := sorted(reading.keys() - set(_READING)):
        raise ValueError(f"The model fixes {fixed[0]}. Only {', '.join(_READING)} can be set.")
    asked, trained = Preprocessing(**reading), model.recipe["preprocessing"]
    if trained.get("change") and asked.session:
        raise ValueError("The model reads the change between two visits. Name both with --change.")
    if asked.change and not trained.get("change"):
        raise ValueError("The model reads one visit, not a change. Name it with --session.")
    changes = {name: value for name, value in reading.items() if name != "exclude_channels"}
    recipe = model.recipe | {"preprocessing": trained | changes}
    show = progress and partial(progress, "Reading")
    study = load_study(data, label=label, recipe=recipe, progress=show)
    samples = _samples(study, model)
    # The model keeps its montage, so a channel that is excluded now is a missing one.
    kept = np.isin(study.ch_names, asked.kept_channels(study.ch_names))
    return study, replace(samples, X=np.where(kept[:, None], samples.X, np.nan))


def _apply(
    model: StudyModel,
    study: Study,
    samples: Samples,
    prevalence: float | None,
    estimate_prevalence: bool,
) -> Prediction:
    design = model.design
    usable = np.asarray((~np.isnan(samples.X) & model.training["observed"]).any(axis=(1, 2)))
    table = pd.DataFrame({"subject": samples.subjects})
    if study.y is not None:
        table["observed" if design.score else "label"] = samples.y
    if not (design.between or design.conditions) and any(study.condition):
        table["condition"] = [study.condition[rows[0]] for rows in samples.rows]
    flags = find_flags(model, study, samples, usable)
    known = ~np.isnan(samples.y) if design.score else np.isin(samples.y, design.classes)
    scored = usable & known & [Flag.SAME_SIGNALS not in own for own in flags]
    validation: Performance
    if design.score:
        columns, validation = _regress(model, samples, scored)
    else:
        columns, validation = _classify(model, samples, scored, prevalence)
    columns = columns.where(pd.Series(usable), axis=0).fillna({"result": NO_RESULT})
    return Prediction(
        table=table.join(columns).assign(flags=[describe_flags(own, model.part) for own in flags]),
        drivers=find_drivers(model, samples, usable),
        model=model,
        samples=samples,
        usable=usable,
        scored=scored,
        flags=flags,
        prevalence=prevalence,
        estimated_prevalence=_shares(model, samples, usable) if estimate_prevalence else None,
        validation=validation if scored.any() else None,
        notes=study.quality["notes"],
        device_names=dict(zip(study.ch_names, study.device_names or (), strict=False)),
    )


def _samples(study: Study, model: StudyModel) -> Samples:
    design, needed = model.design, [*dict.fromkeys([*model.confounds, *model.predictors])]
    samples = arrange(study, design)
    if absent := [name for name in needed if name not in samples.covariates]:
        use = "removes the confound" if absent[0] in model.confounds else "uses the predictor"
        source = "its features" if study.kind == "features" else "file"
        raise ValueError(
            f"The model {use} {absent[0]!r}, which these data do not give. Pass a table with the "
            f"columns subject, {source}, {', '.join(needed)}."
        )
    untold = study.y is None and (design.conditions or not any(study.condition))
    merged = max(map(len, samples.rows)) > max(1, len(design.conditions))
    if untold and merged and not design.between:
        raise ValueError(
            "The model was trained on each subject's average of one class, and these data do not "
            "say which epochs belong together. Give those the same 'condition', or run evaluate "
            "with --no-average."
        )
    if study.kind == "continuous":  # a subject may have more or fewer runs than in training
        n_times = model.training["observed"].shape[1]
        X = samples.X[..., :n_times]
        padding = (0, 0), (0, 0), (0, n_times - X.shape[2])
        return replace(samples, X=np.pad(X, padding, constant_values=np.nan))
    return samples


def _classify(
    model: StudyModel, samples: Samples, scored: NDArray[np.bool_], prevalence: float | None
) -> tuple[pd.DataFrame, Classification]:
    """Return the table's columns, and the performance on the ``scored`` samples."""
    design, estimator = model.design, copy(model.estimator)
    metadata, order = model.metadata(samples), estimator.classes_.searchsorted(design.classes)
    proba = estimator.predict_proba(samples.X, **metadata)
    calls, proba = estimator.classes_[proba.argmax(axis=1)], proba[:, order]
    if model.threshold is not None:
        calls = np.array(design.classes)[(proba[:, 1] >= model.threshold).astype(int)]
    shown = proba
    if prevalence is not None:
        estimator.set_params(target_prior=prevalence)
        shown = estimator.predict_proba(samples.X, **metadata)[:, order]
    columns = pd.DataFrame(shown, columns=[f"probability[{name}]" for name in design.classes])
    columns.insert(0, "result", calls)
    y, subjects, calls = samples.y[scored], samples.subjects[scored], calls[scored].astype(object)
    return columns, Classification(
        design, y, subjects, calls, proba[scored], prevalence, cross_validated=False
    )


def _regress(
    model: StudyModel, samples: Samples, scored: NDArray[np.bool_]
) -> tuple[pd.DataFrame, Regression]:
    """Return the table's columns, and the performance on the ``scored`` samples."""
    mean, std = model.estimator.predict(samples.X, return_std=True, **model.metadata(samples))
    held_out = samples.y[scored], samples.subjects[scored], mean[scored], std[scored]
    return score_table(mean, std), Regression(model.design, *held_out, cross_validated=False)


def _shares(model: StudyModel, samples: Samples, usable: NDArray[np.bool_]) -> pd.DataFrame:
    if usable.sum() < 2 or len(set(samples.subjects)) < len(samples.X):
        raise ValueError("--estimate-prevalence needs a cohort with one sample from each subject.")
    estimator, X = model.estimator, samples.X[usable]
    metadata = {key: own[usable] for key, own in model.metadata(samples).items()}
    limits = estimator.prior_interval(X, **metadata)
    table = pd.DataFrame(limits, estimator.classes_.tolist(), ["lower", "upper"])
    table.insert(0, "estimate", estimator.estimate_prior(X, **metadata))
    return table.loc[model.design.classes]
