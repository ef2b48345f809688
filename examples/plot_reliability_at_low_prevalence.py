"""
True probabilities at a prevalence of 5%
========================================

A model trained on equal groups overstates the risk in a population where 5% are patients. This
**simulation** trains the default model on ten studies of each of two sizes, and checks its
probabilities in a new population of 800 patients and 15,200 controls.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_fnirs import OptodeMultiKernelGPC, PriorShiftCalibrator
from sklearn_fnirs.datasets import make_nback


def draw(n_patients, n_controls, seed):
    """Return a simulated cohort at 1 Hz, which keeps this quick."""
    cohort = make_nback(n_patients, n_controls, random_state=seed)
    return cohort.X[..., ::10].copy(), cohort.y


X, y = map(np.concatenate, zip(*(draw(50, 950, 100 + part) for part in range(16)), strict=True))

risks = {"40 + 40, as trained": [], "40 + 40, shifted": [], "100 + 100, shifted": []}
for size in (40, 100):
    for seed in range(10):
        model = PriorShiftCalibrator(OptodeMultiKernelGPC(), pos_label="patient")
        model.fit(*draw(size, size, seed))
        if size == 40:
            risks["40 + 40, as trained"].append(model.predict_proba(X)[:, 1])
        model.set_params(target_prior=0.05)  # no refit
        risks[f"{size} + {size}, shifted"].append(model.predict_proba(X)[:, 1])

# %%
# Among people given a risk of 10%, one in ten should be a patient. Thin lines are single studies,
# and thick ones pool them. Risks above 70% are rare: studies of this size cannot support them.


def reliability(risk):
    """Return the mean risk and the share of patients, in each bin with at least 30 people."""
    bins = np.digitize(risk, [0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7])
    truth = np.broadcast_to(y == "patient", np.shape(risk))
    filled = [bins == k for k in np.unique(bins) if (bins == k).sum() >= 30]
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
