"""
Experiment 2: patients and controls
===================================

The second experiment of Hahn et al. (2013), on a **simulated** cohort of 40 patients and 40
controls in a 2-back task: which channels tell the groups apart, and how well do all together?
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import AnovaTimeSelector, OptodeMultiKernelGPC, TemporalGPC
from sklearn_fnirs.datasets import make_nback
from sklearn_fnirs.model_selection import channel_accuracy_map, permutation_test
from sklearn_fnirs.plotting import ChannelMapDisplay
from sklearn_fnirs.preprocessing import MeanCorrector

data = make_nback(random_state=0)
# Mean correction looks at one sample at a time, so it cannot leak and may come before the folds.
X = MeanCorrector().fit_transform(data.X)

# %%
# The accuracy map
# ----------------
# Time points are selected anew in every fold and for every permutation. To be quick, this example
# takes 39 permutations and the max-statistic correction; for a paper, use the defaults.
accuracy_map = channel_accuracy_map(
    make_pipeline(AnovaTimeSelector(), TemporalGPC()),
    X,
    data.y,
    ch_names=data.ch_names,
    n_permutations=39,
    correction="max",
    random_state=0,
)
print(accuracy_map)
print("Planted:", *np.array(data.ch_names)[data.informative])

display = ChannelMapDisplay.from_result(accuracy_map, layout=data.positions)
display.ax_.set_title("Simulated cohort; outlined: significant")

# %%
# All channels together
# ---------------------
# The permutation test decides whether the classifier is above chance. The intervals say how
# precisely 80 subjects measure each rate.
result = permutation_test(
    OptodeMultiKernelGPC(), X, data.y, pos_label="patient", n_permutations=39, random_state=0
)
print(result, result.report(), sep="\n\n")
plt.show()
