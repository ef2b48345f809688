import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_fnirs.io import load_study

NAMES = ["S1_D1 hbo", "S1_D1 hbr", "S1_D11 hbo", "S11_D1 hbo"]


@pytest.fixture
def load(files):
    def run(rows, names=NAMES):
        X = np.random.default_rng(0).normal(size=(3, 4, 9))
        np.savez(files.path("a.npz"), X=X, sfreq=1, ch_names=names)
        return load_study(files.path("a.npz"), regions=files.text("regions.csv", rows, ";"))

    return run


def test_a_pair_names_all_its_chromophores(load):
    study = load([("Channel", "ROI"), ("s1-d1", "Left"), ("S11_D1 hbo", "left"), ("S9_D9", "Left")])
    assert study.regions == ["Left", "Left", "", "Left"]
    assert "The regions table names channels that the study lacks: S9_D9." in study.quality["notes"]


def test_numbers_name_numbered_channels_and_positions_follow_them(load):
    rows = [("channel", "region", "x", "y"), (2, "b", "2,5", 3), ("CH 1", "a", 0, 1)]
    study = load(rows, ["HbO01", "HbO02", "HbR01", "HbR02"])
    assert study.regions == list("abab")
    assert_array_equal(study.positions, [[0, 1], [2.5, 3]] * 2)


def test_a_hitachi_channel_goes_by_the_devices_number(files):
    regions = files.text("regions.csv", [("channel", "region"), ("CH2", "a"), ("Probe1 CH4", "b")])
    assert load_study(files.hitachi("a.csv"), regions=regions).regions == ["", "a", "", "b"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("channel", "lobe")], "column names 'channel' and 'region'"),
        ([("channel", "region"), (1, "a")], "none of the study's channels"),
        ([("channel", "region"), ("S1_D1", "a"), ("S1-D1", "b")], "lines 2, 3: .* several regions"),
        ([("channel", "region", "x", "y"), ("S1_D1", "a", 0, 1)], "no position for S1_D11 hbo"),
    ],
)
def test_an_unclear_table_is_refused(load, rows, message):
    with pytest.raises(ValueError, match=message):
        load(rows)
