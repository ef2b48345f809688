import nibabel
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import PriorShiftCalibrator, TemporalGPC
from sklearn_fnirs.datasets import make_fmri_study
from sklearn_fnirs.decomposition import GroupICA
from sklearn_fnirs.model_selection import bias_audit, channel_accuracy_map, permutation_test


@pytest.fixture(scope="module")
def study():
    return make_fmri_study(4, 4, shape=(10, 12, 9), n_volumes=30, random_state=0)


def route(study, **options):
    return make_pipeline(GroupICA(3, mask_img=study.mask_img, n_init=1, **options), TemporalGPC())


def test_runs_are_cross_validated_as_in_scikit_learn(study, tmp_path):
    paths = [str(tmp_path / f"{number}.nii") for number in range(8)]
    for run, path in zip(study.runs, paths, strict=True):
        nibabel.save(run, path)
    model = route(study, events=study.events)
    expected = cross_val_predict(model, study.runs, study.y, cv=2, method="predict_proba")
    for runs in (study.runs, paths):
        result = permutation_test(model, runs, study.y, cv=2, n_permutations=0)
        assert_allclose(result.class_proba, expected, atol=1e-4)
    params = {"events": [study.events] * 8}
    model = PriorShiftCalibrator(route(study))
    result = permutation_test(model, study.runs, study.y, cv=2, n_permutations=0, params=params)
    assert_allclose(result.class_proba, expected, atol=1e-4)


def test_a_checkpoint_tells_images_apart(study, tmp_path):
    options = {"cv": 2, "n_permutations": 1, "alpha": 1, "checkpoint": tmp_path / "study.npz"}
    model = route(study, network=0)
    assert np.isfinite(permutation_test(model, study.runs, study.y, **options).pvalue)
    with pytest.raises(ValueError, match="differs in X"):
        permutation_test(model, study.runs[::-1], study.y, **options)


def test_what_needs_numbers_says_how_to_get_them(study):
    for function in (bias_audit, channel_accuracy_map):
        with pytest.raises(TypeError, match="GroupICA"):
            function(route(study), study.runs, study.y)
    with pytest.raises(TypeError, match="GroupICA"):
        permutation_test(TemporalGPC(), study.runs, study.y)
    with pytest.raises(TypeError, match="GroupICA"):
        TemporalGPC().fit(study.runs, study.y)
