"""
From fMRI runs to a diagnosis
=============================

The whole method of Demirci et al. on a **simulated** two-site study: group ICA, a voxel mask and
projection pursuit. Six networks are planted. One follows the task, and its left half is weaker in
the patients.
"""

# %%
# Find the task's network
# -----------------------
# The network is picked by the fit of its time course to the events, without the labels.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import ProjectionPursuitClassifier
from sklearn_fnirs.datasets import make_fmri_study
from sklearn_fnirs.decomposition import GroupICA
from sklearn_fnirs.feature_selection import RegionalMask, StepwiseMask
from sklearn_fnirs.model_selection import (
    pursuit_comparison,
    pursuit_control_draws,
    pursuit_sites,
    pursuit_sweep,
)
from sklearn_fnirs.plotting import EndPointDisplay, PursuitRatesDisplay

study = make_fmri_study(n_patients=30, n_controls=40, random_state=0)
y = np.where(study.y, "patient", "control")
ica = GroupICA(n_components=10, mask_img=study.mask_img, events=study.events)
maps = ica.fit_transform(study.runs)
recovery = ica.match_template(study.template_img)[ica.network_]
print(f"Network {ica.network_} fits the task (R² = {ica.network_scores_.max():.2f}).")
print(f"Its correlation with the planted network is {recovery:.2f}.")

# %%
# Classify, leaving one subject out
# ---------------------------------
# The table is the result to report, since each training set chose its own number of components.
# The curves show how much that number matters.
classifier = ProjectionPursuitClassifier(mask=StepwiseMask(300), pos_label="patient")
sizes = (4, 6, 10, 14, 20)
sweep = pursuit_sweep(classifier, maps, y, n_components=sizes)
print(sweep)
PursuitRatesDisplay.from_result(sweep)

# %%
# That ICA saw the test subjects, though not their labels. In a pipeline it is fitted in each fold.
print(pursuit_sweep(make_pipeline(ica, classifier), study.runs, y, n_components=sizes, cv=3))

# %%
# What separates the groups
# -------------------------
# The end points of the direction show the planted difference. The regional mask samples the whole
# brain, and is made without the labels.
regional = ProjectionPursuitClassifier(
    n_components=sizes,
    mask=RegionalMask(study.atlas_img, mask_img=study.mask_img),
    pos_label="patient",
).fit(maps, y)
ends = regional.end_point_images(study.mask_img)
lacking = ends["control"].get_fdata() - ends["patient"].get_fdata()
match = np.corrcoef(lacking.ravel(), study.difference_img.get_fdata().ravel())[0, 1]
print(f"Correlation of the end points' difference with the planted one: {match:.2f}")
EndPointDisplay.from_estimator(regional, study.mask_img)

# %%
# Other networks, sites and control groups
# ----------------------------------------
# A network without a group difference detects patients no more often than it raises false alarms.
# Maps from different tasks are compared in the same way.
options = {"n_components": sizes, "false_alarm_rates": [0.1], "cv": 5}
other = ica.subject_maps(study.runs, ica.match_template(study.networks[1]).argmax())
networks = pursuit_comparison(classifier, {"task network": maps, "another": other}, y, **options)
print(networks)
PursuitRatesDisplay.from_result(networks)

# %%
# Site B is noisier, which weakens its maps as the illness does. A threshold learned at one site
# therefore does not hold at the other, and only holding a site out shows it.
sites = pursuit_sites(classifier, maps, y, study.sites, **options)
print(sites)
PursuitRatesDisplay.from_result(sites)

# %%
# The same patients against five random groups of as many controls.
draws = pursuit_control_draws(classifier, maps, y, n_draws=5, **options)
print(draws)
PursuitRatesDisplay.from_result(draws)
plt.show()
