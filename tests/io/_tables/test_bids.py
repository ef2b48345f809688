import json

import mne
import mne_bids
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_fnirs.datasets import write_nback_exports
from sklearn_fnirs.io import Preprocessing, load_study

EVENTS = [("onset", "duration", "trial_type"), (10, 30, "left"), (70, 30, "right")]


@pytest.fixture
def root(files):
    """Two subjects, whose events are inherited from the top of the folder."""
    for name in ("sub-01", "sub-02"):
        files.snirf(f"{name}/nirs/{name}_task-tap_nirs.snirf", unit=None)
    files.text("task-tap_events.tsv", EVENTS, "\t")
    return files.folder


def test_folder_written_by_mne_bids_equals_its_source(tmp_path):
    table = write_nback_exports(tmp_path / "a", 1, 1, file_format="snirf", signal="intensity")
    for subject in ("01", "02"):
        path = tmp_path / f"a/sub-{subject}/sub-{subject}.snirf"
        raw = mne.io.read_raw_snirf(path, verbose="error")
        raw.info["bads"] = raw.ch_names[2:4]
        target = mne_bids.BIDSPath(subject, task="nback", root=tmp_path / "b", datatype="nirs")
        mne_bids.write_raw_bids(raw, target, verbose="error")
    study, source = load_study(tmp_path / "b"), load_study(table)
    source.X[:, 1] = np.nan
    assert_allclose(study.X, source.X)
    assert study.y.tolist() == ["1", "2", "1", "2"]


def test_label_comes_from_participants_or_else_the_events(files, root):
    study = load_study(root)
    assert study.y.tolist() == ["left", "right"] * 2
    assert_array_equal(load_study(root, recipe=study.recipe).y, study.y)
    rows = [("participant_id", "group", "age"), ("sub-01", "ADHD", 9), ("sub-02", "HC", "n/a")]
    table = files.text("participants.tsv", rows, "\t")
    for study in load_study(root), load_study(table):
        assert study.y.tolist() == ["ADHD", "ADHD", "HC", "HC"]
        assert_array_equal(study.covariates["age"], [9, 9, np.nan, np.nan])
    assert load_study(root, label="condition").y.tolist() == ["left", "right"] * 2


def test_nearest_sidecars_win(files, root):
    before = load_study(root)
    swapped = [EVENTS[0], (10, 30, "right"), (70, 30, "left")]
    files.text("sub-02/nirs/sub-02_task-tap_events.tsv", swapped, "\t")
    rows = [(f"ch{n}", "NIRSCWHBO", "mmol/L", "bad" if n == 2 else "good") for n in range(4)]
    files.text("task-tap_channels.tsv", [("name", "type", "units", "status"), *rows], "\t")
    before.X[:, 2] = np.nan
    assert_allclose(load_study(root).X, 1000 * before.X[[0, 1, 3, 2]])


def test_different_filters_are_refused(files, root):
    sidecar = {"SoftwareFilters": {"Lowpass": {"cutoff (Hz)": 0.1}}, "HardwareFilters": "n/a"}
    files.path("sub-02/nirs/sub-02_task-tap_nirs.json").write_text(json.dumps(sidecar))
    with pytest.raises(ValueError, match=r"Subject sub-02: .*filters is .*Lowpass"):
        load_study(root)


def test_tasks_keep_their_conditions_apart_and_rest_is_left_out(files, root):
    for name in ("sub-01", "sub-02"):
        for task in ("grip", "rest"):
            files.snirf(f"{name}/nirs/{name}_task-{task}_nirs.snirf", unit=None, events={})
    files.text("task-grip_events.tsv", EVENTS[:2], "\t")
    study = load_study(root)
    assert study.condition[:3].tolist() == ["grip/left", "tap/left", "tap/right"]
    assert "Task 'rest' has no events, and was left out." in study.quality["notes"]


