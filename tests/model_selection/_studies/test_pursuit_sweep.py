import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import LeaveOneOut, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_fnirs import ProjectionPursuitClassifier
from sklearn_fnirs.decomposition import GroupICA
from sklearn_fnirs.feature_selection import StepwiseMask
from sklearn_fnirs.model_selection import (
    pursuit_sweep,
)

MODEL = ProjectionPursuitClassifier(mask=StepwiseMask(30), cv=3)


@pytest.mark.parametrize("base", [MODEL, ProjectionPursuitClassifier(cv=3)])
def test_sweep_equals_separate_classifiers(voxels, base):
    X, y = voxels(n=25, effect=0.7)
    sweep = pursuit_sweep(base, X, y, n_components=[2, 6], false_alarm_rates=[0.1, 0.4])

    def refit(size, rate):
        model = clone(base).set_params(n_components=size, false_alarm_rate=rate)
        return cross_val_predict(model, X, y, cv=LeaveOneOut())

    for row, column, size, rate in [(0, 1, 2, 0.4), (1, 0, 6, 0.1)]:
        called = refit(size, rate)
        np.testing.assert_array_equal(sweep.alarms[:, row, column], called)
        assert sweep.detection[row, column] == called[y == 1].mean()
        assert sweep.false_alarm[row, column] == called[y == 0].mean()
    assert sweep.selected.loc[0.4, "overall"] == np.mean(refit([2, 6], 0.4) == y)
    assert len(sweep.to_frame()) == 6


def test_a_held_out_label_does_not_reach_its_own_decisions(voxels):
    X, y = voxels(n=20, effect=0)
    flipped = y ^ (np.arange(20) == 3)
    first, second = (pursuit_sweep(MODEL, X, labels) for labels in (y, flipped))
    np.testing.assert_array_equal(first.alarms[3], second.alarms[3])
    np.testing.assert_array_equal(first.inner_separation[3], second.inner_separation[3])
    assert (first.alarms != second.alarms).any()


def test_pipelines_frames_and_jobs_give_the_same_decisions(voxels):
    X, y = voxels()
    model, folds = make_pipeline(StandardScaler(), MODEL), StratifiedKFold(3)
    sweep = pursuit_sweep(model, pd.DataFrame(X), y, n_components=[14], cv=folds)
    expected = cross_val_predict(model, X, y, cv=folds)
    np.testing.assert_array_equal(sweep.alarms[:, 0, 0], expected[sweep.samples])
    one, two = (pursuit_sweep(MODEL, X, y, cv=4, n_jobs=n_jobs) for n_jobs in (1, 2))
    np.testing.assert_array_equal(one.alarms, two.alarms)


def test_repeated_measures_of_noise_stay_at_chance(voxels):
    X, y = (each.repeat(3, axis=0) for each in voxels(effect=0))
    sweep = pursuit_sweep(MODEL, X, y, groups=np.arange(40).repeat(3), cv=5)
    assert (sweep.selected["detection"] - sweep.selected["false_alarm"]).mean() < 0.25
    assert sweep.selected.loc[0.1, "false_alarm"] < 0.3


def test_result_says_whether_ica_saw_the_test_subjects(voxels):
    X, y = voxels(n=20)
    X, others = X.reshape(20, 6, 20), voxels(1)[0].reshape(40, 6, 20)
    ica = GroupICA(2, n_init=1)
    for step, saw, words in [
        (ica, False, "saw no test subject"),
        (FrozenEstimator(clone(ica).fit(X)), True, "ICA saw test subjects"),
        (FrozenEstimator(clone(ica).fit(others)), False, "saw no test subject"),
        ("passthrough", None, "features were given"),
    ]:
        sweep = pursuit_sweep(make_pipeline(step, MODEL), X, y, cv=2)
        assert sweep.ica_saw_test_subjects is saw
        assert words in repr(sweep)


def test_refitting_ica_for_each_subject_of_a_large_study_is_refused_at_once():
    with pytest.raises(ValueError, match="48,050 images"):
        pursuit_sweep(make_pipeline(GroupICA(), MODEL), ["run.nii"] * 155, np.arange(155) % 2)


def test_positive_class_is_never_guessed(voxels):
    X, y = voxels()
    names = np.array(["control", "case"])[y]
    with pytest.raises(ValueError, match="Pass pos_label"):
        pursuit_sweep(MODEL, X, names)
    named = pursuit_sweep(MODEL, X, names, pos_label="case", cv=3)
    np.testing.assert_array_equal(named.alarms, pursuit_sweep(MODEL, X, y, cv=3).alarms)
    assert "positive class 'case'" in repr(named)


def test_without_inner_folds_no_number_of_components_is_selected(voxels):
    sweep = pursuit_sweep(clone(MODEL).set_params(cv=None), *voxels(), cv=3)
    assert sweep.selected.isna().all(axis=None)
    assert np.isfinite(sweep.overall).all()
