import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from sklearn_fnirs.model_selection import prevalence_study

pytestmark = pytest.mark.filterwarnings("error")

Y = np.repeat(["case", "control"], 20)
X = np.random.default_rng(0).normal(size=(40, 2)) + (Y == "case")[:, None]


class Echo(ClassifierMixin, BaseEstimator):
    """Reads the first class's probability from column 0, and logs the row numbers in column 1."""

    def __init__(self, log=len):
        self.log = log

    def fit(self, X, y):
        self.classes_, self.rows_ = np.unique(y), X[:, 1].astype(int)
        return self

    def predict_proba(self, X):
        self.log((self.rows_, X[:, 1].astype(int)))
        return np.column_stack([X[:, 0], 1 - X[:, 0]])

    def predict(self, X):
        return self.classes_[(X[:, 0] < 0.5).astype(int)]


def echo_study(proba, y, **options):
    folds = []
    data = np.column_stack([proba, np.arange(len(y))])
    options = {"pos_label": "case", "n_permutations": 0, "random_state": 0} | options
    return prevalence_study(Echo(lambda fold: folds.append(fold)), data, y, **options), folds


def test_rows_equal_counts_over_explicit_test_sets():
    proba = np.random.default_rng(0).beta(np.where(Y == "case", 2, 0.7), 0.5)
    result, folds = echo_study(proba, Y)
    for split, (_, test) in enumerate(folds):
        cases, controls = test[Y[test] == "case"], test[Y[test] == "control"]
        for ratio in (5, 10, 20):
            # Ten sets of one case and `ratio` controls use each of ten controls `ratio` times.
            p, prior = proba[np.concatenate([cases, np.tile(controls, ratio)])], 1 / (ratio + 1)
            shifted = p * prior / (p * prior + (1 - p) * (1 - prior))
            sets = {"split-half": p[:20], "unadjusted": p, "adjusted": shifted}
            for condition, values in sets.items():
                calls, sick = values > 0.5, np.arange(len(values)) < 10
                ppv, npv = sick[calls].mean(), 1 - sick[~calls].mean()
                rates = calls[sick].mean(), 1 - calls[~sick].mean()
                expected = *rates, ppv, npv, np.mean(calls == sick), np.mean(rates), (ppv + npv) / 2
                np.testing.assert_allclose(result.splits.loc[(ratio, condition, split)], expected)
    rows = result.splits.xs((10, "adjusted"))
    rates = ["sensitivity", "specificity"]
    np.testing.assert_allclose(result.mean.loc[(10, "adjusted"), rates], rows[rates].mean())
    np.testing.assert_allclose(result.spread.loc[(10, "adjusted")], rows.std())


def test_every_row_obeys_bayes_rule():
    result = prevalence_study(
        GaussianNB(), X, Y, pos_label="case", n_splits=4, n_permutations=19, random_state=0
    )
    table = result.to_frame()
    found = table["sensitivity"] * table["prevalence"]
    cleared = table["specificity"] * (1 - table["prevalence"])
    called = found + 1 - table["prevalence"] - cleared
    np.testing.assert_allclose(table["ppv"], found / called)
    np.testing.assert_allclose(table["npv"], cleared / (1 - called))
    np.testing.assert_allclose(table["accuracy"], found + cleared)
    np.testing.assert_allclose(table["opv"], (table["ppv"] + table["npv"]) / 2)
    halves = [line for line in repr(result).splitlines() if line.startswith("split-half")]
    assert [line.split()[1] for line in halves] == ["50.0%"] * 3


def test_fits_once_per_split_and_labelling():
    _, folds = echo_study(np.full(40, 0.4), Y, n_splits=3, n_permutations=19)
    assert len(folds) == 3 * 20


@pytest.mark.parametrize("within", [False, True])
def test_training_halves_are_balanced_and_keep_subjects_whole(within):
    groups = np.repeat(np.arange(15), np.arange(15) % 3 + 2)
    y = np.where((np.arange(len(groups)) if within else groups) % 3 == 0, "case", "control")
    proba = np.where(np.arange(len(y)) == 7, np.nan, 0.4)
    _, folds = echo_study(proba, y, groups=groups, n_permutations=19, n_splits=2)
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in folds)
    assert all(np.mean(y[train] == "case") == 0.5 for train, _ in folds[:2])
    assert folds[0][0].tolist() != folds[1][0].tolist()


def test_calling_nobody_positive_is_undefined_and_not_significant():
    result = prevalence_study(
        DummyClassifier(), X, Y, pos_label="case", ratios=[20], n_splits=2, n_permutations=19
    )
    row = result.to_frame().loc[(20, "adjusted")]
    assert np.isnan(row["ppv"]) and row["sensitivity"] == 0 and row["n_splits_undefined"] == 2
    assert (result.pvalue == 1).all(axis=None)
    chance = result.mean.loc[(20, "chance, adjusted")]
    assert (chance["ppv"], chance["opv"]) == pytest.approx((1 / 21, 0.5))
    assert "undefined" in repr(result) and "standard deviation across splits" in repr(result)


def test_samples_without_data_are_not_negatives():
    proba = np.where(Y == "case", 0.99, 0.01)
    proba[:5] = np.nan
    data = np.column_stack([proba, proba])
    result = prevalence_study(Echo(), data, Y, pos_label="case", n_permutations=0)
    assert result.n_no_result == 5
    np.testing.assert_allclose(result.mean, 1)


@pytest.mark.parametrize("name", ["a", "d", "z"])
def test_further_classes_count_as_controls(name):
    y = np.where(Y == "case", name, np.tile(["b", "x"], 20))
    options = {"n_permutations": 0, "random_state": 0}
    result = prevalence_study(GaussianNB(), X, y, pos_label=name, **options)
    expected = prevalence_study(GaussianNB(), X, Y, pos_label="case", **options)
    np.testing.assert_allclose(result.mean, expected.mean)
    assert result.pos_label == name


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (GaussianNB(), {"pos_label": None}, "Pass pos_label"),
        (GaussianNB(), {"ratios": [0.05]}, "controls per patient"),
        (GaussianNB(), {"groups": Y}, "two subjects"),
        (SVC(), {}, "predict_proba"),
    ],
)
def test_bad_input_names_the_cause(model, options, message):
    with pytest.raises(ValueError, match=message):
        prevalence_study(model, X, Y, **{"pos_label": "case"} | options)