def test_nobody_is_dropped_silently(files, root):
    files.text("participants.tsv", [["participant_id"], ["sub-01"]])
    with pytest.raises(ValueError, match="no row for sub-02"):
        load_study(root)
    files.text("participants.tsv", [["participant_id"], ["sub-01"], ["sub-02"], ["sub-03"]])
    study = load_study(root)
    assert set(study.groups) == {"sub-01", "sub-02"}
    assert "Left out (no fNIRS recording): sub-03." in study.quality["notes"]


def test_acquisitions_are_not_averaged(files):
    for name in ("sub-01", "sub-02"):
        for side in ("left", "right"):
            files.snirf(f"{name}/nirs/{name}_task-a_acq-{side}_nirs.snirf")
    with pytest.raises(ValueError, match="acquisitions left, right are not averaged"):
        load_study(files.folder)
    files.text("participants.tsv", [("participant_id", "group"), (1, "a"), (2, "b")], "\t")
    study = load_study(files.folder)
    assert study.condition.tolist() == ["left/task", "right/task"] * 2
    assert_allclose(study.X[1], load_study(next(files.folder.glob("sub-01/*/*right*"))).X[0])


def test_levels_spell_out_the_codes(files, root):
    rows = [("participant_id", "group", "hand", "pain"), ("sub-01", 1, 1, 0), ("sub-02", 2, 2, 4)]
    files.text("participants.tsv", rows, "\t")
    levels = {
        "group": {"1": "patient", "2": {"Description": "control"}},
        "hand": {"1": "left", "2": "right"},
        "pain": {"0": "none", "10": "worst"},
    }
    files.path("participants.json").write_text(
        json.dumps({k: {"Levels": v} for k, v in levels.items()})
    )
    study = load_study(root)
    assert study.y[::2].tolist() == ["patient", "control"]
    assert study.covariates[::2].to_dict("list") == {"hand": ["left", "right"], "pain": [0, 4]}


def test_sessions_have_their_own_scores_and_are_not_pooled_by_a_pattern(files):
    for number in (1, 2):
        name = f"sub-{number}"
        for visit in ("01", "02"):
            files.snirf(f"{name}/ses-{visit}/nirs/{name}_ses-{visit}_task-a_nirs.snirf")
        rows = [("session_id", "hamd"), ("ses-01", 20 + number), ("ses-02", number)]
        files.text(f"{name}/{name}_sessions.tsv", rows, "\t")
    assert load_study(files.folder, Preprocessing(session=2), score="hamd").y.tolist() == [1, 2]
    assert load_study(files.folder, label="session").y.tolist() == ["01", "02"] * 2
    with pytest.raises(ValueError, match="sessions 01, 02, which are not averaged"):
        load_study(files.text("t.csv", [("subject", "file"), (1, "sub-1/*/nirs/*.snirf")]))


def test_rest_is_chosen_among_the_tasks(files, root):
    for name in ("sub-01", "sub-02"):
        files.snirf(f"{name}/nirs/{name}_task-rest_nirs.snirf", files.noise(4, 3000), events={})
    study = load_study(root, Preprocessing(preset="rest"))
    assert (study.kind, len(study.X)) == ("continuous", 2)
    assert "Task 'tap' is not rest, and was left out." in study.quality["notes"]


def test_sidecars_apply_however_the_recording_is_named(files, root, monkeypatch):
    run = "sub-01/nirs/sub-01_task-tap_nirs.snirf"
    rows = [("name", "status"), ("S1_D1 hbo", "bad")]
    files.text("sub-01/nirs/sub-01_task-tap_channels.tsv", rows, "\t")
    whole = load_study(root)
    assert np.isnan(whole.X[:2, 0]).all()
    table = files.text("listed.csv", [("subject", "file"), ("a", run)])
    monkeypatch.chdir(root / "sub-01/nirs")
    for source in (root / run, root / "sub-01", table, "sub-01_task-tap_nirs.snirf"):
        assert_allclose(load_study(source, recipe=whole.recipe).X, whole.X[:2])
