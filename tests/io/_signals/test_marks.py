import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_fnirs.io import Preprocessing, load_study, read_recording

TIMES = (10, 50, 70, 110, 130, 170, 190, 230)


def record(files, name, codes, times=TIMES, duration=0):
    events = {}
    for code, time in zip(codes.split(), times, strict=False):
        events.setdefault(code, []).append((time, duration, 1))
    return files.snirf(name, files.noise(2, 2600), events=events)


def test_marks_can_be_overridden(files):
    assert_allclose(read_recording(files.hitachi("a.csv")).annotations.duration, [30, 30])
    assert len(read_recording(files.path("a.csv"), marks="onsets").annotations) == 4
    event = files.hitachi("b.csv", StimType=["EVENT"])
    assert len(read_recording(event).annotations) == 4
    assert len(read_recording(event, marks="pairs").annotations) == 2
    with pytest.raises(ValueError, match="mark 2 at 70 s opens a block that no mark closes"):
        read_recording(files.hitachi("c.csv", marks={100: 1, 400: 1, 700: 2}), marks="pairs")


def test_a_lone_start_signal_does_not_turn_end_marks_into_onsets(files):
    raw = read_recording(files.hitachi("a.csv", marks={5: 9, 100: 1, 400: 1, 700: 1, 1000: 1}))
    assert_allclose(raw.annotations.duration, [0, 30, 30])


@pytest.mark.parametrize("duration", [0, 10])  # NIRx's SNIRF files may give each trigger 10 s
@pytest.mark.parametrize(
    ("codes", "marks"), [("1 9 2 9", "stop:9"), ("1 3 2 4", "stop:3, 4"), ("1 1 2 2", "pairs")]
)
def test_blocks_between_marks_equal_blocks_with_a_duration(files, codes, marks, duration):
    data, events = files.noise(), {}
    for code, time in zip(codes.split(), TIMES, strict=False):
        events.setdefault(code, []).append((time, duration, 1))
    timed = files.snirf("a.snirf", data, events={"1": [(10, 40, 1)], "2": [(70, 40, 1)]})
    marked = files.snirf("b.snirf", data, events=events)
    study = load_study(marked, Preprocessing(marks=marks))
    assert study.condition.tolist() == ["1", "2"]
    assert_array_equal(study.X, load_study(timed).X)
    assert_array_equal(load_study(marked, recipe=study.recipe).X, study.X)


@pytest.mark.parametrize(
    ("codes", "stops"),
    [
        ("1 2", "2"),
        ("1 2 1 2 1 2", "2"),
        ("1 2 1 2 1", "2"),
        ("1 9 2 9 2 9", "9"),
        ("9 1 9 2 9 1 9", "9"),
        ("1 3 2 4 2 4 1 3", "3,4"),
        ("77 1 2 1 2 1 2 88", "2"),
        ("start stop start stop", "stop"),
        ("taskStart taskEnd taskStart taskEnd", "taskEnd"),
    ],
)
def test_what_may_be_a_stop_mark_is_never_silently_a_condition(files, codes, stops):
    path = record(files, "a.snirf", codes)
    with pytest.raises(ValueError, match=f"--marks stop:{stops}\\).*'onsets'"):
        load_study(path)
    assert set(load_study(path, Preprocessing(marks="onsets")).condition) == set(codes.split())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("codes", ["1", "1 1 1", "1 2 2 1", "1 2 3 1 2 3", "ignore attend " * 2])
def test_marks_that_cannot_be_stops_need_no_option(files, codes):
    assert set(load_study(record(files, "a.snirf", codes)).condition) == set(codes.split())


def test_alternating_codes_are_conditions_if_the_study_says_so(files):
    paths = [record(files, f"{n}.snirf", ["1 2 1 2", "2 1 2 1"][n // 2]) for n in range(4)]
    even = {100: 1, 400: 2, 700: 1, 1000: 2}
    for study in (
        load_study(files.table(paths)),  # counterbalanced
        load_study(paths[0], label="condition"),
        load_study(paths[0], Preprocessing(conditions=["1", "2"])),
        load_study(files.hitachi("a.csv", marks=even, StimType=["EVENT"])),
    ):
        assert set(study.condition) == {"1", "2"}
    for marks, kind in [(even, "STIM"), ({100: 1, 300: 2, 700: 1, 900: 2}, "EVENT")]:
        with pytest.raises(ValueError, match="stop:2"):
            load_study(files.hitachi("b.csv", marks=marks, StimType=[kind]))


def test_a_lost_stop_mark_lengthens_no_block(files):
    path = record(files, "a.snirf", "1 9 2 1 9", np.take(TIMES, [0, 1, 2, 4, 5]))
    assert_allclose(read_recording(path, marks="stop:9").annotations.duration, [40, 0, 40])
    with pytest.raises(ValueError, match="end with 8, but its marks are: 1, 2, 9"):
        read_recording(path, marks="stop:8")
    with pytest.raises(ValueError, match="marks must be"):
        Preprocessing(marks="stop")


def test_what_may_be_pairs_of_one_code_is_never_silently_twice_the_blocks(files):
    even = range(10, 250, 30)
    for codes, times in [("1 1 1 1", TIMES), ("1 1 2 2 1 1", even)]:
        with pytest.raises(ValueError, match="--marks pairs"):
            load_study(record(files, "a.snirf", codes, times))
    for codes, times in [("1 1 1 1 2 2 2 2", even), ("1 1 1 1", (10, 30, 65, 95))]:
        study = load_study(record(files, "a.snirf", codes, times))
        assert study.quality["rejections"]["all"]["blocks"] == len(codes.split())


def test_short_irregular_trials_are_not_taken_for_blocks(shared):
    study = load_study(shared / "data/snirf/Simple_Probe.snirf")
    assert study.condition.tolist() == ["1", "2", "3"]


def test_two_lone_marks_in_everybody_may_be_one_block(files):
    table = files.table([record(files, f"{n}.snirf", "1 1", (10, 70)) for n in range(2)])
    with pytest.raises(ValueError, match="--marks pairs"):
        load_study(table)
    assert load_study(table, Preprocessing(marks="pairs")).X.shape[2] == 1150


def test_a_nirx_folder_and_its_snirf_give_one_result(shared):
    case = shared / "cases/nirx_folder_or_snirf_preset"
    folder, snirf = load_study(case / "rec"), load_study(case / "rec.snirf")
    assert folder.recipe["preprocessing"] == snirf.recipe["preprocessing"]
    assert_allclose(folder.X, snirf.X, atol=1e-6)
