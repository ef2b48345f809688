import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from sklearn_fnirs.metrics import diagnostic_scorer

Y = np.tile(["case", "control"], 30)
X = np.random.default_rng(0).normal(size=(60, 3)) + (Y == "case")[:, None]


@pytest.mark.parametrize(
    ("measure", "peer"),
    [
        ("sensitivity", make_scorer(recall_score, pos_label="case")),
        ("specificity", make_scorer(recall_score, pos_label="control")),
        ("auc", "roc_auc"),
        ("log_loss", "neg_log_loss"),
    ],
)
def test_scorers_agree_with_scikit_learn_in_cross_validation(measure, peer):
    scorer = diagnostic_scorer(measure, pos_label="case")
    ours = cross_val_score(GaussianNB(), X, Y, scoring=scorer)
    np.testing.assert_allclose(ours, cross_val_score(GaussianNB(), X, Y, scoring=peer))


def test_samples_without_data_are_not_scored():
    model = make_pipeline(SimpleImputer(), GaussianNB()).fit(X, Y)
    scorer = diagnostic_scorer("accuracy", pos_label="case")
    holed = np.where(np.arange(60)[:, None] < 20, np.nan, X)
    assert scorer(model, holed, Y) == pytest.approx(model.score(X[20:], Y[20:]))


def test_unknown_measure_is_refused():
    with pytest.raises(ValueError, match="measure must be one of"):
        diagnostic_scorer("recall")
