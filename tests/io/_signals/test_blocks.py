import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_fnirs.io import Preprocessing, load_study


def test_block_preset_is_the_published_recipe(files):
    data = np.cumsum(files.noise(), axis=1)
    blocks = []
    for onset in (100, 700):
        before, after = data[:, onset - 100 : onset], data[:, onset + 500 : onset + 600]
        ends = np.array([before.mean(axis=1), after.mean(axis=1)]).T
        line = [np.interp(range(300), [-50.5, 549.5], end) for end in ends]
        blocks.append(data[:, onset : onset + 300] - line)
    expected = np.mean(blocks, axis=0)
    path = files.hitachi("a.csv", data)
    assert_allclose(load_study(path).X[0, :, :300], expected, atol=1e-7)
    published = load_study(path, Preprocessing(paper=True)).X[0]
    assert_allclose(published, expected - expected.mean(1, keepdims=True), atol=1e-7)


@pytest.mark.parametrize(
    ("events", "preset", "conditions", "seconds"),
    [
        ({"a": [(10, 30, 1), (70, 30, 1)]}, "block", ["a"], 55),
        ({"a": [(10, 0, 1), (60, 0, 1)]}, "block", ["a"], 45),
        ({"a": [(10, 60, 1)]}, "block", ["a"], 115),
        (
            {"a": [(10, 30, 1), (70, 30, 1)], "Rest": [(40, 30, 1), (100, 30, 1)]},
            "block",
            ["a"],
            55,
        ),
        ({"a": [(at, 2, 1) for at in range(10, 100, 8)]}, "event", ["a"], 18),
        (
            {"a": [(10, 15, 1), (50, 15, 1)], "b": [(30, 15, 1), (70, 15, 1)]},
            "event",
            ["a", "b"],
            18,
        ),
        ({"a": [(10, 40, 1), (55, 40, 1)]}, "event", ["a"], 40),
        ({"a": [(10, 0, 1), (40, 0, 1)], "b": [(70, 0, 1)]}, "event", ["a", "b"], 27),
    ],
)
def test_preset_follows_the_events(files, events, preset, conditions, seconds):
    study = load_study(files.snirf("a.snirf", events=events))
    assert study.recipe["preprocessing"]["preset"] == preset
    assert study.X.shape[2] == 10 * seconds
    assert study.condition.tolist() == conditions
    assert study.quality["rejections"]["all"]["rejected"] == 0


def test_a_condition_is_the_same_alone_and_beside_responses_and_stop_marks(files):
    data, blocks = files.noise(), {"a": [(10, 30, 1)], "b": [(70, 30, 1)]}
    together = load_study(files.snirf("a.snirf", data, events=blocks))
    busy = blocks | {"press": [(15, 0, 1), (22, 0, 1)], "stop": [(40, 0, 1), (100, 0, 1)]}
    alone = load_study(files.snirf("b.snirf", data, events=busy), Preprocessing(conditions="a"))
    assert_array_equal(alone.X[0], together.X[0])


def test_window_and_baseline_options(files):
    ramp = np.arange(1300)[None] / 10
    options = Preprocessing(window=(-2, 5), baseline=(-1, 0), mean_correction=False)
    study = load_study(files.snirf("a.snirf", ramp), options)
    assert_allclose(study.times, np.arange(-20, 50) / 10, atol=1e-12)
    assert_allclose(study.X[0, 0], study.times + 0.55)


def test_blocks_that_do_not_fit_are_listed_with_the_reason(files):
    events = {"a": [(at, 30, 1) for at in (2, 60, 120, 155, 215, 275)]}
    study = load_study(files.snirf("a.snirf", files.noise(1, 2900), events=events))
    assert [block["rejected"] for block in study.quality["subjects"]["recording"]["blocks"]] == [
        "less than half of the baseline is recorded",
        None,
        "less than 10 s of rest follows",
        None,
        None,
        "the epoch is not all recorded",
    ]


