"""
The same analysis on real recordings
====================================

The permutation test, the accuracy map and the prevalence table on two public data sets:

- Tufts fNIRS2MW (Huang, Wang, Blaney, Slaughter, McKeon, Zhou, Jacob and Hughes, 2021, CC BY 4.0):
  0-back against 2-back, averaged for each subject.
- OpenFNIRS-sensorimotor (Klinkhammer, Näher, Raible, Lührs, Klein and Sorger, 2026, CC BY 4.0):
  hand clenching against finger tapping.

Neither has patients, so one condition stands in for them in the prevalence table. In both, the
conditions came in nearly the same order for everyone, so part of what is classified may be order.
"""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import AnovaTimeSelector, OptodeMultiKernelGPC, TemporalGPC
from sklearn_fnirs.model_selection import channel_accuracy_map, permutation_test, prevalence_study
from sklearn_fnirs.plotting import ChannelMapDisplay
from sklearn_fnirs.preprocessing import BaselineCorrector

folder = Path(os.environ.get("SKLEARN_FNIRS_DATA", "../shared")) / "data"


def analyse(name, X, y, groups, ch_names, pos_label):
    # Five folds and 39 permutations keep the example quick. For a paper, use the defaults.
    options = {"groups": groups, "pos_label": pos_label, "n_permutations": 39, "random_state": 0}
    recipe = make_pipeline(AnovaTimeSelector(), TemporalGPC())
    result = permutation_test(OptodeMultiKernelGPC(), X, y, cv=5, **options)
    accuracy_map = channel_accuracy_map(
        recipe, X, y, cv=5, correction="max", ch_names=ch_names, **options
    )
    study = prevalence_study(OptodeMultiKernelGPC(), X, y, ratios=[5], **options)
    print(name, result, accuracy_map, study, sep="\n\n")

    ChannelMapDisplay.from_result(accuracy_map).ax_.set_title(f"{name} (outlined: significant)")
    plt.show()


# %%
# Working memory
# --------------
if (path := folder / "tufts_nback/epochs.npz").exists():
    data = dict(np.load(path))
    cells = [(who, level) for who in np.unique(data["groups"]) for level in ("0-back", "2-back")]
    X = [data["X"][(data["groups"] == who) & (data["y"] == level)].mean(0) for who, level in cells]
    groups, y = np.transpose(cells)
    analyse("Tufts n-back", X, y, groups, data["ch_names"], "2-back")
else:
    print("The Tufts recordings were not found. Set SKLEARN_FNIRS_DATA to their folder.")

# %%
# Movement
# --------
if (path := folder / "sensorimotor/averages.npz").exists():
    data = dict(np.load(path))
    sfreq, tmin = float(data["sfreq"]), float(data["tmin"])
    X = BaselineCorrector((tmin, 0), sfreq=sfreq, tmin=tmin).fit_transform(data["X"])
    analyse("Sensorimotor", X, data["y"], data["groups"], data["ch_names"], "finger_tapping")
else:
    print("The sensorimotor recordings were not found. Set SKLEARN_FNIRS_DATA to their folder.")
