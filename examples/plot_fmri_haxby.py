"""
A task-related network in real fMRI
===================================

Twelve runs of one person who viewed blocks of pictures (Haxby et al., 2001, as distributed by
PyMVPA, CC BY-SA 3.0), as a single slice. Group ICA treats the runs as it would subjects. It is
fitted on six, where it also picks the network that best follows the BIDS events; the other six
test that choice.
"""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_fnirs.decomposition import GroupICA

folder = Path(os.environ.get("SKLEARN_FNIRS_DATA", "../shared")) / "data" / "haxby"
runs = sorted(folder.glob("run*_bold_1slice.nii.gz"))
events = sorted(folder.glob("run*_bold_events.tsv"))

if not runs:
    print("The Haxby runs were not found. Set SKLEARN_FNIRS_DATA to the folder of the recordings.")
else:
    ica = GroupICA(n_components=20, events=events[:6]).fit(runs[:6])
    held_out = ica.match_task(runs[6:], events[6:])
    print(f"Network {ica.network_}: adjusted R² of {ica.network_scores_.max():.2f} in training,")
    print(f"{held_out[ica.network_]:.2f} in the new runs, where the best is {held_out.argmax()}")
    print(f"and the median network has {np.median(held_out):.2f}.")

    figure, axes = plt.subplot_mosaic("ms;tt", figsize=(9, 6), layout="constrained")
    network = ica.to_image(ica.components_[ica.network_]).get_fdata()[:, :, 0]
    network[ica.mask_img_.get_fdata()[:, :, 0] == 0] = np.nan
    limit = np.nanmax(np.abs(network))
    picture = axes["m"].imshow(network.T, "RdBu_r", vmin=-limit, vmax=limit, origin="lower")
    axes["m"].set(title=f"Network {ica.network_}", xticks=[], yticks=[], facecolor="0.75")
    figure.colorbar(picture, shrink=0.7, label="Standard deviations")

    axes["s"].bar(range(len(held_out)), held_out, color="0.7")
    axes["s"].bar(ica.network_, held_out[ica.network_], color="C3")
    axes["s"].set(title="Fit to the task in new runs", xlabel="Network", ylabel="Adjusted R²")
    axes["s"].set_xticks(range(0, len(held_out), 2))

    # The blocks start at the same times in every run, so the time courses can be averaged.
    courses = np.array(ica.time_courses(runs[6:]))[:, ica.network_]
    seconds = 2.5 * np.arange(courses.shape[1])
    axes["t"].plot(seconds, courses.T, color="C3", alpha=0.2, linewidth=0.8)
    axes["t"].plot(seconds, courses.mean(axis=0), color="C3")
    for block in pd.read_csv(events[6], sep="\t").itertuples():
        axes["t"].axvspan(block.onset, block.onset + block.duration, color="0.9", zorder=0)
    axes["t"].set(title="Its time course in new runs (grey: pictures)", xlabel="Time (s)")
    plt.show()
