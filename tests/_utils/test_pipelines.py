import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from sklearn_fnirs import PriorShiftCalibrator
from sklearn_fnirs.model_selection import bias_audit


@pytest.mark.parametrize(
    ("make_step", "learns"),
    [
        (lambda X, y: SelectKBest(k=2), True),
        (lambda X, y: LDA(), True),
        (lambda X, y: make_pipeline(StandardScaler(), LDA()), True),
        (lambda X, y: make_union(StandardScaler(), LDA()), True),
        (lambda X, y: FrozenEstimator(SelectKBest(k=2).fit(X, y)), False),
        (lambda X, y: IterativeImputer(LinearRegression()), False),
        (lambda X, y: StandardScaler(), False),
    ],
)
def test_calibrator_and_audit_agree_on_which_steps_use_the_labels(epochs, make_step, learns):
    X, y = epochs(n_channels=1, n_times=6)
    model = make_pipeline(make_step(X[:, 0], y), GaussianNB())
    assert (PriorShiftCalibrator(model).fit(X[:, 0], y).temperature_ != 1) == learns
    audit = bias_audit(model, X[:, 0], y, cv=2, param_grid={})
    assert ("ANOVA" not in audit.details["selection_outside"]) == learns
