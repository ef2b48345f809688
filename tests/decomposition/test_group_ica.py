import pickle
import tracemalloc

import mne
import nibabel
import numpy as np
import pandas as pd
import pytest
from nilearn.decomposition import CanICA
from nilearn.masking import apply_mask
from scipy.optimize import linear_sum_assignment
from scipy.stats import skew
from sklearn.base import clone
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import sklearn_fnirs
from sklearn_fnirs.datasets import make_fmri_study
from sklearn_fnirs.decomposition import GroupICA
from sklearn_fnirs.feature_selection import StepwiseMask


@pytest.fixture(scope="module")
def study():
    return make_fmri_study(
        20, 20, shape=(14, 16, 12), n_volumes=60, n_networks=4, effect_size=0.6, random_state=0
    )


@pytest.fixture(scope="module")
def ica(study):
    return GroupICA(4, mask_img=study.mask_img, n_init=2).fit(study.runs)


def recovery(planted, found):
    match = np.abs(np.corrcoef(planted, found)[: len(planted), len(planted) :])
    return match[linear_sum_assignment(match, maximize=True)]


@estimator_checks.parametrize_with_checks([GroupICA(n_init=1)])
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_feature_names():
    estimator_checks.check_dataframe_column_names_consistency("GroupICA", GroupICA(n_init=1))
    estimator_checks.check_set_output_transform_pandas("GroupICA", GroupICA(n_init=1))


@pytest.mark.filterwarnings("ignore")
def test_planted_networks_are_recovered_at_least_as_well_as_by_canica(study, ica):
    peer = CanICA(study.mask_img, 4, smoothing_fwhm=None, n_init=2, random_state=0).fit(study.runs)
    ours = recovery(study.networks, ica.components_)
    assert ours.min() > 0.95
    assert ours.mean() >= recovery(study.networks, peer.components_).mean()


def test_denoising_spares_widespread_networks():
    rng = np.random.default_rng(0)
    maps = rng.laplace(size=(3, 1000))
    runs = maps.T @ rng.normal(size=(8, 3, 50)) + rng.normal(size=(8, 1000, 50))
    found = GroupICA(3, standardize=False, n_init=1).fit(runs.reshape(8, 10, 10, 10, 50))
    assert recovery(maps, found.components_).min() > 0.97


def test_order_and_sign_do_not_depend_on_seed_or_order_of_runs(study, ica):
    again = clone(ica).set_params(random_state=7).fit(study.runs[::-1])
    assert np.corrcoef(ica.components_, again.components_).diagonal(4).min() > 0.995
    assert (skew(ica.components_, axis=1) > 0).all()


def test_new_subjects_get_their_own_maps_and_time_courses():
    rng = np.random.default_rng(0)
    maps = rng.exponential(size=(3, 400)) ** 2 * [[3], [2], [1]]
    courses = rng.normal(size=(7, 3, 80))
    ica = GroupICA(3, detrend=False, standardize=False, ridge=0).fit(maps.T @ courses[:6])
    own = maps + rng.normal(0, 1, maps.shape)
    new = [own.T @ courses[6]]
    # Strongest first, and with the planted signs.
    assert np.corrcoef(ica.time_courses(new)[0], courses[6]).diagonal(3).min() > 0.99
    deviations = ica.subject_maps(new)[0] / courses[6].std(axis=1)[:, None] - maps
    assert np.corrcoef(deviations, own - maps).diagonal(3).min() > 0.8


def test_template_and_task_pick_the_planted_network(study, ica, tmp_path):
    study.events.to_csv(tmp_path / "events.tsv", sep="\t", index=False, encoding="utf-8-sig")
    expected = np.corrcoef(study.networks[0], ica.components_)[0, 1:].argmax()
    for choice in ({"template": study.template_img}, {"events": tmp_path / "events.tsv"}):
        picked = clone(ica).set_params(**choice).fit(study.runs)
        assert picked.network_ == expected
    np.testing.assert_array_equal(
        picked.transform(study.runs[:2]), ica.transform(study.runs[:2])[:, expected]
    )
    assert np.sort(picked.network_scores_)[-2] < 0.1 < 0.3 < picked.network_scores_.max()


def test_paths_images_and_arrays_agree(study, tmp_path):
    runs, paths = study.runs[:4], [str(tmp_path / f"{i}.nii.gz") for i in range(4)]
    for run, path in zip(runs, paths, strict=True):
        run.to_filename(path)
    arrays = np.array([run.dataobj for run in runs])
    arrays.flags.writeable = False
    channels = np.array([apply_mask(run, study.mask_img).T for run in runs])
    expected = GroupICA(4, n_init=1).fit_transform(runs)
    for same in (paths, pd.Series(paths), np.array(paths), arrays, arrays * 1e-7, channels):
        fitted = pickle.loads(pickle.dumps(GroupICA(4, n_init=1).fit(same)))
        np.testing.assert_allclose(fitted.transform(same), expected, atol=2e-3)


def test_images_follow_nilearns_voxel_order(study, ica):
    image = ica.to_image(ica.components_)
    np.testing.assert_allclose(apply_mask(image, ica.mask_img_), ica.components_, atol=1e-5)
    np.testing.assert_allclose(image.affine, study.mask_img.affine)


