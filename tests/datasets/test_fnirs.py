import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import ttest_ind, ttest_rel
from sklearn.linear_model import RidgeClassifierCV

from sklearn_fnirs.datasets import make_checkerboard, make_nback


def accuracy(train, test, channels=slice(None)):
    fit, new = (data.X[:, channels].reshape(len(data.X), -1) for data in (train, test))
    return RidgeClassifierCV(np.logspace(-1, 4, 11)).fit(fit, train.y).score(new, test.y)


@pytest.mark.parametrize(
    ("make", "shape"), [(make_nback, (80, 44, 300)), (make_checkerboard, (28, 52, 180))]
)
def test_sizes_are_the_papers_and_the_seed_decides(make, shape):
    data = make(random_state=0)
    assert data.X.shape == shape
    assert (len(data.y), len(data.groups), len(data.ch_names)) == (shape[0], shape[0], shape[1])
    assert_array_equal(make(random_state=0).X, data.X)
    assert not np.allclose(make(random_state=1).X, data.X)


def test_a_model_of_one_draw_applies_to_another_with_realistic_accuracy():
    train, test = make_nback(random_state=0), make_nback(400, 400, random_state=1)
    assert 0.73 < accuracy(train, test) < 0.84
    assert 0.70 < np.mean([accuracy(train, test, channel) for channel in train.informative]) < 0.79
    differs = ttest_ind(*np.split(test.X.mean(axis=2), 2)).pvalue < 1e-4
    assert_array_equal(np.flatnonzero(differs), test.informative)


def test_without_effect_the_labels_do_not_touch_the_data():
    assert_array_equal(*(make_nback(n, 6 - n, effect_size=0, random_state=0).X for n in (1, 5)))
    orders = [("0%", "97%"), ("97%", "0%")]
    assert_array_equal(
        *(make_checkerboard(contrasts=c, effect_size=0, random_state=0).X for c in orders)
    )


def test_one_back_is_weaker_in_the_same_subjects():
    one, two = (
        make_nback(condition=c, random_state=0).X[:, 11].mean(1) for c in ("1-back", "2-back")
    )
    assert 0 < one.mean() < two.mean()
    assert np.corrcoef(one, two)[0, 1] > 0.8


def test_contrast_matters_only_over_the_visual_cortex():
    data = make_checkerboard(100, random_state=0)
    peak = data.X[..., 40:80].mean(axis=2)
    assert_array_equal(data.groups[::2], data.groups[1::2])
    assert_array_equal(
        np.flatnonzero(ttest_rel(peak[1::2], peak[::2]).statistic > 5), data.informative
    )
