import nibabel
import numpy as np
import pytest
from nilearn.masking import apply_mask
from scipy.stats import ttest_ind

from sklearn_fnirs.datasets import make_fmri_study

SMALL = {"shape": (12, 14, 10), "n_volumes": 40, "n_networks": 3, "random_state": 0}


@pytest.mark.parametrize("effect_size", [0, 0.5])
def test_groups_differ_in_the_planted_blob_only(effect_size):
    study = make_fmri_study(20, 20, effect_size=effect_size, site_effect=0, **SMALL)
    blob = apply_mask(study.difference_img, study.mask_img)
    places = np.array([blob, study.networks[0] - blob, *study.networks[1:]])
    power = np.array([(apply_mask(run, study.mask_img) @ places.T).std(0) for run in study.runs])
    t = ttest_ind(power[study.y == 1], power[study.y == 0]).statistic
    assert (np.abs(t) > 4).tolist() == [effect_size > 0, False, False, False]


def test_sites_differ_in_gain_and_are_balanced():
    study = make_fmri_study(4, 6, **SMALL)
    levels = np.array([apply_mask(run, study.mask_img).mean() for run in study.runs])
    second = study.sites == "B"
    assert levels[second].mean() / levels[~second].mean() == pytest.approx(1.2, abs=0.01)
    assert np.bincount(study.y[second]).tolist() == [3, 2]


def test_files_hold_the_same_runs_and_are_never_overwritten(tmp_path):
    written = make_fmri_study(1, 1, directory=tmp_path, **SMALL)
    for path, run in zip(written.runs, make_fmri_study(1, 1, **SMALL).runs, strict=True):
        np.testing.assert_array_equal(nibabel.load(path).get_fdata(), run.get_fdata())
        assert nibabel.load(path).header.get_zooms()[3] == written.t_r
    with pytest.raises(FileExistsError):
        make_fmri_study(1, 1, directory=tmp_path, **SMALL)