def test_memory_does_not_grow_with_the_cohort(study, ica):
    peaks = []
    for n_copies in (1, 5):
        tracemalloc.start()
        clone(ica).fit(study.runs[:20] * n_copies)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_training_runs_are_recognised(study):
    fitted = GroupICA(2, n_init=1).fit(study.runs[:3])
    assert fitted.was_fitted_on(study.runs[1:5]).tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    "name", ["ProjectionPursuitClassifier", "TemporalGPC", "OptodeMultiKernelGPC"]
)
def test_pipeline_classifies_subjects_that_ica_never_saw(study, ica, name):
    template = None if name == "OptodeMultiKernelGPC" else study.template_img
    model = make_pipeline(clone(ica).set_params(template=template), getattr(sklearn_fnirs, name)())
    scores = cross_validate(
        model, study.runs, study.y, scoring="roc_auc", cv=4, error_score="raise"
    )
    assert scores["test_score"].mean() > 0.8


def test_a_split_network_keeps_its_group_difference():
    study = make_fmri_study(random_state=0)
    ica = GroupICA(20, template=study.template_img, n_init=2).fit(study.runs)
    model = sklearn_fnirs.ProjectionPursuitClassifier(mask=StepwiseMask(300))
    damped, plain = (
        cross_validate(model, maps, study.y, scoring="roc_auc")["test_score"].mean()
        for maps in [ica.set_params(ridge=ridge).transform(study.runs) for ridge in (0.5, 0)]
    )
    assert damped > max(plain, 0.75)


def test_cross_validation_splits_each_runs_events(study, ica):
    model = make_pipeline(clone(ica), sklearn_fnirs.ProjectionPursuitClassifier())
    params = {"groupica__events": [study.events] * 40}
    result = cross_validate(model, study.runs, study.y, cv=2, params=params, return_estimator=True)
    assert all(each[0].network_scores_.max() > 0.3 for each in result["estimator"])


def test_fnirs_epochs_give_maps_or_time_courses():
    X = np.random.default_rng(0).normal(size=(10, 8, 50))
    X[:, 3] = 1.0
    ica = GroupICA(n_init=1).fit(X)
    assert ica.transform(X).shape == (10, 7, 8)
    assert ica.set_params(output="time_courses").transform(X).shape == (10, 7, 50)
    ragged = [X[0], X[1, :, :30]]
    assert [each.shape for each in ica.time_courses(ragged)] == [(7, 50), (7, 30)]
    with pytest.raises(ValueError, match="differ in length"):
        ica.transform(ragged)
    with pytest.raises(ValueError, match="8 channels"):
        ica.transform(X[:, :5])


def test_bad_runs_are_named(study, ica, tmp_path):
    good, volumes = study.runs[0], study.runs[0].get_fdata().copy()
    volumes[7, 8, 6, 30] = np.nan
    good.to_filename(tmp_path / "cut.nii.gz")
    (tmp_path / "cut.nii.gz").write_bytes((tmp_path / "cut.nii.gz").read_bytes()[:40_000])
    for message, bad in [
        ("Run 1 has the affine", nibabel.Nifti1Image(good.dataobj, np.eye(4))),
        ("Run 1 has shape", good.slicer[1:]),
        ("Run 1 .* must be a 4-D image", study.mask_img),
        (r"Run 1 holds NaN .* \[7, 8, 6\]", nibabel.Nifti1Image(volumes, good.affine)),
        ("Run 1 is damaged", tmp_path / "cut.nii.gz"),
    ]:
        for call in (GroupICA(2).fit, clone(ica).fit, ica.transform):
            with pytest.raises(ValueError, match=message):
                call([good, bad])


def test_bad_settings_are_named(study):
    empty = nibabel.Nifti1Image(np.zeros(study.mask_img.shape), study.mask_img.affine)
    for message, options in [
        ("mask_img is empty", {"mask_img": empty}),
        ("template is constant", {"template": empty}),
        ("template has shape", {"template": study.template_img.slicer[1:]}),
        ("Give only one", {"network": 0, "events": study.events}),
        ("network must be", {"network": 2}),
        ("columns onset and duration", {"events": study.events[["onset"]]}),
        ("2 runs but 3 events", {"events": [study.events] * 3}),
        ("onsets are seconds", {"events": study.events.assign(onset=8000.0)}),
    ]:
        with pytest.raises(ValueError, match=message):
            GroupICA(2, n_init=1, **options).fit(study.runs[:2])
    with pytest.raises(ValueError, match="applies to 4-D runs"):
        GroupICA(2, mask_img=study.mask_img).fit(np.ones((3, 8, 20)))
    unitless = nibabel.Nifti1Image(study.runs[0].dataobj, study.runs[0].affine)
    with pytest.raises(ValueError, match="Pass t_r"):
        GroupICA(2, events=study.events).fit([unitless])


@pytest.mark.parametrize(("kind", "mask"), [("1slice", None), ("25mm", "mask_25mm_brain.nii.gz")])
def test_task_network_of_real_runs_replicates_in_new_ones(shared, kind, mask):
    folder = shared / "data" / "haxby"
    runs, events = sorted(folder.glob(f"run*{kind}.nii.gz")), sorted(folder.glob("*.tsv"))
    ica = GroupICA(mask_img=mask and folder / mask, events=events[:6]).fit(runs[:6])
    held_out = ica.match_task(runs[6:], events[6:])
    assert held_out.argmax() == ica.network_
    assert held_out.max() > 2 * np.median(held_out)


def test_epochs_with_their_channels_in_another_order_are_refused(epochs):
    X, y = epochs()
    data = mne.EpochsArray(X, mne.create_info(list("abcd"), 10.0, "hbo"), verbose="error")
    fitted = GroupICA(2).fit(data, y)
    np.testing.assert_array_equal(fitted.transform(data), fitted.transform(X))
    with pytest.raises(ValueError, match="same order"):
        fitted.transform(data.reorder_channels(list("dcba")))
