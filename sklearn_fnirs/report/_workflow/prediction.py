"""What a saved model says about new subjects."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_fnirs.report._model_file.model import StudyModel
from sklearn_fnirs.report._render.formats import to_json_values
from sklearn_fnirs.report._render.measures import measures_table
from sklearn_fnirs.report._render.prediction_text import describe_prediction
from sklearn_fnirs.report._workflow.flags import Flags
from sklearn_fnirs.report._workflow.performance import Classification, Performance
from sklearn_fnirs.report._workflow.samples import Samples

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """What :func:`predict` returns. Printing it gives the table and its explanation.

    Attributes
    ----------
    table : DataFrame
        A row per sample: ``subject``, ``result``, ``probability[<class>]`` for each class,
        ``flags`` and, where known, ``label`` and ``condition``. For a score, ``predicted``, the
        ends ``lower`` and ``upper`` of its 95% interval and, where known, ``observed``.
    drivers : DataFrame
        What drove each result: the ``row`` of the table (from 1), ``subject``, ``kind``, ``name``
        and a signed ``share``. It is empty for more than two classes.
    model : StudyModel
        The model that was applied.
    samples : Samples
        The preprocessed signals ``X``, with ``y``, ``subjects`` and ``covariates``.
    usable, scored : ndarray of bool
        Which samples have a result, and which of them were compared with a label or score.
    flags : list of dict
        For each sample, the reasons to doubt its result, each with the names that it concerns.
    prevalence : float or None
        The prevalence for which the probabilities hold; None for equally common classes.
    estimated_prevalence : DataFrame or None
        If it was asked for, each class's ``estimate``, ``lower`` and ``upper``.
    validation : Classification, Regression or None
        How well the labelled samples were predicted, apart from those seen in training.
    notes : list of str
        What was inferred or converted in reading.
    device_names : dict of str to str
        What the device calls each channel, if it has names of its own.
    simulated : bool
        Whether the new recordings were simulated.
    """

    table: pd.DataFrame
    drivers: pd.DataFrame
    model: StudyModel
    samples: Samples
    usable: NDArray[np.bool_]
    scored: NDArray[np.bool_]
    flags: list[Flags]
    prevalence: float | None
    estimated_prevalence: pd.DataFrame | None
    validation: Performance | None
    notes: list[str]
    device_names: dict[str, str]
    simulated: bool = False

    @property
    def unknown_labels(self) -> list[str]:
        """The labels that are no class of the model."""
        return sorted(set(self.table.get("label", ())) - {"", *self.model.design.classes})

    @property
    def is_validation(self) -> bool:
        """Whether several new subjects came with a label or score."""
        return len(set(self.samples.subjects[self.scored])) > 1

    @cached_property
    def measures(self) -> pd.DataFrame | None:
        """The ``estimate``, ``lower`` and ``upper`` of each measure, if there were labels."""
        if isinstance(own := self.validation, Classification):
            return measures_table(own.at_prevalence, own.design).set_index("measure")
        return own and own.report.to_frame()

    @cached_property
    def results(self) -> dict[str, Any]:
        """The content of ``predictions.json``."""
        model, shares, measures = self.model, self.estimated_prevalence, self.measures
        results = {
            "format": "sklearn-fnirs predictions",
            "format_version": FORMAT_VERSION,
            "simulated_model": model.simulated,
            "classes": model.design.classes,
            "positive_class": model.design.positive,
            "score": model.design.score,
            "prevalence": self.prevalence,
            "threshold": model.threshold,
            "model_performance": model.performance,
            "n_subjects": len(set(self.samples.subjects)),
            "estimated_prevalence": None if shares is None else shares.to_dict("index"),
            "n_scored": self.scored.sum(),
            "unknown_labels": self.unknown_labels,
            "measures": None if measures is None else measures.to_dict("index"),
            "notes": self.notes,
            "predictions": self.table,
            "drivers": self.drivers,
        }
        return to_json_values(results)

    def __repr__(self) -> str:
        return describe_prediction(self)
