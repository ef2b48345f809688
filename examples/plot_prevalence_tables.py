"""
What a positive result means when patients are rare
===================================================

Tables III to V of Hahn et al. (2013), on a **simulated** cohort. A classifier trained on equal
groups is tested with 5, 10 and 20 controls per patient. Shifting its probabilities to that
prevalence raises the positive predictive value (PPV), and costs sensitivity.
"""

import matplotlib.pyplot as plt

from sklearn_fnirs import OptodeMultiKernelGPC, PriorShiftCalibrator
from sklearn_fnirs.datasets import make_nback
from sklearn_fnirs.model_selection import (
    OperatingPointClassifier,
    permutation_test,
    prevalence_study,
)
from sklearn_fnirs.preprocessing import MeanCorrector

data = make_nback(random_state=0)
X = MeanCorrector().fit_transform(data.X)
study = prevalence_study(
    OptodeMultiKernelGPC(), X, data.y, pos_label="patient", n_permutations=199, random_state=0
)
print(study)

figure, axes = plt.subplots(1, 2, figsize=(8, 3.2), sharey=True, layout="constrained")
for ax, (measure, title) in zip(
    axes, {"ppv": "PPV", "sensitivity": "Sensitivity"}.items(), strict=True
):
    study.mean[measure].unstack()[["unadjusted", "adjusted"]].plot.bar(ax=ax, rot=0, legend=False)
    ax.set(title=f"{title} (simulated)", xlabel="Controls per patient", ylim=(0, 1))
figure.legend(*ax.get_legend_handles_labels(), loc="outside right center")
plt.show()

# %%
# Choosing the threshold instead
# ------------------------------
# At a prevalence of 5%, a cut at 0.5 misses many patients. An operating point keeps the shifted
# probabilities and moves the cut, which it chooses within each training fold.
shifted = PriorShiftCalibrator(OptodeMultiKernelGPC(), target_prior=0.05, pos_label="patient")
screening = OperatingPointClassifier(shifted, sensitivity=0.9, pos_label="patient")
for name, model in {"Cut at 0.5": shifted, "Cut for 90% sensitivity": screening}.items():
    result = permutation_test(model, X, data.y, pos_label="patient", n_permutations=0)
    table = result.report(prevalence=0.05).to_frame()
    print(name, table.loc[["sensitivity", "specificity", "ppv", "npv"]].round(2), sep="\n")
