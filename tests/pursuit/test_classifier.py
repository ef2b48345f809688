import pickle

import nibabel
import numpy as np
import pytest
import sklearn
from sklearn.feature_selection import SelectFpr, SelectKBest
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.utils import estimator_checks

from sklearn_fnirs import AnovaTimeSelector, PriorShiftCalibrator, ProjectionPursuitClassifier
from sklearn_fnirs.feature_selection import StepwiseMask


def cohort(seed, n_controls=35, n_patients=35, effect=0.6, n_features=1500, spread=1.0):
    y = np.repeat([0, 1], [n_controls, n_patients])
    X = np.random.default_rng(seed).normal(size=(len(y), n_features))
    X[y == 1] *= spread
    X[y == 1, :40] += effect
    return X, y


@estimator_checks.parametrize_with_checks(
    [ProjectionPursuitClassifier(), ProjectionPursuitClassifier(mask=StepwiseMask(2))],
    expected_failed_checks=lambda _: {
        "check_classifiers_train": "predict follows the false-alarm rate, not the larger posterior"
    },
)
@pytest.mark.filterwarnings("ignore:Taking .* as the positive class")
def test_common_checks(estimator, check):
    check(estimator)


def test_the_exempt_check_passes_when_predict_proba_is_left_out():
    class Decisions(ProjectionPursuitClassifier):
        predict_proba = property()

    estimator_checks.check_classifiers_train("Decisions", Decisions(), readonly_memmap=True)


@pytest.mark.parametrize(
    ("rate", "design"),
    [
        (0.1, {"effect": 0}),
        (0.1, {}),
        (0.3, {}),
        (0.1, {"spread": 1.5}),
        (0.1, {"n_controls": 60, "n_patients": 15}),
    ],
)
def test_requested_false_alarm_rate_holds_on_new_subjects(rate, design):
    controls, _ = cohort(999, 500, 0)
    model = ProjectionPursuitClassifier(false_alarm_rate=rate, mask=StepwiseMask(200))
    rates = [model.fit(*cohort(seed, **design)).predict(controls).mean() for seed in range(20)]
    assert np.mean(rates) == pytest.approx(rate, abs=0.045)


def test_threshold_on_training_projections_raises_far_more_false_alarms():
    model = ProjectionPursuitClassifier(mask=StepwiseMask(200), cv=None).fit(*cohort(0, effect=0))
    assert model.predict(cohort(1, 300, 0)[0]).mean() > 0.8


@pytest.mark.parametrize("effect", [0, 0.6])
def test_probabilities_are_calibrated_at_the_training_frequencies(effect):
    X, y = cohort(999, 300, 100, effect)
    model = ProjectionPursuitClassifier(mask=SelectKBest(k=100))
    proba = np.ravel(
        [model.fit(*cohort(seed, 60, 20, effect)).predict_proba(X)[:, 1] for seed in range(15)]
    )
    y, chance = np.tile(y, 15), log_loss([0, 0, 0, 1], [0.25] * 4)
    assert proba.mean() == pytest.approx(0.25, abs=0.02)
    assert log_loss(y, proba) < chance + (-0.1 if effect else 0.025)
    if effect:
        for part in np.array_split(proba.argsort(), 5):
            assert y[part].mean() == pytest.approx(proba[part].mean(), abs=0.08)


def test_false_alarm_rate_moves_decisions_but_not_probabilities():
    new = cohort(1)[0]
    low, high = (ProjectionPursuitClassifier(14, rate).fit(*cohort(0)) for rate in (0.05, 0.4))
    np.testing.assert_array_equal(low.predict_proba(new), high.predict_proba(new))
    assert low.predict(new).sum() < high.predict(new).sum()


def test_routed_groups_keep_repeated_measures_honest():
    X, y = cohort(0, 20, 20, effect=0, n_features=300)
    X, y, groups = X.repeat(4, axis=0), y.repeat(4), np.arange(40).repeat(4)
    X += np.random.default_rng(1).normal(0, 0.3, X.shape)
    model = ProjectionPursuitClassifier(mask=StepwiseMask(50))
    options = {"cv": GroupKFold(5), "method": "predict_proba"}
    leaky = cross_val_predict(model, X, y, groups=groups, **options)
    with sklearn.config_context(enable_metadata_routing=True):
        whole = cross_val_predict(model, X, y, params={"groups": groups}, **options)
    assert log_loss(y, whole) < 0.8 < log_loss(y, leaky)
    with pytest.raises(ValueError, match="both training and test"):
        model.set_params(cv=list(KFold(3).split(X))).fit(X, y, groups)


def test_positive_class_may_sort_first():
    (X, y), (new, truth) = cohort(0), cohort(1)
    names = np.array(["control", "ADHD"])
    named = ProjectionPursuitClassifier(mask=StepwiseMask(200), pos_label="ADHD").fit(X, names[y])
    coded = ProjectionPursuitClassifier(mask=StepwiseMask(200)).fit(X, y)
    np.testing.assert_array_equal(named.predict(new), names[coded.predict(new)])
    np.testing.assert_allclose(named.predict_proba(new), coded.predict_proba(new)[:, ::-1])
    np.testing.assert_allclose(named.end_points_, coded.end_points_[::-1])
    assert roc_auc_score(names[truth], named.decision_function(new)) > 0.75
    with pytest.warns(UserWarning, match="Taking 'control' as the positive class"):
        ProjectionPursuitClassifier().fit(X, names[y])


