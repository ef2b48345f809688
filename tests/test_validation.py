import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_fnirs import AnovaTimeSelector, OptodeMultiKernelGPC, PriorShiftCalibrator, TemporalGPC

COMPONENTS = [
    TemporalGPC(),
    OptodeMultiKernelGPC(),
    AnovaTimeSelector(),
    PriorShiftCalibrator(TemporalGPC()),
]
pytestmark = pytest.mark.parametrize("model", COMPONENTS, ids=lambda each: type(each).__name__)


def output(model, X):
    return model.transform(X) if hasattr(model, "transform") else model.predict_proba(X)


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


def test_swapped_axes_are_refused_at_prediction(epochs, model):
    X, y = epochs()
    with pytest.raises(ValueError, match=r"20 channels x 4 time points, but .* fitted on 4 x 20"):
        output(model.fit(X, y), X.transpose(0, 2, 1))


def test_storage_of_the_array_does_not_matter(epochs, model):
    X, y = epochs()
    X = np.round(100 * X)
    expected, frozen = output(model.fit(X, y), X), X.copy()
    frozen.flags.writeable = False
    strided = np.repeat(X, 2, axis=2)[..., ::2]
    for same in frozen, strided, np.asfortranarray(X), X.astype("f4"), X.astype("i2"), X.tolist():
        assert_allclose(output(model.fit(same, y), same), expected)
    assert (frozen == X).all()
