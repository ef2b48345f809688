"""The four components among scikit-learn's own tools."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mne
import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    cross_val_score,
    cross_validate,
    permutation_test_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from threadpoolctl import threadpool_info

from sklearn_fnirs import (
    AnovaTimeSelector,
    OptodeMultiKernelGPC,
    OptodeMultiKernelGPR,
    PriorShiftCalibrator,
    TemporalGPC,
)

COMPONENTS = [
    TemporalGPC(),
    TemporalGPC(kernel="linear+rbf", hyperprior=None),
    OptodeMultiKernelGPC(),
    OptodeMultiKernelGPC(kernel="auto"),
    TemporalGPC(kernel="amplitude+connectivity"),
    OptodeMultiKernelGPR(),
    OptodeMultiKernelGPR(kernel="auto"),
    AnovaTimeSelector(),
    PriorShiftCalibrator(TemporalGPC()),
    PriorShiftCalibrator(TemporalGPC(), cv=3),
    PriorShiftCalibrator(LogisticRegression()),
]
pytestmark = pytest.mark.filterwarnings("ignore:OptodeMultiKernelGP. sees")


def recipe(shape=None):
    steps = AnovaTimeSelector(epoch_shape=shape), OptodeMultiKernelGPC(epoch_shape=shape)
    return PriorShiftCalibrator(make_pipeline(*steps), target_prior=0.3)


@estimator_checks.parametrize_with_checks(COMPONENTS)
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", COMPONENTS, ids=repr)
def test_column_names_are_checked(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
def test_transformer_checks_outside_the_common_ones(check):
    getattr(estimator_checks, check)("AnovaTimeSelector", AnovaTimeSelector())


def test_every_container_gives_the_same_cross_validation(epochs):
    X, y = epochs()
    flat = X.reshape(40, -1)
    frame = pd.DataFrame(flat, index=np.arange(40)[::-1]).add_prefix("t")
    as_epochs = mne.EpochsArray(X, mne.create_info(4, 10.0, "hbo"), verbose="error")
    framed = recipe((4, 20))
    framed.estimator.set_output(transform="pandas")
    expected = cross_val_score(recipe(), X, y, scoring="neg_log_loss")
    for model, data in [(recipe((4, 20)), flat), (framed, frame), (recipe(), as_epochs)]:
        assert_allclose(cross_val_score(model, data, y, scoring="neg_log_loss"), expected)


def test_bad_channels_of_epochs_count_as_missing(epochs):
    X, y = epochs()
    as_epochs = mne.EpochsArray(X.copy(), mne.create_info(4, 10.0, "hbo"), verbose="error")
    as_epochs.info["bads"] = ["2"]
    assert OptodeMultiKernelGPC().fit(as_epochs, y).channel_weights_[2] == 0
    assert_array_equal(as_epochs.get_data(picks=range(4)), X)


def test_processes_agree_with_one_job(epochs):
    X, y = epochs(effect=1)
    one, two = (
        permutation_test_score(recipe(), X, y, cv=3, n_permutations=19, n_jobs=n) for n in (1, 2)
    )
    assert_array_equal(one[1], two[1])
    assert one[2] == 0.05


def test_threads_agree_and_leave_blas_as_it_was(epochs):
    X, y = epochs()
    expected, before = recipe().fit(X, y).predict_proba(X), threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        for proba in pool.map(lambda _: recipe().fit(X, y).predict_proba(X), range(16)):
            assert_array_equal(proba, expected)
    assert threadpool_info() == before


def test_grid_search_reaches_nested_parameters(epochs):
    grid = {"estimator__anovatimeselector__alpha": [1e-12, 0.05]}
    search = GridSearchCV(recipe(), grid, scoring="roc_auc").fit(*epochs(60, effect=0.8))
    assert search.best_estimator_.estimator_[0].alpha == 0.05


def test_a_sampler_and_a_scaler_take_flat_input(epochs):
    X, y = epochs(60, effect=1.5)
    keep = (y == 0) | (np.arange(60) < 30)
    model = make_sampling_pipeline(
        RandomUnderSampler(random_state=0),
        StandardScaler(),
        AnovaTimeSelector(epoch_shape=(4, 20)),
        OptodeMultiKernelGPC(epoch_shape=(4, 20)),
    )
    assert cross_val_score(model, X.reshape(60, -1)[keep], y[keep]).mean() > 0.9


def test_routing_delivers_groups_and_weights(epochs):
    X, y = epochs()
    groups, weights = np.arange(40) // 2, 1.0 + (np.arange(40) % 3)
    train, test = next(GroupKFold(2).split(X, y, groups))
    direct = recipe().fit(X[train], y[train], groups[train], sample_weight=weights[train])
    with config_context(enable_metadata_routing=True):
        model = recipe().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        model.estimator[-1].set_fit_request(sample_weight=True)
        params = {"groups": groups, "sample_weight": weights}
        result = cross_validate(model, X, y, cv=GroupKFold(2), params=params, return_estimator=True)
        routed = result["estimator"][0].predict_proba(X[test])
    assert_allclose(routed, direct.predict_proba(X[test]))


def test_a_pickle_predicts_the_same(epochs):
    X, y = epochs()
    model = recipe().fit(X, y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))
    assert not hasattr(clone(model), "estimator_")


def test_the_components_load_no_optional_library():
    code = (
        "import sys; from sklearn_fnirs import *; import sklearn_fnirs.model_selection;"
        "print({'mne', 'matplotlib', 'nilearn', 'dask'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
