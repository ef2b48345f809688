"""The measures of predictions as tables, for an evaluation and for a new cohort."""

import numpy as np
import pandas as pd

from sklearn_fnirs.metrics import DiagnosticReport
from sklearn_fnirs.report._workflow.performance import Performance, Regression
from sklearn_fnirs.report._workflow.samples import Design

NO_RESULT = "no result"
_NEED_A_PREVALENCE = ("ppv", "npv", "opv", "accuracy", "log_loss", "brier")
Tables = dict[str, pd.DataFrame]


def performance_tables(performance: Performance) -> Tables:
    """Return the measures of predictions, in cross-validation or in a new cohort."""
    if isinstance(performance, Regression):
        return {"measures": performance.report.to_frame().reset_index()}
    report, classes = performance.report, performance.design.classes
    measures = measures_table(report, performance.design)
    reweighted = measures["measure"].isin(_NEED_A_PREVALENCE)
    confusion = report.confusion_matrix.loc[classes, classes].add_prefix("called ")
    confusion[NO_RESULT] = report.n_no_result
    tables = {
        "measures": measures.assign(prevalence=np.where(reweighted, report.prevalence, np.nan)),
        "confusion": confusion.rename_axis(index="label", columns=None).reset_index(),
    }
    if (line := performance.calibration) is not None:
        tables["calibration"] = line.rename_axis("measure").reset_index().assign(prevalence=0.5)
    if (curve := performance.decision_curve) is not None:
        tables["decision_curve"] = curve.reset_index().assign(
            prevalence=performance.stated_prevalence
        )
    return tables


def measures_table(report: DiagnosticReport, design: Design) -> pd.DataFrame:
    """Return the measures. Without a known positive class, rates are named after their class."""
    table = report.to_frame()
    if design.positive is None and len(design.classes) == 2:
        other, focus = (f"sensitivity[{name}]" for name in design.classes)
        table = table.rename({"specificity": other, "sensitivity": focus})
        table = table.loc[[other, focus, "balanced_accuracy", "auc", "log_loss", "brier"]]
    return table.reset_index()
