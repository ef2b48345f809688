"""
Experiment 1: where the brain tells contrasts apart
===================================================

The first experiment of Hahn et al. (2013), on a **simulated** cohort. Each subject sees
checkerboards of several contrasts, and one classifier per channel tells each contrast from none.
The label varies within a subject, so a fold is one subject and labels are permuted within
subjects; passing ``groups`` is all it takes.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_fnirs import TemporalGPC
from sklearn_fnirs.datasets import make_checkerboard
from sklearn_fnirs.model_selection import channel_accuracy_map
from sklearn_fnirs.plotting import ChannelMapDisplay
from sklearn_fnirs.preprocessing import MeanCorrector

# %%
# To be quick, this example takes 59 permutations and the max-statistic correction. For a paper,
# leave both arguments out: the default is the FDR correction, with 2,080 permutations here.
_, axes = plt.subplots(3, figsize=(7, 9), layout="constrained")
for contrast, ax in zip(["97%", "40%", "8%"], axes, strict=True):
    data = make_checkerboard(contrasts=["0%", contrast], random_state=0)
    result = channel_accuracy_map(
        TemporalGPC(),
        MeanCorrector().fit_transform(data.X),
        data.y,
        groups=data.groups,
        n_permutations=59,
        correction="max",
        random_state=0,
    )
    found = np.flatnonzero(result.significant)
    n_planted = np.isin(found, data.informative).sum()
    print(f"{contrast} against 0%, permuting {result.scheme}")
    print(f"  {n_planted} of 8 planted channels found, and {len(found) - n_planted} others")
    # The region, the channels over the visual cortex, is known before the map is seen.
    print(" ", result.compare_region(data.informative))

    ChannelMapDisplay.from_result(result, layout=data.positions, ax=ax)
    ax.set_title(f"{contrast} against 0% (simulated; outlined: significant)")
plt.show()
