"""AUC and log-loss on real recordings, beside the usual classifiers on the same folds."""

import warnings

import numpy as np
from common import row, sensorimotor, sklearn_gpc, subject_averages, tufts
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from sklearn_fnirs import AnovaTimeSelector, OptodeMultiKernelGPC


def standardised(*steps):
    flatten = FunctionTransformer(lambda X: X.reshape(len(X), -1))
    return make_pipeline(flatten, StandardScaler(), *steps)


def mean_of_five(X):
    """Shorten the time axis: LDA's cost grows with the cube of the features."""
    return X[..., : X.shape[2] // 5 * 5].reshape(*X.shape[:2], -1, 5).mean(axis=3)


UNIT_LENGTH = FunctionTransformer(lambda X: X / np.sqrt(X.shape[1]))
MODELS = {
    "`LogisticRegressionCV`": standardised(LogisticRegressionCV(scoring="neg_log_loss")),
    "calibrated RBF `SVC`": standardised(CalibratedClassifierCV(SVC(), ensemble=False)),
    "shrinkage LDA": make_pipeline(
        FunctionTransformer(mean_of_five), standardised(LinearDiscriminantAnalysis("lsqr", "auto"))
    ),
    "scikit-learn GP, linear": standardised(UNIT_LENGTH, sklearn_gpc()),
    "scikit-learn GP, RBF": standardised(
        UNIT_LENGTH, GaussianProcessClassifier(ConstantKernel() * RBF())
    ),
    "the paper's recipe": make_pipeline(AnovaTimeSelector(), OptodeMultiKernelGPC(hyperprior=None)),
    "**default**": OptodeMultiKernelGPC(),
    "**`linear+rbf`**": OptodeMultiKernelGPC(kernel="linear+rbf"),
}


def scores(model, X, y, groups):
    """Return AUC and log-loss of the pooled predictions, averaged over two sets of five folds."""
    results = []
    for seed in range(2):
        cv = StratifiedGroupKFold(5, shuffle=True, random_state=seed)
        proba = cross_val_predict(model, X, y, groups=groups, cv=cv, method="predict_proba")
        auc = roc_auc_score(y, proba[:, 1] if proba.shape[1] == 2 else proba, multi_class="ovr")
        results.append([auc, log_loss(y, proba)])
    return np.mean(results, axis=0)


def cell(result):
    return "{:.3f} / {:.3f}".format(*result)


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    blocks = tufts("0-back", "2-back")
    tasks = [blocks, subject_averages(*blocks), sensorimotor()]
    levels = subject_averages(*tufts("0-back", "1-back", "2-back", "3-back"))
    row("model", "Tufts blocks", "Tufts averages", "sensorimotor", "mean", "four levels")
    for name, model in MODELS.items():
        results = [scores(model, *task) for task in tasks]
        row(name, *map(cell, results), cell(np.mean(results, axis=0)), cell(scores(model, *levels)))

    rng, losses = np.random.default_rng(0), []
    for X, y, groups in tasks:
        gaps = [np.where(rng.random((*X.shape[:2], 1)) < 0.15, np.nan, X) for _ in range(5)]
        auc = [scores(OptodeMultiKernelGPC(), each, y, groups)[0] for each in [X, *gaps]]
        losses.append(f"{auc[0] - np.mean(auc[1:]):.3f}")
    print("AUC lost with 15% of channels missing (mean of 5 draws):", ", ".join(losses))
