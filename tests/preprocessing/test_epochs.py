import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils import estimator_checks as checks

from sklearn_fnirs.preprocessing import BaselineCorrector, EpochCropper, MeanCorrector

X = np.random.default_rng(0).normal(size=(5, 3, 40))
AXIS = {"sfreq": 10, "tmin": -1}
DEFAULTS = [MeanCorrector(), BaselineCorrector(), EpochCropper()]
STEPS = [
    MeanCorrector(),
    BaselineCorrector([(-1, 0), (2, 3)], **AXIS),
    EpochCropper((0, 2), **AXIS),
]


@checks.parametrize_with_checks(DEFAULTS)
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("step", [*DEFAULTS, EpochCropper((0, 2))])
def test_feature_names_and_frames(step):
    checks.check_transformer_get_feature_names_out_pandas(type(step).__name__, step)
    checks.check_set_output_transform_pandas(type(step).__name__, step)


@pytest.mark.parametrize("step", STEPS)
def test_flat_input_gives_the_same_and_is_not_changed(step):
    flat = X.reshape(5, -1).copy()
    result = clone(step).set_params(epoch_shape=(3, 40)).fit_transform(flat)
    assert_array_equal(result, clone(step).fit_transform(X).reshape(5, -1))
    assert_array_equal(flat, X.reshape(5, -1))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("step", STEPS)
def test_nan_stays_where_it_is(step):
    holes = X.copy()
    holes[0, 1] = holes[2, 0, 3] = holes[2, 0, 15] = np.nan
    expected = np.isnan(holes[..., 10:30] if isinstance(step, EpochCropper) else holes)
    assert_array_equal(np.isnan(clone(step).fit_transform(holes)), expected)


def test_constant_baseline_and_crop_equal_mne():
    epochs = mne.EpochsArray(X.copy(), mne.create_info(3, 10, "hbo"), tmin=-1, verbose="error")
    corrected = BaselineCorrector((-1, 0), **AXIS).fit_transform(epochs)
    expected = epochs.apply_baseline((-1, -0.1), verbose="error").crop(0, 1.9).get_data()
    assert_allclose(EpochCropper((0, 2), **AXIS).fit_transform(corrected), expected)


def test_two_windows_remove_any_line_even_with_gaps():
    lines = X[..., :1] + X[..., 1:2] * np.arange(40)
    lines[..., :6] = np.nan
    assert_allclose(clone(STEPS[1]).fit_transform(lines)[..., 6:], 0, atol=1e-12)


def test_mean_correction_removes_only_the_mean():
    corrected = MeanCorrector().fit_transform(X)
    assert_allclose(corrected.mean(axis=2), 0, atol=1e-12)
    assert_allclose(np.diff(corrected), np.diff(X))


def test_window_outside_the_epoch_is_refused():
    with pytest.raises(ValueError, match="Check the window, sfreq and tmin"):
        BaselineCorrector((-3, 0)).fit(X)


def test_frames_of_epochs_are_flat():
    X = np.arange(24.0).reshape(2, 3, 4)
    frame = MeanCorrector().set_output(transform="pandas").fit_transform(X)
    np.testing.assert_allclose(frame, np.tile([-1.5, -0.5, 0.5, 1.5], (2, 3)))