def test_rejections_are_counted_per_class_and_nobody_is_dropped(files):
    spiked, broken = files.noise(), files.noise()
    spiked[0, 200] = broken[0, [200, 800]] = 50
    ignored = files.noise()
    ignored[1, 200] = 50  # in a bad channel
    paths = [
        files.hitachi("a.csv", spiked),
        files.hitachi("b.csv", moved=[750]),
        files.hitachi("c.csv", broken),
        files.hitachi("d.csv", ignored, excepted=[0, 1, 0, 0]),
    ]
    study = load_study(files.table(paths), Preprocessing(reject_amplitude=5, reject_movement=True))
    assert study.quality["rejections"] == {
        "patient": {"blocks": 4, "rejected": 3},
        "control": {"blocks": 4, "rejected": 1},
    }
    assert np.isnan(study.X).all(axis=2).sum(axis=1).tolist() == [0, 0, 4, 1]
    assert np.nanmax(study.X) < 1
    assert load_study(files.table(paths)).quality["rejections"]["control"]["rejected"] == 0


def plateau(n_times, *blocks):
    """Return one channel at 10 Hz that is 1 during the blocks, on top of a drift."""
    times = np.arange(n_times) / 10
    return (sum((times >= start) & (times < stop) for start, stop in blocks) + 3 + times / 50)[None]


@pytest.mark.parametrize(
    "events",
    [
        {"task": [(10, 60, 1)]},
        {"task": [(10, 0, 1)]},
        {"task": [(10, 10, 1)]},  # the placeholder of Homer3 and Aurora
        {"task": [(10, 0, 1)], "rest": [(70, 0, 1)]},
        {"pre-task": [(0, 10, 1)], "task": [(10, 60, 1)], "post-task": [(70, 60, 1)]},
        {"Pre": [(0, 0, 1)], "task": [(10, 0, 1)], "Recovery": [(70, 0, 1)]},
        {"task": [(10, 20, 1), (30, 20, 1), (50, 20, 1)]},
        {"task": [(10, 20, 1)], "y": [(30, 20, 1)], "z": [(50, 20, 1)]},
    ],
)
def test_a_minute_of_task_is_covered_and_no_baseline_lies_in_it(files, events):
    study = load_study(files.snirf("a.snirf", plateau(1300, (10, 70)), events=events))
    assert study.times[-1] > (114 if len(study.X) == 1 else 74)  # the last part has 80 s left
    assert_allclose(study.X[0, 0], study.times < 60, atol=1e-9)
    assert_allclose(study.X[:, 0, 0], 1)


def test_the_header_gives_the_length_of_a_block_with_one_mark(files):
    data = np.tile(plateau(4000, (10, 70)), (4, 1))
    header = {
        "Stim Time[s]": [],
        "A": [60, "B", 15],
        "Recovery Time[s]": [70],
        "Post Time[s]": [10],
    }
    study = load_study(files.hitachi("a.csv", data, marks={100: 1}, **header))
    assert study.quality["subjects"]["recording"]["blocks"][0]["duration"] == 60
    assert_allclose(study.X[0, 0], np.arange(1350) < 600, atol=1e-6)


def test_the_baseline_before_a_block_stops_at_the_block_before(files):
    blocks = [(20, 50), (55, 85), (120, 150), (185, 215)]
    events = {"a": [(start, 30, 1) for start, _ in blocks]}
    study = load_study(files.snirf("a.snirf", plateau(2500, *blocks), events=events))
    assert_allclose(study.X[0, 0], study.times < 30, atol=1e-9)


def test_a_bare_mark_whose_block_was_cut_off_gives_no_baseline_in_the_task(files):
    events = {"a": [(at, 0, 1) for at in (10, 130, 250)]}
    data = plateau(3150, (10, 70), (130, 190), (250, 310))
    study = load_study(files.snirf("a.snirf", data, events=events))
    assert_allclose(study.X[0, 0], np.arange(1150) < 600, atol=1e-9)


def test_the_epoch_fits_the_subject_who_was_stopped_first(files):
    events = {"a": [(10, 60, 1)]}
    paths = [
        files.snirf(f"{n}.snirf", files.noise(2, n), events=events) for n in (1400, 1150, 2000)
    ]
    study = load_study(files.table(paths))
    assert study.X.shape[2] == 1000
    assert np.isfinite(study.X).all()


@pytest.mark.parametrize(
    "options",
    [
        {"preset": "blocks"},
        {"window": (5, 0)},
        {"window": 5},
        {"baseline": [(0, 2), (1, 3)]},
        {"chromophore": "oxy"},
        {"lowpass": -1},
        {"ppf": 0},
        {"highpass": 0.5, "lowpass": 0.1},
        {"short_channels": "keep"},
        {"change": "pre"},
        {"baseline": (0, 1), "preset": "rest"},
    ],
)
def test_impossible_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Preprocessing(**options)
