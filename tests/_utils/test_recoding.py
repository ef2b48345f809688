import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier

from sklearn_fnirs import PriorShiftCalibrator
from sklearn_fnirs.model_selection import OperatingPointClassifier

X = np.random.default_rng(0).normal(size=(100, 1))
CODES = np.arange(100) % 2


def fitted_inside(wrapper):
    return lambda model, y, **jobs: wrapper(model, **jobs).fit(X, y).estimators_[0].predict_proba(X)


WRAPPERS = {
    "voting": fitted_inside(lambda model, **jobs: VotingClassifier([("m", model)], **jobs)),
    "stacking": fitted_inside(lambda model, **jobs: StackingClassifier([("m", model)], **jobs)),
    "bagging": fitted_inside(lambda model, **jobs: BaggingClassifier(model, 2, **jobs)),
    "one against the rest": fitted_inside(OneVsRestClassifier),
    "folds": lambda model, y, **jobs: cross_val_predict(
        model, X, y, method="predict_proba", **jobs
    ),
}


def calibrator(**options):
    return PriorShiftCalibrator(LogisticRegression(C=0.01), **{"target_prior": 0.05} | options)


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(
    ("labels", "options", "column"),
    [
        ([1, 2], {"pos_label": 1}, 0),
        ([1, 2], {"pos_label": 2}, 1),
        ([0, 1], {"pos_label": 1}, 1),
        (["ADHD", "control"], {"pos_label": "ADHD"}, 0),
        ([1, 2], {"target_prior": {2: 0.95, 1: 0.05}}, 0),
    ],
)
def test_the_prior_goes_to_the_class_that_the_user_named(wrapper, labels, options, column):
    proba = WRAPPERS[wrapper](calibrator(**options), np.array(labels)[CODES])
    assert_allclose(proba[:, column].mean(), 0.05, atol=0.01)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_label_that_cannot_be_traced_is_refused(wrapper):
    with pytest.raises(ValueError, match="Pass pos_label"):
        WRAPPERS[wrapper](calibrator(), CODES + 1)
    with parallel_config(backend="threading"):
        with pytest.raises(ValueError, match="Leave n_jobs unset"):
            WRAPPERS[wrapper](calibrator(pos_label=1), CODES + 1, n_jobs=2)
        assert WRAPPERS[wrapper](calibrator(), CODES, n_jobs=2)[:, 1].mean() < 0.06


def test_a_threshold_finds_the_class_that_the_user_named():
    model = OperatingPointClassifier(LogisticRegression(), sensitivity=0.95, pos_label=1)
    calls = VotingClassifier([("m", model)]).fit(X, CODES + 1).predict(X)
    assert np.mean(calls[CODES == 0] == 1) > 0.85
