import mne
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import AnovaTimeSelector, PriorShiftCalibrator, TemporalGPC
from sklearn_fnirs.preprocessing import MeanCorrector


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
