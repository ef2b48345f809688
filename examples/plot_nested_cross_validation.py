"""
Nested cross-validation without a grid
======================================

An honest estimate learns everything inside each training fold. Here the selector picks the time
points, the evidence sets 44 channel weights, and inner folds set the calibrator's temperature, all
within one ``fit``. So plain ``cross_validate`` is already nested. The cohort is **simulated**.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_validate, permutation_test_score
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import AnovaTimeSelector, OptodeMultiKernelGPC, PriorShiftCalibrator
from sklearn_fnirs.datasets import make_nback

cohort = make_nback(random_state=0)
model = PriorShiftCalibrator(make_pipeline(AnovaTimeSelector(), OptodeMultiKernelGPC()))
folds = StratifiedKFold(5, shuffle=True, random_state=0)
result = cross_validate(
    model, cohort.X, cohort.y, cv=folds, scoring=["roc_auc", "neg_log_loss"], return_estimator=True
)
print(f"AUC {result['test_roc_auc'].mean():.2f}")
print(f"log-loss {-result['test_neg_log_loss'].mean():.2f} (chance is 0.69)")

# %%
# Each fold learned its own selection, temperature and weights.

for fold, fitted in enumerate(result["estimator"]):
    n_selected = fitted.estimator_[0].get_support().sum()
    print(f"fold {fold}: {n_selected} points selected, temperature {fitted.temperature_:.1f}")

weights = np.array([fitted.estimator_[-1].channel_weights_ for fitted in result["estimator"]])
_, ax = plt.subplots(figsize=(8, 3), layout="constrained")
ax.vlines(cohort.informative, 0, weights.max(), color="0.85", linewidth=7, label="planted")
ax.plot(weights.T, ".", color="C0")
ax.set(xlabel="channel", ylabel="weight in each fold", title="Simulated n-back cohort")
ax.legend()

# %%
# With one row per subject, scikit-learn's permutation test applies as it is. With several, use
# :func:`~sklearn_fnirs.model_selection.permutation_test`, which is also faster.

score, _, pvalue = permutation_test_score(
    OptodeMultiKernelGPC(), cohort.X, cohort.y, cv=folds, n_permutations=49
)
print(f"accuracy {score:.2f}, p = {pvalue:.2f}")
