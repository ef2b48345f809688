"""
True probabilities at a prevalence of 5%
========================================

A model trained on equal groups overstates the risk in a population where 5% are patients. This
**simulation** trains on several studies of 100 patients and 100 controls, and checks their
probabilities in a new population of 200 patients and 3,800 controls.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_fnirs import OptodeMultiKernelGPC, PriorShiftCalibrator
from sklearn_fnirs.datasets import make_nback

population = make_nback(200, 3800, random_state=100)
X, is_patient = population.X[..., ::10], population.y == "patient"  # 1 Hz keeps this quick

risks = {"as trained": [], "shifted to 5%": [], "recalibrated and shifted": []}
for seed in range(10):
    study = make_nback(100, 100, random_state=seed)
    model = PriorShiftCalibrator(OptodeMultiKernelGPC(), pos_label="patient")
    model.fit(study.X[..., ::10], study.y)
    risks["as trained"].append(model.predict_proba(X)[:, 1])
    model.set_params(target_prior=0.05)  # no refit
    risks["shifted to 5%"].append(model.predict_proba(X)[:, 1])
    model.set_params(cv=5).fit(study.X[..., ::10], study.y)
    risks["recalibrated and shifted"].append(model.predict_proba(X)[:, 1])

# %%
# Among people given a risk of 10%, one in ten should be a patient. Thin lines are single studies,
# and thick ones pool them.

edges = [0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1]


def reliability(risk):
    """Return the mean risk and the share of patients, in each bin with at least 30 people."""
    bins, truth = np.digitize(risk, edges[1:-1]), np.broadcast_to(is_patient, np.shape(risk))
    filled = [bins == k for k in range(len(edges) - 1) if (bins == k).sum() >= 30]
    return np.array([(np.asarray(risk)[rows].mean(), truth[rows].mean()) for rows in filled]).T


_, axes = plt.subplots(1, 3, figsize=(10, 3.6), sharey=True, layout="constrained")
for ax, (name, per_study) in zip(axes, risks.items(), strict=True):
    for risk in per_study:
        ax.plot(*reliability(risk), color="C0", alpha=0.25, linewidth=1)
    ax.plot(*reliability(per_study), "o-", color="C0", linewidth=2.5)
    ax.axline((0, 0), slope=1, color="0.4", linestyle="--")
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="predicted risk", title=f"Simulated, {name}")
    print(f"{name}: mean risk {np.mean(per_study):.3f}")
    for label, values in zip(["predicted", "observed"], reliability(per_study), strict=True):
        print(f"  {label:10}", values.round(3))
axes[0].set_ylabel("share who are patients")

# %%
# When the prevalence is unknown, the unlabelled population itself gives an estimate.

low, high = model.prior_interval(X)[1]
print(f"prevalence {model.estimate_prior(X)[1]:.3f} (95% interval {low:.3f} to {high:.3f})")
