import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import ttest_ind
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from sklearn_fnirs import datasets
from sklearn_fnirs.io import Preprocessing, load_study


def auc(study):
    X = study.X.reshape(len(study.X), -1)
    return cross_val_score(RidgeClassifier(), X, study.y, scoring="roc_auc", cv=3).mean()


def link_between_sides(X, informative):
    X = np.nan_to_num(X)
    left, right = (X[:, side].mean(axis=1) for side in np.split(informative, 2))
    return np.array([np.corrcoef(*pair)[0, 1] for pair in zip(left, right, strict=True)])


@pytest.mark.parametrize("make", [datasets.make_verbal_fluency, datasets.make_rest])
def test_without_effect_the_labels_do_not_touch_the_data(make):
    assert_array_equal(*(make(n, 4 - n, effect_size=0, random_state=0).X for n in (1, 3)))


def test_fluency_differs_only_late_and_in_the_informative_channels():
    data = datasets.make_verbal_fluency(random_state=0)
    early, late = (data.X[..., at : at + 300].mean(axis=2) for at in (100, 600))
    assert ttest_ind(*np.split(early, 2)).pvalue.min() > 1e-4
    differs = ttest_ind(*np.split(late, 2)).pvalue < 1e-4
    assert_array_equal(np.flatnonzero(differs), sorted(data.informative))


def test_default_loading_finds_the_late_difference_that_the_first_30_s_lack(tmp_path):
    table = datasets.write_verbal_fluency_exports(tmp_path, 15, 15, random_state=0)
    assert auc(load_study(table)) > 0.9
    assert auc(load_study(table, Preprocessing(paper=True))) < 0.75


def test_rest_differs_in_the_link_between_the_sides_as_arrays_and_as_files(tmp_path):
    data = datasets.make_rest(20, 20, random_state=0)
    assert roc_auc_score(data.y == "control", link_between_sides(data.X, data.informative)) > 0.85
    assert ttest_ind(*np.split(data.X.std(axis=2), 2)).pvalue.min() > 1e-4
    options = {"file_format": "snirf", "minutes": 4, "effect_size": 2, "random_state": 0}
    table = datasets.write_rest_exports(tmp_path, 6, 6, **options)
    study = load_study(table, Preprocessing(preset="rest"))
    assert roc_auc_score(study.y == "control", link_between_sides(study.X, data.informative)) > 0.9
