"""
Which part of the spectrum carries the diagnosis?
=================================================

With ``frequency_bands``, the evidence gives each band its own weight. In this **simulated** cohort
the classes differ in the slow haemodynamic response, and not in breathing or pulse.
"""

import matplotlib.pyplot as plt

from sklearn_fnirs import TemporalGPC
from sklearn_fnirs.datasets import make_nback

cohort = make_nback(100, 100, random_state=0)
bands = {
    "response": (0, 0.06),
    "Mayer waves": (0.06, 0.15),
    "breathing": (0.15, 0.6),
    "pulse": (0.6, 2),
}
model = TemporalGPC(frequency_bands=list(bands.values()), sfreq=cohort.sfreq)
model.fit(cohort.X[:, cohort.informative], cohort.y)

_, ax = plt.subplots(figsize=(6, 3), layout="constrained")
names = [f"{name}\n{low} to {high} Hz" for name, (low, high) in bands.items()]
ax.bar(names, model.band_weights_)
ax.set(ylabel="share of the kernel", title="Simulated n-back cohort")
print(dict(zip(bands, model.band_weights_.round(2).tolist(), strict=True)))
