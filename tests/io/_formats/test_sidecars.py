import pytest

from sklearn_fnirs.io._formats.read import read_runs
from sklearn_fnirs.io._recording import Facts

RUN = "sub-1_task-a_nirs.snirf"
STORED = Facts(as_stored=True)


def test_the_events_that_homer3_keeps_beside_a_recording(files):
    path = files.snirf("run01.snirf", **{"data1/time": [2.0, 0.1]})
    rows = [("Onset", "Duration", "Amplitude", "trial_type"), (12, 20, 1, "a"), (50, 20, -1, "a")]
    files.text("run01_events.tsv", [*rows, (72, 10, 1, "b")], "\t")
    for source in (path, files.folder):
        assert read_runs([source])[0].events == ((10, 20, "a"), (70, 0, "b"))
    assert read_runs([path], STORED)[0].events == ((8, 30, "task"), (68, 30, "task"))


@pytest.mark.parametrize(("in_snirf", "expected"), [(10, 0), (30, 10)])
def test_ten_seconds_in_bids_are_a_placeholder_only_if_copied(files, in_snirf, expected):
    path = files.snirf(RUN, events={"a": [(20, in_snirf, 1)]})
    files.text(
        "sub-1_task-a_events.tsv", [("onset", "duration", "trial_type"), (20, 10, "a")], "\t"
    )
    assert read_runs([path])[0].events == ((20, expected, "a"),)
    assert read_runs([path], STORED)[0].events == ((20, 10, "a"),)


def test_events_that_differ_in_an_unknown_column(files):
    path = files.snirf(RUN)
    rows = [("onset", "code", "response_time"), (1, "x", 0.3), (2, "y", 0.3), (3, "x", 0.4)]
    files.text("sub-1_task-a_events.tsv", rows, "\t")
    with pytest.raises(ValueError, match=r"differ in code \(x, y\)\. "):
        read_runs([path])
    for chosen, names in {"x": ["x", "y", "x"], "event": ["event"] * 3}.items():
        (run,) = read_runs([path], Facts(conditions=(chosen,)))
        assert [event.name for event in run.events] == names


@pytest.mark.parametrize(
    ("labels", "cells"),
    [
        (["a", "b", "c"], [("?", "F3", name) for name in "cab"]),
        (None, [("?", "Tx1", f"Rx{number}") for number in (3, 1, 2)]),
        (None, [(f"S1-D{number} [760nm]", "n/a", "n/a") for number in (3, 1, 2)]),
        (["D2", "D5", "D9"], [("?", "S1", f"D{number}") for number in (9, 2, 5)]),
        (["D2", "D5", "D9"], [("?", "S1", f"D{number}") for number in (3, 1, 2)]),
    ],
)
def test_channels_are_found_by_their_optodes_in_any_order(files, labels, cells):
    fields = {"probe/detectorLabels": labels, "probe/sourceLabels": labels and ["F3"]}
    path = files.snirf(RUN, files.noise(3), **fields)
    flags = [("bad", "false"), ("good", "true"), ("good", "n/a")]
    rows = [(*row, *more) for row, more in zip(cells, flags, strict=True)]
    titles = ("name", "source", "detector", "status", "short_channel")
    files.text("sub-1_task-a_channels.tsv", [titles, *rows], "\t")
    (run,) = read_runs([path])
    assert (run.bads, run.short) == ({run.names[2]}, {run.names[0].split()[0]})


def test_ten_seconds_that_the_user_typed_are_meant(files):
    path = files.snirf("a.snirf", events={"a": [(20, 10, 1)]})
    files.text("a_events.csv", [("onset", "duration", "trial_type"), (20, 10, "a")])
    assert read_runs([path])[0].events == ((20, 10, "a"),)
