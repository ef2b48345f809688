import subprocess
import sys

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_fnirs.io import Preprocessing, load_study

X = np.random.default_rng(0).normal(size=(4, 2, 10))
VERSION_1 = {
    "format_version": 1,
    "X": X,
    "y": ["a", "b", "a", "b"],
    "groups": [1, 1, 2, 2],
    "sfreq": 2.0,
    "tmin": -1.0,
    "ch_names": ["HbO1", "HbR1"],
    "age": [30, 30, 41, 41],
}


@pytest.fixture
def npz(tmp_path):
    def write(**changes):
        arrays = {key: value for key, value in (VERSION_1 | changes).items() if value is not None}
        np.savez(tmp_path / "a.npz", **arrays)
        return tmp_path / "a.npz"

    return write


def test_real_npz_is_taken_as_it_is(shared):
    path = shared / "data/tufts_nback/epochs.npz"
    study, stored = load_study(path), np.load(path)
    for name in ("X", "y", "groups", "ch_names"):
        assert_array_equal(getattr(study, name), stored[name])
    assert_array_equal(study.covariates["block"], stored["block"])


def test_npz_needs_no_mne(npz):
    code = "import sys; from sklearn_fnirs.io import load_study; load_study(sys.argv[1]); "
    code += "sys.exit(bool({'mne', 'h5py', 'openpyxl'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code, npz()]).returncode == 0


def test_saved_study_loads_unchanged_and_overwrites_nothing(npz, tmp_path):
    study = load_study(npz(site=["x", "x", "", ""], positions=np.eye(2)))
    study.save(tmp_path / "b.npz")
    again = load_study(tmp_path / "b.npz")
    for name in ("X", "y", "groups", "ch_names", "positions", "times"):
        assert_array_equal(getattr(again, name), getattr(study, name))
    pd.testing.assert_frame_equal(again.covariates, study.covariates)
    with pytest.raises(FileExistsError):
        study.save(tmp_path / "b.npz")


def test_options_apply_only_when_asked_and_again_through_the_recipe(npz):
    options = Preprocessing(window=(0, 2), baseline=(-1, 0), chromophore="hbr", conditions=["b"])
    study = load_study(npz(), options)
    assert_allclose(study.X, X[1::2, 1:, 2:6] - X[1::2, 1:, :2].mean(axis=2, keepdims=True))
    swapped = npz(X=X[:, ::-1], ch_names=["HbR1", "HbO1"])
    assert_array_equal(load_study(swapped, recipe=study.recipe).X, study.X)
    unlabelled = load_study(npz(y=None), recipe=study.recipe)
    assert (unlabelled.y, len(unlabelled.X)) == (None, 4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ch_names": ["HbO1", "other"]}, "Missing channels: HbR1"),
        ({"tmin": 2.0}, "do not cover"),
        ({"unit": "µM"}, "unit is µM"),
        ({"sfreq": 0.5}, "too slow"),
        ({"y": np.array(["a", None] * 2)}, "Python objects"),
        ({"y": ["a"]}, "y has shape"),
        ({"groups": ["a", "", "b", "b"]}, "row 1: no subject"),
        ({"X": X[0, 0]}, "X must be"),
        ({"X": X[:, :, 0]}, "holds a table of features"),
        ({"visit": ["pre", "", "pre", ""]}, "rows 1, 3: no visit"),
        ({"X": None}, "no array 'X'"),
        ({"format_version": 2}, "later release"),
    ],
)
def test_unsuitable_npz_is_refused(npz, changes, message):
    recipe = load_study(npz()).recipe
    with pytest.raises(ValueError, match=message):
        load_study(npz(**changes), recipe=recipe)


def save_epochs(path, data, metadata=None):
    info = mne.create_info(["S1_D1 hbo", "S1_D1 hbr"], 2.0, ["hbo", "hbr"])
    info["bads"] = ["S1_D1 hbr"]
    events = np.column_stack([np.arange(4) * 20, np.zeros(4, int), [1, 2, 1, 2]])
    with mne.use_log_level("error"):
        epochs = mne.EpochsArray(data * 1e-6, info, events, -1, {"a": 1, "b": 2}, metadata=metadata)
        epochs.save(path)
    return path


def test_epochs_file_gives_labels_subjects_and_bad_channels(tmp_path):
    metadata = pd.DataFrame({"Subject": [1, 1, 2, 2], "name": "Zyxwv", "age": [30, 30, 41, 41]})
    study = load_study(save_epochs(tmp_path / "a-epo.fif", X, metadata))
    assert_allclose(study.X[:, 0], X[:, 0], rtol=1e-6)
    assert np.isnan(study.X[:, 1]).all()
    assert (study.y.tolist(), study.groups.tolist()) == (list("abab"), list("1122"))
    assert list(study.covariates) == ["age"]
    metadata["diagnosis"] = list("ppcc")
    assert load_study(save_epochs(tmp_path / "b-epo.fif", X, metadata)).y.tolist() == list("ppcc")


def test_one_epochs_file_per_subject_is_averaged_by_condition(files):
    paths = [save_epochs(files.path(f"{gain}-epo.fif"), gain * X) for gain in (1, 2)]
    study = load_study(files.table(paths), Preprocessing(mean_correction=False))
    assert_allclose(study.X[2:, 0], X[:2, 0] + X[2:, 0], atol=1e-6)