def test_components_are_capped_by_samples_and_rank():
    assert ProjectionPursuitClassifier(50).fit(*cohort(0, 5, 5)).n_components_ == 8
    X, y = cohort(0, n_features=3)
    assert ProjectionPursuitClassifier(50).fit(np.tile(X, 40), y).n_components_ == 3


def test_inner_validation_chooses_enough_components():
    X, y = cohort(0, 60, 60, effect=0, n_features=10)
    X[:, 7] += 3 * y
    X *= 3.0 ** -np.arange(10)
    assert ProjectionPursuitClassifier([2, 4, 8]).fit(X, y).n_components_ == 8


def test_layout_type_and_units_do_not_matter():
    X, y = cohort(0, n_features=120)
    X = np.round(100 * X)
    model = ProjectionPursuitClassifier(mask=StepwiseMask(30))
    expected = model.fit(X, y).predict_proba(X)
    strided = X.repeat(2, axis=1)[:, ::2]
    for same in (X.astype("f4"), X.astype("i2"), X.reshape(-1, 4, 30), X * 1e-9 + 1e-6, strided):
        same.flags.writeable = False
        restored = pickle.loads(pickle.dumps(model.fit(same, y)))
        np.testing.assert_allclose(restored.predict_proba(same), expected, atol=1e-6)


def test_no_mask_equals_a_mask_that_keeps_everything():
    X, y = cohort(0)
    masks = None, SelectKBest(k="all")
    bare, masked = (ProjectionPursuitClassifier(mask=mask).fit(X, y) for mask in masks)
    assert bare.threshold_ == pytest.approx(masked.threshold_)
    np.testing.assert_allclose(bare.predict_proba(X), masked.predict_proba(X), atol=1e-8)


def test_constant_data_give_the_prior():
    X, y = np.ones((20, 30)), np.arange(20) < 5
    model = ProjectionPursuitClassifier().fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], 0.25)
    assert not model.predict(X).any()


def test_end_point_images_show_the_difference_where_it_is():
    inside = np.zeros((6, 7, 8), dtype=np.uint8)
    inside[1:5, 1:6, 1:6] = 1
    mask_img = nibabel.Nifti1Image(inside, np.diag([3.0, 3, 3, 1]))
    X, y = cohort(0, effect=2, n_features=100)
    model = ProjectionPursuitClassifier().fit(X, y)
    images = model.end_point_images(mask_img)
    difference = images[1].get_fdata() - images[0].get_fdata()
    assert difference[1:3, 1:5, 1:6].mean() > 1 > np.abs(difference[3:5]).mean()
    assert not difference[inside == 0].any()
    np.testing.assert_array_equal(images[0].affine, mask_img.affine)
    ends = model.project(X).min(), model.project(X).max()
    np.testing.assert_allclose(model.project(model.end_points_), ends)
    with pytest.raises(ValueError, match="mask holds 100 voxels"):
        model.fit(X[:, :90], y).end_point_images(mask_img)


@pytest.mark.filterwarnings("ignore:No features were selected")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"false_alarm_rate": 10}, "false_alarm_rate"),
        ({"false_alarm_rate": 0}, "above 0"),
        ({"n_components": []}, "n_components"),
        ({"n_components": [2, 4], "cv": None}, "needs inner folds"),
        ({"cv": 1}, "cv must be"),
        ({"cv": KFold(2)}, "one class only"),
        ({"mask": "brain.nii"}, "selector"),
        ({"mask": SelectFpr(alpha=1e-30)}, "mask is empty"),
        ({"pos_label": "patient"}, "not one of the classes"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ProjectionPursuitClassifier(**options).fit(*cohort(0, n_features=50))


def test_images_are_sent_to_the_step_that_reads_them():
    for step in (ProjectionPursuitClassifier(), StepwiseMask()):
        with pytest.raises(TypeError, match="Put GroupICA"):
            step.fit(["a.nii", "b.nii"], [0, 1])


def test_nan_matters_only_inside_a_mask_that_accepts_it():
    X, y = cohort(0, n_features=100)
    model = ProjectionPursuitClassifier(mask=AnovaTimeSelector()).fit(X, y)
    expected = model.predict_proba(X)
    X[:, ~model.support_] = np.nan
    np.testing.assert_array_equal(model.predict_proba(X), expected)
    X[3] = np.nan
    with pytest.raises(ValueError, match="NaN inside the mask"):
        model.predict(X)


def test_the_calibrator_shifts_the_posterior_to_another_prevalence():
    X, y = cohort(999, 950, 50)
    model = PriorShiftCalibrator(ProjectionPursuitClassifier(mask=StepwiseMask(200)))
    model.set_params(target_prior=0.05)
    proba = [model.fit(*cohort(seed)).predict_proba(X)[:, 1] for seed in range(5)]
    assert np.mean(proba) == pytest.approx(y.mean(), abs=0.02)
