import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearn_fnirs.model_selection import compare_models, simple_baselines

pytestmark = pytest.mark.filterwarnings("error")
Y = np.arange(40) % 2


def summary(kind, X, **options):
    return next(iter(simple_baselines(kind, **options).values()))[0].transform(X)


def test_summaries_by_hand():
    X = np.array([[[0, 0, 1, 3, 4, np.nan, 0, -1.0]]])
    assert_allclose(summary("response", X, n_conditions=2), [[1, 1]])
    assert_allclose(summary("block", X, n_conditions=2), [[1, 0.75, 1, 0]])
    rest = np.random.default_rng(0).normal(size=(1, 3, 50))
    padded = np.pad(rest, [(0, 0), (0, 0), (0, 20)], constant_values=np.nan)
    assert_allclose(summary("rest", padded)[0], np.corrcoef(rest[0])[np.triu_indices(3, 1)])


def test_the_svc_is_scikit_learns_default():
    X = np.random.default_rng(0).normal(size=(40, 6)) + Y[:, None]
    ours, peer = (
        simple_baselines("table")["SVC on features"],
        make_pipeline(StandardScaler(), SVC()),
    )
    assert_allclose(
        ours.fit(X, Y).decision_function(X), peer.fit(X, Y).decision_function(X), atol=1e-6
    )


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("kind", ["response", "block", "rest", "table"])
def test_each_finds_its_signal_in_molar_units_with_gaps(kind, regression):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 4, 48))
    X += Y[:, None, None] * (2 * rng.normal(size=(40, 1, 48)) if kind == "rest" else 1)
    X[:, 3], X[::7, 1], X[5], X[:4, :, 40:] = np.nan, np.nan, np.nan, np.nan
    models = simple_baselines(kind, regression=regression)
    result = compare_models(models, 1e-7 * X, 100.0 * Y if regression else Y, cv=3)
    assert (result.scores["estimate"].xs("r2" if regression else "auc", level=1) > 0.7).all()
    assert result.n_subjects == 39


def test_summarising_ahead_of_the_folds_changes_nothing():
    X, cv = np.random.default_rng(0).normal(size=(40, 3, 20)), StratifiedKFold(4)
    models = simple_baselines("block")
    name, model = next(iter(models.items()))
    expected = cross_val_predict(model, X, Y, cv=cv, method="predict_proba")[:, 1]
    assert_allclose(compare_models(models, X, Y, cv=cv).predictions[name], expected)
