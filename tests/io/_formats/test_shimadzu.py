import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_fnirs.io import read_recording
from sklearn_fnirs.io._formats.read import read_runs

VALUES = np.random.default_rng(0).uniform(0.5, 1, (60, 6)).round(6)


def write(files, titles, pairs="(2,1)(10,12)", channels=(1, 2), design="Off", separator="\t"):
    rows = [[" [File Information]", "", " [Data Line]", 11], ["Name", "Zyxwv", "Version", "5.0"]]
    rows += [["Block Design", design], ["Pre.Rest Time", 10], ["Task Time", 60]]
    rows += [["Pos.Rest Time", 50], ["Time Range", 0], [pairs]]
    rows += [[""] * 4 + [f"ch-{channel:2}" for channel in channels for _ in titles]]
    rows += [["Time(sec)", "Task", "Mark", "Count", *(f"{title:>9}" for title in titles * 2)]]
    marks = {0: ("00", "0Z"), 10: ("02", "1"), 30: ("10", "1Z")}
    rows += [
        [f"{0.075 * at:8.2f}", *marks.get(at, ("00", "0")), 0, *row]
        for at, row in enumerate(VALUES)
    ]
    return files.text("a.TXT", rows, separator)


@pytest.mark.parametrize("separator", "\t,")
def test_haemoglobin_in_the_unit_that_the_user_gives(files, separator):
    path = write(files, ["oxyHb", "deoxyHb", "totalHb"], separator=separator)
    assert_allclose(read_recording(path).get_data(), VALUES.T)
    raw = read_recording(path, unit="mM*cm", distance=25, ppf=4)
    assert raw.ch_names[:4] == ["S2_D1 hbo", "S2_D1 hbr", "S2_D1 hbt", "S10_D12 hbo"]
    assert_allclose(raw.get_data(), VALUES.T * 1e-3 / (2.5 * 4))
    assert raw.info["sfreq"] == pytest.approx(1 / 0.075, rel=2e-3)
    assert raw.annotations.description.tolist() == ["2", "10"]
    assert_allclose(raw.annotations.onset, [0.75, 2.25])
    assert b"Zyxwv" not in pickle.dumps(raw)


def test_absorbance_is_a_logarithm_to_base_ten(files):
    density = read_recording(write(files, [f"Abs{nm}nm" for nm in (780, 805, 830)]))
    light = read_recording(write(files, [f"Volt{nm}nm" for nm in (780, 805, 830)]))
    assert density.ch_names == light.ch_names
    assert_allclose(np.exp(-density.get_data()), 10.0**-VALUES.T)
    assert {*light.get_channel_types()} == {"fnirs_cw_amplitude"}


@pytest.mark.parametrize(
    ("pairs", "expected"), [("(1,1)(2,1)(2,2)", ["S1_D1", "S2_D2"]), ("", ["CH1", "CH3"])]
)
def test_a_selection_of_channels_and_the_block_design(files, pairs, expected):
    (run,) = read_runs([write(files, ["oxyHb", "deoxyHb", "totalHb"], pairs, (1, 3), "On")])
    assert [name.split()[0] for name in run.names[::3]] == expected
    assert run.timing[:3] == ({"2": 60, "10": 60}, 10, 50)
