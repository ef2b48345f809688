"""
The report's figures, one by one
================================

Every figure of the report is a ``Display`` that draws into axes of your own. The cohorts here are
simulated.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import AnovaTimeSelector, OptodeMultiKernelGPC, TemporalGPC, plotting
from sklearn_fnirs.datasets import make_nback, make_rest
from sklearn_fnirs.inspection import connection_loadings
from sklearn_fnirs.model_selection import channel_accuracy_map, permutation_test

cohort = make_nback(random_state=0)
X, y = cohort.X, cohort.y
times = np.arange(X.shape[2]) / cohort.sfreq
# Few folds and permutations keep the example quick.
quick = {"cv": 5, "n_permutations": 99, "pos_label": "patient", "random_state": 0}

# %%
# How well
# --------
# The held-out probabilities of a permutation test feed the first four.

test = permutation_test(OptodeMultiKernelGPC(), X, y, **quick)

figure, axes = plt.subplots(2, 2, figsize=(9, 6.5), layout="constrained")
figure.suptitle("Simulated cohort")
held_out = {"y_true": y, "proba": test.proba, "pos_label": "patient"}
plotting.SubjectDisplay.from_predictions(**held_out, ax=axes[0, 0])
plotting.PermutationDisplay.from_result(test, ax=axes[0, 1])
plotting.RocDisplay.from_predictions(**held_out, ax=axes[1, 0])
plotting.ReliabilityDisplay.from_predictions(**held_out, ax=axes[1, 1])

# %%
# What a result means
# -------------------
# The same test is worth less where patients are rare. The dots mark a prevalence of 5%.

plotting.PrevalenceDisplay.from_report(test.report(prevalence=0.05))

# %%
# Where
# -----
# ``layout`` names the probes. It also takes positions or an MNE montage; without it, the
# channels are bars. Outlined channels are above chance after correction.

one_channel = make_pipeline(AnovaTimeSelector(), TemporalGPC())
accuracy = channel_accuracy_map(one_channel, X, y, correction="max", **quick)
model = OptodeMultiKernelGPC().fit(X, y)

figure, axes = plt.subplots(2, figsize=(7, 6), layout="constrained")
figure.suptitle("Simulated cohort")
plotting.ChannelMapDisplay.from_result(accuracy, layout=["3x5", "3x5"], ax=axes[0])
plotting.ChannelMapDisplay.from_estimator(model, ax=axes[1])

# %%
# When
# ----
# The best channel's time courses with the points that the selector keeps, then the pattern that
# separates the classes (g-map) and the classifier's weights (w-map).

best = int(accuracy.accuracy.argmax())
selected = AnovaTimeSelector().fit(X, y).get_support()

figure, axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
figure.suptitle("Simulated cohort")
plotting.TimeCourseDisplay.from_data(X, y, channel=best, times=times, selected=selected, ax=axes[0])
for kind, ax in zip("gw", axes[1:], strict=True):
    plotting.TemporalMapDisplay.from_estimator(
        model, X, kind=kind, times=times, pos_label="patient", ax=ax
    )

# %%
# At rest
# -------
# A loading says how closely a connection follows the model's output. The simulated patients have
# weaker connections between the two sides.

rest = make_rest(random_state=0)
model = OptodeMultiKernelGPC(kernel="connectivity").fit(rest.X, rest.y)
loadings = connection_loadings(model, rest.X, pos_label="patient", ch_names=rest.ch_names)

figure, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
figure.suptitle("Simulated cohort")
plotting.ConnectionDisplay(loadings, layout="3x11", label="Loading", n_shown=12).plot(ax)
plt.show()
