import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import AnovaTimeSelector, OptodeMultiKernelGPC, PriorShiftCalibrator, TemporalGPC
from sklearn_fnirs.model_selection import permutation_test
from sklearn_fnirs.preprocessing import MeanCorrector

COMPONENTS = [
    TemporalGPC(),
    OptodeMultiKernelGPC(),
    AnovaTimeSelector(),
    PriorShiftCalibrator(TemporalGPC()),
]
each_component = pytest.mark.parametrize("model", COMPONENTS, ids=lambda each: type(each).__name__)


def output(model, X):
    return model.transform(X) if hasattr(model, "transform") else model.predict_proba(X)


@each_component
def test_bad_training_data_is_named(epochs, model):
    X, y = epochs()
    infinite = X.copy()
    infinite[7, 1, 2] = np.inf
    for data, labels, message in [
        (infinite, y, "infinity, first in sample 7"),
        (X[:, None], y, r"Pass \(n_samples, n_channels, n_times\)"),
        (X[:, 0, 0], y, "Expected 2D array"),
        (X[:, :0], y, "0 feature"),
        (X, y[1:], "40 samples but y has 39"),
        (X, np.full(40, "patient"), "only one class, 'patient'"),
        (X, np.where(y, np.nan, 0), "NaN"),
        (X, pd.Series(["a", None] * 20), "missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(data, labels)


@each_component
def test_swapped_axes_are_refused_at_prediction(epochs, model):
    X, y = epochs()
    with pytest.raises(ValueError, match=r"20 channels x 4 time points, but .* fitted on 4 x 20"):
        output(model.fit(X, y), X.transpose(0, 2, 1))


@each_component
def test_storage_of_the_array_does_not_matter(epochs, model):
    X, y = epochs()
    X = np.round(100 * X)
    expected, frozen = output(model.fit(X, y), X), X.copy()
    frozen.flags.writeable = False
    strided = np.repeat(X, 2, axis=2)[..., ::2]
    for same in frozen, strided, np.asfortranarray(X), X.astype("f4"), X.astype("i2"), X.tolist():
        assert_allclose(output(model.fit(same, y), same), expected)
    assert (frozen == X).all()


def as_mne(X):
    return mne.EpochsArray(X, mne.create_info(list("abcd"), 10.0, "hbo"), verbose="error")


@pytest.mark.parametrize(
    "model",
    [
        TemporalGPC(),
        PriorShiftCalibrator(TemporalGPC()),
        make_pipeline(AnovaTimeSelector(), TemporalGPC()),
        make_pipeline(MeanCorrector(), TemporalGPC()),
    ],
)
def test_channels_in_another_order_are_refused(epochs, model):
    X, y = epochs()
    shuffled = as_mne(X).reorder_channels(list("dcba"))
    assert_array_equal(model.fit(as_mne(X), y).predict(X), model.predict(as_mne(X)))
    with pytest.raises(ValueError, match="same order"):
        model.predict(shuffled)
    with pytest.raises(ValueError, match="same order"):
        model.fit([as_mne(X)[:20], shuffled[20:]], y)
    assert len(model.fit(X, y).predict(shuffled)) == 40  # the names of an earlier fit are gone


def test_subject_averages_and_masked_arrays_read_as_arrays_do(epochs):
    X, y = epochs()
    model = TemporalGPC().fit(X, y)
    averages = list(as_mne(X).iter_evoked(copy=True))
    assert_array_equal(model.predict_proba(averages), model.predict_proba(X))
    assert_array_equal(
        model.predict_proba(np.ma.masked_greater(X, 1)),
        model.predict_proba(np.where(X > 1, np.nan, X)),
    )


@each_component
@pytest.mark.parametrize("kind", [int, bool, float])
def test_numbers_stored_as_objects_are_labels(epochs, model, kind):
    X, y = epochs()
    y = (y == y[0]).astype(kind)
    expected = output(model.fit(X, y), X)
    assert_array_equal(output(model.fit(X, pd.Series(y, dtype=object)), X), expected)


def test_studies_know_the_positive_class_among_booleans_stored_as_objects(epochs):
    X, y = epochs()
    labels = pd.Series([*(y == y[0]), None]).dropna()
    assert labels.dtype == object
    reports = [
        permutation_test(TemporalGPC(), X, each, cv=4, n_permutations=0).report().to_frame()
        for each in (labels, labels.astype(bool))
    ]
    pd.testing.assert_frame_equal(*reports)
