"""From a study to its report, tables and model."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs.datasets import make_nback
from sklearn_fnirs.datasets._exports import is_simulated
from sklearn_fnirs.io import Preprocessing, Study, load_study
from sklearn_fnirs.report._model_file.model import MODEL_FILE, StudyModel, describe_training
from sklearn_fnirs.report._render.formats import to_csv, to_json_values
from sklearn_fnirs.report._render.results import make_results
from sklearn_fnirs.report._render.summary import summarise
from sklearn_fnirs.report._render.tables import TABLES, make_tables
from sklearn_fnirs.report._workflow.analyse import analyse, kept_warnings
from sklearn_fnirs.report._workflow.analysis import Analysis
from sklearn_fnirs.report._workflow.folder import open_folder
from sklearn_fnirs.report._workflow.forecast import ReadingForecast
from sklearn_fnirs.report._workflow.options import Options, Progress
from sklearn_fnirs.report._workflow.plan import make_plan
from sklearn_fnirs.report._workflow.runner import Runner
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
        The model fitted to all subjects, for :func:`predict`.
    analysis : Analysis
        The objects behind the numbers, for figures of your own: ``study``, ``test``,
        ``accuracy_map``, ``maps``, ``conditions``, ``comparisons``, ``added_value``,
        ``prevalence``, ``covariates`` and ``audit``. What does not apply is None or empty.
    """

    results: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    model: StudyModel
    analysis: Analysis

    def to_html(self) -> str:
        """Return the report."""
        return self._render()[0]

    def _render(self) -> tuple[str, dict[str, Any]]:
        # Matplotlib and Jinja are slow to import, and only the report needs them.
        from sklearn_fnirs.report._render.html import render
        from sklearn_fnirs.report._render.pictures import make_pictures

        pictures = make_pictures(self.analysis)
        return render(self.analysis, self.tables, pictures), pictures

    def _files(self) -> dict[str, bytes]:
        page, pictures = self._render()
        files = {REPORT_FILE: page.encode(), MODEL_FILE: self.model.to_bytes()}
        files |= {f"{name}.csv": to_csv(table) for name, table in self.tables.items()}
        for name, picture in pictures.items():
            files |= picture.files(name)
        return files

    def __repr__(self) -> str:
        return summarise(self.analysis, self.tables)


def evaluate(
    data: str | Path | Study,
    out: str | Path | None = None,
    *,
    preprocessing: Preprocessing | None = None,
    label: str | None = None,
    score: str | None = None,
    site: str | None = None,
    regions: str | Path | None = None,
    simulated: bool = False,
    n_jobs: int | None = -1,
    progress: Progress | None = None,
    notify: Callable[[str], None] | None = None,
    **options: Any,
) -> Evaluation:
    """Cross-validate and test a model on a study, and fit it for use on new subjects.

    Parameters
    ----------
    data : path or Study
        Anything that :func:`~sklearn_fnirs.io.load_study` reads, or what it returned.
    out : path, optional
        The folder for the report, results, tables and model. An interrupted run resumes from it,
        and the results of the run before move to ``previous-results`` inside it.
    preprocessing, label, score, site, regions
        As in :func:`~sklearn_fnirs.io.load_study`.
    simulated : bool, default=False
        Label the outputs as simulated. Exports from :mod:`sklearn_fnirs.datasets` always are.
    n_jobs : int, default=-1
        The number of cores; by default all. It never changes a result.
    progress : callable, optional
        Called with the name of the step, the work done and its total (0 if unknown).
    notify : callable, optional
        Called before a long wait, with a sentence on its length or on a doubt about the data.
    **options
        The fields of :class:`Options`, such as ``classes``, ``prevalence`` and ``permutations``.

    Returns
    -------
    Evaluation
    """
    chosen, show = Options(**options), progress or (lambda *_: None)
    columns: dict[str, Any] = {"label": label, "score": score, "site": site, "regions": regions}
    if isinstance(data, Study):
        if preprocessing or any(columns.values()) or not data.recipe:
            raise ValueError("Pass a Study as load_study made it, with preprocessing and label.")
    elif not (path := Path(data).expanduser()).exists():
        raise FileNotFoundError(f"{path} does not exist.")
    else:
        simulated |= is_simulated(path)
    steps = preprocessing or Preprocessing()
    steps = replace(steps, paper=True) if chosen.paper else steps

    def read(title: str, **changes: Any) -> Study:
        each: Callable[[int, int], None] = partial(show, title)
        each = ReadingForecast(each, notify) if notify else each
        return load_study(path, replace(steps, **changes), progress=each, **columns)

    def read_hbr() -> Study | None:
        if isinstance(data, Study) or steps.chromophore or not study.quality.get("has_hbr"):
            return None
        try:
            return read("Reading HbR", chromophore="hbr")
        except ValueError as error:
            warnings.warn(f"HbO was not compared with HbR. {error}", stacklevel=1)
            return None

    with open_folder(out, "results", _FILES) as folder:
        study = data if isinstance(data, Study) else read("Reading")
        design, samples = read_design(study, chosen.classes, chosen.average)
        plan = make_plan(chosen, study.kind, design, samples)
        for caution in study.quality.get("cautions", ()):
            if notify:
                notify(f"Caution: {caution}")
        runner = Runner(samples, plan, folder, n_jobs, show)
        with kept_warnings() as messages:
            analysis = analyse(
                study, samples, runner, simulated=simulated, read_hbr=read_hbr, notify=notify
            )
        analysis = replace(analysis, warnings=messages)
        show("Report", 0, 0)
        tables = make_tables(analysis)
        evaluation = Evaluation(make_results(analysis, tables), tables, _model(analysis), analysis)
        if folder:
            folder.publish(evaluation._files(), evaluation.results)
    return evaluation


def _model(analysis: Analysis) -> StudyModel:
    study, samples, plan = analysis.study, analysis.samples, analysis.plan
    names = ["mae", "rmse", "r2", "correlation"] if plan.design.score else ["balanced_accuracy"]
    names += ["sensitivity", "specificity"] if plan.design.positive is not None else []
    performance = {name: analysis.saved_performance.report[name] for name in names}
    rows = study.X[np.concatenate(samples.rows)]
    named = samples.subjects if study.quality.get("subjects_named", True) else samples.subjects[:0]
    return StudyModel(
        estimator=analysis.fitted,
        design=plan.design,
        recipe=study.recipe,
        confounds=list(plan.options.confounds),
        prevalence=plan.options.prevalence,
        threshold=analysis.threshold,
        predictors=list(plan.options.predictors),
        performance=to_json_values(performance | {"pvalue": analysis.test.pvalue}),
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
        Passed to :func:`evaluate`. By default there are 100 permutations.

    Returns
    -------
    Evaluation
    """
    cohort = make_nback(random_state=0)
    del cohort["informative"]
    rng, n_subjects = np.random.default_rng(0), len(cohort.y)
    cohort["age"], cohort["sex"] = (
        rng.integers(20, 60, n_subjects),
        rng.choice(["F", "M"], n_subjects),
    )
    with TemporaryDirectory() as scratch:
        np.savez(path := Path(scratch, "cohort.npz"), unit="µM", **cohort)
        study = load_study(path)
    defaults: dict[str, Any] = {"prevalence": 0.1, "permutations": 100}
    return evaluate(study, out, simulated=True, **defaults | keywords)
