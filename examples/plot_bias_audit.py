"""
How to find a diagnosis in noise
================================

Demirci et al. (2008) list the ways in which classification studies fool themselves. The bias
audit commits three of them on purpose, beside the honest analysis. These **simulated** cohorts
have three recordings per subject, and labels that mean nothing.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import AnovaTimeSelector, TemporalGPC
from sklearn_fnirs.model_selection import bias_audit

model = make_pipeline(AnovaTimeSelector(), TemporalGPC())
subjects = np.repeat(np.arange(40), 3)
y = np.where(subjects < 20, "patient", "control")
# Most patients were recorded at one site, and most controls at the other.
sites = np.where((subjects < 16) | (subjects >= 36), "clinic", "campus")

audits = []
for seed in range(10):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 8, 100))[subjects] + 0.7 * rng.normal(size=(120, 8, 100))
    audits.append(bias_audit(model, X, y, groups=subjects, strata=sites, cv=5, random_state=seed))
print(audits[0])

# %%
# Only the honest analysis stays at chance. It also scatters widely from cohort to cohort, which
# is why a single score needs a permutation test.
scores = pd.DataFrame([audit.to_frame()["score"] for audit in audits])
print(scores.mean().round(2).to_string())

_, ax = plt.subplots(figsize=(8, 2.8), layout="constrained")
for name, values in scores.items():
    ax.plot(values, [name] * len(values), "o", alpha=0.6)
ax.axvline(0.5, color="0.5", linestyle="--")
ax.set(xlabel="Balanced accuracy on ten simulated cohorts without any effect")
ax.invert_yaxis()
plt.show()
