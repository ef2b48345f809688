"""
Projection pursuit and Gaussian processes on real fNIRS
=======================================================

Either paper's classifier runs on either kind of data. Here both tell 0-back from 2-back in each
subject's average response, on the same folds, with every subject kept whole. The recordings are
Tufts fNIRS2MW (Huang, Wang, Blaney, Slaughter, McKeon, Zhou, Jacob and Hughes, 2021, CC BY 4.0).
All subjects did the levels in the same order, so part of what is classified may be time on task.
"""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import RocCurveDisplay, log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.utils.validation import has_fit_parameter

from sklearn_fnirs import OptodeMultiKernelGPC, ProjectionPursuitClassifier, TemporalGPC
from sklearn_fnirs.feature_selection import StepwiseMask

path = Path(os.environ.get("SKLEARN_FNIRS_DATA", "../shared")) / "data/tufts_nback/epochs.npz"
models = {
    "Projection pursuit": ProjectionPursuitClassifier([4, 6, 10, 14, 20]),
    "Pursuit, stepwise mask": ProjectionPursuitClassifier(
        [4, 6, 10, 14, 20], mask=StepwiseMask(400)
    ),
    "TemporalGPC": TemporalGPC(),
    "OptodeMultiKernelGPC": OptodeMultiKernelGPC(),
}

if not path.exists():
    print("The Tufts recordings were not found. Set SKLEARN_FNIRS_DATA to their folder.")
else:
    with np.load(path) as data:
        blocks, levels, owners = data["X"], data["y"], data["groups"]
    cells = [(subject, level) for subject in np.unique(owners) for level in ("0-back", "2-back")]
    X = np.array([blocks[(owners == who) & (levels == what)].mean(axis=0) for who, what in cells])
    y = np.array([level == "2-back" for _, level in cells])
    groups = np.array([subject for subject, _ in cells])
    # Pursuit's PCA weighs channels by their amplitude, and a few subjects have huge ones. Scaling
    # each sample on its own uses no other sample, so it can be done before the folds.
    X = X / X.std(axis=(1, 2), keepdims=True)

    _, ax = plt.subplots(figsize=(5.5, 5.5), layout="constrained")
    rows = {}
    for name, model in models.items():
        proba, called = np.zeros(len(y)), np.zeros(len(y), dtype=bool)
        for train, test in GroupKFold(10).split(X, y, groups):
            inner = {"groups": groups[train]} if has_fit_parameter(model, "groups") else {}
            model.fit(X[train], y[train], **inner)
            proba[test], called[test] = model.predict_proba(X[test])[:, 1], model.predict(X[test])
        rows[name] = {
            "AUC": roc_auc_score(y, proba),
            "log-loss": log_loss(y, proba),
            "detection": called[y].mean(),
            "false alarms": called[~y].mean(),
        }
        curve = RocCurveDisplay.from_predictions(y, proba, name=name, ax=ax).line_
        ax.plot(called[~y].mean(), called[y].mean(), "o", color=curve.get_color())
    print("Positive class: 2-back. Pursuit aims at 10% false alarms; the GPs cut at 0.5.")
    print(pd.DataFrame(rows).T.round(2))
    ax.set(xlabel="False alarms (0-back)", ylabel="Detection (2-back)", title="Dots: predict")
    plt.show()
