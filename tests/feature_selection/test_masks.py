import mne
import nibabel
import numpy as np
import pytest
from nilearn.masking import apply_mask
from sklearn.feature_selection import SelectKBest
from sklearn.utils import estimator_checks

from sklearn_fnirs.feature_selection import RegionalMask, StepwiseMask


@estimator_checks.parametrize_with_checks([StepwiseMask(), StepwiseMask(2), RegionalMask()])
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("mask", [StepwiseMask(2), RegionalMask()])
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_feature_names(mask, check):
    check(type(mask).__name__, mask)


@pytest.fixture
def cohort():
    X, y = np.random.default_rng(0).normal(size=(70, 4000)), np.arange(70) % 2
    X[y == 1, :200] += np.tile([0.8, -0.8], 100)
    return X, y


def test_stepwise_finds_differences_of_both_signs_nearly_as_well_as_a_t_test(cohort):
    support = StepwiseMask(300).fit(*cohort).get_support()
    assert support.sum() == 300
    assert support[:200].sum() > 0.9 * SelectKBest(k=300).fit(*cohort).get_support()[:200].sum()


def test_stepwise_ignores_scale_constant_voxels_and_label_names(cohort):
    X, y = cohort
    X[:, -500:] = 0.1
    expected = StepwiseMask(300).fit(X, y).support_
    rescaled = StepwiseMask(300).fit(X * np.logspace(-7, 3, 4000), np.array(["z", "a"])[y])
    np.testing.assert_array_equal(rescaled.support_, expected)
    assert not expected[-500:].any()


def test_stepwise_works_with_classes_smaller_than_a_subset(cohort):
    X, y = cohort[0][:12], cohort[1][:12]
    X[y == 1, 200:220] += 6
    assert StepwiseMask(40).fit(X, y).support_[200:220].all()


def test_epochs_and_flat_input_agree(cohort):
    X, y = cohort
    for mask in (StepwiseMask(50), RegionalMask()):
        flat = mask.fit_transform(X, y)
        np.testing.assert_array_equal(mask.fit_transform(X.reshape(70, 8, 500), y), flat)


@pytest.fixture
def images():
    rng = np.random.default_rng(0)
    atlas = rng.choice([0, 3, 7, 2001], (9, 8, 7)).astype(np.int16)
    brain = (rng.random(atlas.shape) < 0.7).astype(np.uint8)
    maps = rng.normal(size=(*atlas.shape, 10))
    return [nibabel.Nifti1Image(each, np.eye(4)) for each in (atlas, brain, maps)]


def test_regional_keeps_the_top_tenth_of_each_region_in_nilearns_voxel_order(images):
    atlas, brain, maps = images
    X, regions = apply_mask(maps, brain), apply_mask(atlas, brain)
    support = RegionalMask(atlas, mask_img=brain).fit(X).support_
    assert not support[regions == 0].any()
    for region in (3, 7, 2001):
        means, kept = X.mean(axis=0)[regions == region], support[regions == region]
        assert kept.sum() == np.ceil(len(kept) / 10)
        assert means[kept].min() > means[~kept].max()
    np.testing.assert_array_equal(RegionalMask(regions).fit(X, np.arange(10)).support_, support)


def test_regional_names_what_is_wrong(images):
    atlas, brain, maps = images
    X, labels = apply_mask(maps, brain), atlas.get_fdata()
    for message, bad_atlas, mask_img in [
        ("affine", nibabel.Nifti1Image(labels, np.diag([2, 2, 2, 1])), brain),
        ("has shape", atlas.slicer[:5], brain),
        ("Pass as mask_img", atlas, None),
        ("would be empty", nibabel.Nifti1Image(0 * labels, np.eye(4)), brain),
        ("mask_img is empty", atlas, nibabel.Nifti1Image(0 * labels, np.eye(4))),
        ("fractions", nibabel.Nifti1Image(labels / 2, np.eye(4)), brain),
    ]:
        with pytest.raises(ValueError, match=message):
            RegionalMask(bad_atlas, mask_img=mask_img).fit(X)
    X[2, 5] = np.nan
    with pytest.raises(ValueError, match="NaN, first in sample 2, feature 5"):
        RegionalMask().fit(X)


def test_every_region_of_a_real_atlas_contributes(shared):
    folder = shared / "data" / "haxby"
    brain = folder / "mask_25mm_brain.nii.gz"
    X = apply_mask(folder / "run01_bold_25mm.nii.gz", brain)
    mask = RegionalMask(folder / "mask_25mm_hoc.nii.gz", mask_img=brain).fit(X)
    assert set(mask.regions_[mask.support_]) == set(mask.regions_) - {0}


def test_epochs_with_their_channels_in_another_order_are_refused(epochs):
    X, y = epochs()
    data = mne.EpochsArray(X, mne.create_info(list("abcd"), 10.0, "hbo"), verbose="error")
    fitted = StepwiseMask(10).fit(data, y)
    np.testing.assert_array_equal(fitted.transform(data), fitted.transform(X))
    with pytest.raises(ValueError, match="same order"):
        fitted.transform(data.reorder_channels(list("dcba")))
