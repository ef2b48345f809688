import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_fnirs.io import Preprocessing, load_study

REST = Preprocessing(preset="rest")


def record(files, name, seconds=240, events=(), data=None):
    data = files.noise(4, 5 * seconds) if data is None else data
    return files.snirf(name, data, sfreq=5, events=dict(events))


def test_slow_waves_remain_of_drift_breathing_pulse_and_a_jolt(files):
    times = np.arange(3000) / 5
    slow = np.sin(2 * np.pi * np.outer([0.03, 0.04, 0.05, 0.06], times))
    data = slow + times / 30 + sum(np.sin(2 * np.pi * hertz * times) for hertz in (0.25, 1.1))
    data[:, 1500:] += 30
    study = load_study(record(files, "a.snirf", data=data + files.noise(4, 3000)), REST)
    assert (study.kind, study.sfreq, study.X.shape) == ("continuous", 1, (1, 4, 600))
    seen = ~np.isnan(study.X[0, 0])
    assert not seen[299:301].any()
    assert study.quality["subjects"]["recording"]["seconds"] == seen.sum() > 590
    for found, truth in zip(study.X[0], slow[:, ::5], strict=True):
        assert np.corrcoef(found[seen], truth[seen])[0, 1] > 0.9


def test_length_is_no_feature(files):
    paths = [record(files, f"{n}.snirf", seconds) for n, seconds in enumerate([100, 400, 110, 390])]
    study = load_study(files.table(paths), REST)
    assert study.X.shape == (4, 4, 100)
    assert np.isfinite(study.X).all()
    assert_array_equal(load_study(paths[1], recipe=study.recipe).X[0], study.X[1])
    shorter = load_study(record(files, "new.snirf", 80), recipe=study.recipe)
    assert np.isnan(shorter.X[0, 0]).tolist() == [False] * 80 + [True] * 20
    with pytest.raises(ValueError, match="holds 40 s of rest"):
        load_study(record(files, "new.snirf", 40), recipe=study.recipe)


def test_one_recording_that_was_cut_off_does_not_shorten_twenty(files):
    lengths = [70] + [150] * 20
    paths = [record(files, f"{n}.snirf", data=files.noise(1, 5 * s)) for n, s in enumerate(lengths)]
    assert load_study(files.table(paths), REST).X.shape[2] == 150


@pytest.mark.parametrize(
    ("events", "seconds"),
    [
        ({}, 480),
        ({"1": [(20, 420, 1)]}, 420),
        ({"1": [(20, 0, 1), (440, 0, 1)]}, 420),
        ({"1": [(20, 0, 1)], "2": [(440, 0, 1)]}, 420),
        ({"9": [(2, 0, 1)], "1": [(20, 0, 1), (440, 0, 1)]}, 420),
        ({"1": [(20, 0, 1)]}, 460),
    ],
)
def test_what_looks_like_rest_is_asked_about(files, events, seconds):
    path = record(files, "a.snirf", 480, events)
    with pytest.raises(ValueError, match="--preset rest"):
        load_study(path)
    assert load_study(path, REST).X.shape == (1, 4, seconds)


def test_one_long_task_is_analysed_whole_if_the_user_says_so(files):
    path = record(files, "a.snirf", 480, {"1": [(20, 420, 1)]})
    assert load_study(path, Preprocessing(preset="block")).times[-1] > 420


def test_what_is_called_rest_is_recognised(files):
    named = record(files, "p1_resting.snirf")
    marked = record(files, "a.snirf", events={"Rest": [(10, 200, 1)]})
    assert load_study(named).kind == load_study(marked).kind == "continuous"


def test_a_subject_with_both_gives_the_recordings_that_are_asked_for(files):
    task, rest = files.snirf("s/task.snirf", sfreq=5), record(files, "s/rest.snirf")
    table = files.table([files.folder / "s"])
    assert_array_equal(load_study(table).X, load_study(task).X)
    assert_array_equal(load_study(table, REST).X, load_study(rest, REST).X)


def test_conditions_of_rest_and_marked_movements(files):
    events = {"open": [(0, 200, 1)], "closed": [(200, 200, 1)], "BAD_motion": [(250, 20, 1)]}
    study = load_study(record(files, "a.snirf", 400, events), REST)
    assert study.condition.tolist() == ["closed", "open"]
    assert_allclose(np.flatnonzero(np.isnan(study.X[0, 0])), np.arange(50, 71))
    assert np.isfinite(study.X[1]).all()


def test_ready_made_rest_is_only_cut_to_one_length(files):
    X = files.noise(12, 200).reshape(4, 3, 200)
    X[::2, :, 120:] = np.nan
    np.savez(files.path("a.npz"), X=X, y=["patient", "control"] * 2, sfreq=0.5)
    study = load_study(files.path("a.npz"), REST)
    assert study.kind == "continuous"
    assert_array_equal(study.X, X[..., :120])


BLOCKS = {"1": [(30, 20, 1), (90, 20, 1)]}


@pytest.mark.parametrize(
    ("events", "is_task"),
    [
        ({"1": [(30, 60, 1)]}, True),
        ({"1": [(onset, 0, 1) for onset in (30, 45, 60)]}, True),
        ({}, False),
        ({"1": [(5, 0, 1)], "2": [(80, 0, 1)]}, False),
        ({"1": [(5, 200, 1)]}, False),
        ({"rest": [(5, 100, 1)]}, False),
    ],
)
def test_a_task_is_told_from_rest_by_its_marks(files, events, is_task):
    recipe = load_study(record(files, "a.snirf"), REST).recipe
    study = load_study(record(files, "b.snirf", events=events), recipe=recipe)
    assert study.quality["subjects"]["recording"]["task_marks"] == is_task


@pytest.mark.parametrize(
    "events", [BLOCKS, {"rest": [(0, 100, 1)], "1": [(120, 20, 1), (160, 20, 1)]}]
)
def test_a_task_is_no_surprise_if_the_study_had_it(files, events):
    recipe = load_study(record(files, "a.snirf", events=events), REST).recipe
    study = load_study(record(files, "b.snirf", events=events), recipe=recipe)
    assert not study.quality["subjects"]["recording"]["task_marks"]


def test_a_task_among_recordings_of_rest_gets_a_caution(files):
    paths = [record(files, f"{n}.snirf", events=BLOCKS if n == 2 else {}) for n in range(4)]
    study = load_study(files.table(paths), REST)
    (caution,) = study.quality["cautions"]
    assert f"of {study.groups[2]} have the marks of a task" in caution
