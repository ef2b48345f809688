"""The mean risk that PriorShiftCalibrator gives behind other libraries' classifiers.

All data are simulated. Each classifier is trained on 40 patients and 160 controls, and predicts a
population in which 5% are patients. XGBoost and LightGBM are included where they are installed.
"""

from contextlib import suppress

import numpy as np
from common import row
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import ComplementNB
from sklearn.preprocessing import MinMaxScaler

from sklearn_fnirs import PriorShiftCalibrator, TemporalGPC

N_COHORTS, TARGET = 10, 0.05


def population(rng, n, prevalence):
    y = (np.arange(n) < round(n * prevalence)).astype(int)
    return rng.normal(size=(n, 20)) + np.outer(y, np.arange(20) < 5) * 0.6, y


def classifiers():
    balanced = LogisticRegression(class_weight="balanced")
    yield "logistic regression", LogisticRegression()
    yield "`ComplementNB`", make_pipeline(MinMaxScaler(clip=True), ComplementNB())
    yield "temperature scaling", CalibratedClassifierCV(balanced, method="temperature", cv=3)
    yield "bagged `priors=`", BaggingClassifier(LinearDiscriminantAnalysis(priors=[0.5, 0.5]))
    yield "balanced bagging", BalancedBaggingClassifier(LogisticRegression(), 5)
    yield "balanced extra trees", ExtraTreesClassifier(class_weight="balanced")
    yield "SMOTE and `TemporalGPC`", make_pipeline(SMOTE(), TemporalGPC())
    with suppress(ImportError):
        from xgboost import XGBClassifier

        yield "XGBoost, `scale_pos_weight`", XGBClassifier(scale_pos_weight=4, n_jobs=1)
    with suppress(ImportError):
        from lightgbm import LGBMClassifier

        yield "LightGBM, `is_unbalance`", LGBMClassifier(is_unbalance=True, verbose=-1, n_jobs=1)


if __name__ == "__main__":
    np.random.seed(0)  # noqa: NPY002
    row("classifier", "mean risk", "log-loss", "the same with `train_prior=0.2`")
    for name, classifier in classifiers():
        rng, found = np.random.default_rng(0), []
        X_new, y_new = population(rng, 4000, TARGET)
        for _ in range(N_COHORTS):
            X, y = population(rng, 200, 0.2)
            for given in None, 0.2:
                model = PriorShiftCalibrator(classifier, target_prior=TARGET, train_prior=given)
                risk = model.fit(X, y).predict_proba(X_new)[:, 1]
                found.append([risk.mean(), log_loss(y_new, risk)])
        risk, loss, *counted = (f"{v:.3f}" for v in np.reshape(found, (-1, 4)).mean(axis=0))
        row(name, risk, loss, " and ".join(counted))
