"""From a study to its report, tables and model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs.datasets import make_nback
from sklearn_fnirs.datasets._exports import NOTICE
from sklearn_fnirs.io import Preprocessing, Study, load_study
from sklearn_fnirs.io._tables.table import column_key
from sklearn_fnirs.report._model_file.model import MODEL_FILE, StudyModel, describe_training
from sklearn_fnirs.report._render.formats import to_csv
from sklearn_fnirs.report._render.summary import summarise
from sklearn_fnirs.report._render.tables import AFTER, TABLES, make_tables
from sklearn_fnirs.report._workflow.analysis import Analysis, analyse
from sklearn_fnirs.report._workflow.folder import open_folder
from sklearn_fnirs.report._workflow.options import Options
from sklearn_fnirs.report._workflow.plan import make_plan
from sklearn_fnirs.report._workflow.results import make_results
from sklearn_fnirs.report._workflow.runner import Progress, Runner
from sklearn_fnirs.report._workflow.samples import read_design

REPORT_FILE = "report.html"
_FILES = (REPORT_FILE, MODEL_FILE, *(f"{name}.csv" for name in TABLES))


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What :func:`evaluate` returns. Printing it gives the answer in words.

    Attributes
    ----------
    results : dict
        The content of ``results.json``.
    tables : dict of str to DataFrame
        The CSV tables, by name.
    model : StudyModel
        The classifier fitted to all subjects, for :func:`predict`.
    analysis : Analysis
        The objects behind the numbers, for figures of your own: ``study``, ``test``,
        ``accuracy_map``, ``maps``, ``conditions``, ``prevalence``, ``covariates`` and ``audit``.
    """

    results: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    model: StudyModel
    analysis: Analysis

    def to_html(self) -> str:
        """Return the report."""
        from sklearn_fnirs.report._render.html import render  # predict needs no matplotlib or Jinja

        return render(self.analysis, self.results, self.tables)

    def __repr__(self) -> str:
        return summarise(self.results)


def evaluate(
    data: str | Path | Study,
    out: str | Path | None = None,
    *,
    preprocessing: Preprocessing | None = None,
    label: str | None = None,
    simulated: bool = False,
    n_jobs: int | None = -1,
    progress: Progress | None = None,
    notify: Callable[[str], None] | None = None,
    **options: Any,
) -> Evaluation:
    """Cross-validate and test a classifier on a study, and fit it for use on new subjects.

    Parameters
    ----------
    data : path or Study
        Anything that :func:`~sklearn_fnirs.io.load_study` reads, or what it returned.
    out : path, optional
        The folder for the report, results, tables and model. An interrupted run resumes from it,
        and the results of the run before move to ``previous-results`` inside it.
    preprocessing, label
        As in :func:`~sklearn_fnirs.io.load_study`.
    simulated : bool, default=False
        Label the outputs as simulated. Exports from :mod:`sklearn_fnirs.datasets` always are.
    n_jobs : int, default=-1
        The number of cores; by default all. It never changes a result.
    progress : callable, optional
        Called with the name of the step, the work done and its total (0 if unknown).
    notify : callable, optional
        Called before a long wait, with a sentence that says how long it will be.
    **options
        The fields of :class:`Options`, such as ``classes``, ``prevalence`` and ``permutations``.

    Returns
    -------
    Evaluation
    """
    chosen, show = Options(**options), progress or (lambda *_: None)
    chosen = replace(chosen, confounds=[*dict.fromkeys(map(column_key, chosen.confounds))])
    if isinstance(data, Study):
        if preprocessing or label or not data.recipe:
            raise ValueError("Pass a Study as load_study made it, with preprocessing and label.")
    elif not (path := Path(data).expanduser()).exists():
        raise FileNotFoundError(f"{path} does not exist.")
    else:
        simulated |= ((path if path.is_dir() else path.parent) / NOTICE).exists()
    with open_folder(out, "results", _FILES) as folder:
        study = data
        if not isinstance(study, Study):
            study = load_study(study, preprocessing, label=label, progress=partial(show, "Reading"))
        design, samples = read_design(study, chosen.classes, chosen.average)
        runner = Runner(samples, make_plan(chosen, design, samples), folder, n_jobs, show, notify)
        analysis = analyse(study, runner, simulated)
        show("Report", 0, 0)
        tables = make_tables(analysis)
        results = make_results(analysis, tables)
        evaluation = Evaluation(results, tables, _model(analysis, results), analysis)
        if folder:
            files = {REPORT_FILE: evaluation.to_html().encode()}
            files[MODEL_FILE] = evaluation.model.to_bytes()
            files |= {f"{name}.csv": to_csv(table) for name, table in tables.items()}
            folder.publish(files, results)
    return evaluation


def _model(analysis: Analysis, results: dict[str, Any]) -> StudyModel:
    study, samples, plan = analysis.study, analysis.samples, analysis.plan
    performance = {name: results[name] for name in ("balanced_accuracy", "pvalue")}
    for row in results["tables"].get("decisions", ()):
        if row["rule"] != AFTER:  # the operating point comes last, and is the model's cut
            performance |= {name: row[name] for name in ("sensitivity", "specificity")}
    rows = study.X[np.concatenate(samples.rows)]
    named = samples.subjects if study.quality.get("subjects_named", True) else samples.subjects[:0]
    return StudyModel(
        estimator=analysis.fitted,
        design=plan.design,
        recipe=study.recipe,
        confounds=list(plan.options.confounds),
        prevalence=plan.options.prevalence,
        threshold=analysis.threshold,
        performance=performance,
        training=describe_training(samples.X, rows, named),
        simulated=analysis.simulated,
    )


def demo(out: str | Path | None = None, **keywords: Any) -> Evaluation:
    """Evaluate a simulated cohort of 40 patients and 40 controls, for a prevalence of 10%.

    Parameters
    ----------
    out : path, optional
        The folder for the report.
    **keywords
        Passed to :func:`evaluate`. By default there are ten folds and 200 permutations.

    Returns
    -------
    Evaluation
    """
    cohort = make_nback(random_state=0)
    del cohort["informative"]
    with TemporaryDirectory() as scratch:
        np.savez(path := Path(scratch, "cohort.npz"), unit="µM", **cohort)
        study = load_study(path, Preprocessing(mean_correction=True))
    defaults: dict[str, Any] = {"prevalence": 0.1, "permutations": 200, "folds": 10}
    return evaluate(study, out, simulated=True, **defaults | keywords)
