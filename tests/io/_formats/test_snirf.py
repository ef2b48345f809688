import h5py
import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_fnirs.io import load_study, read_recording


@pytest.mark.parametrize("name", ["Simple_Probe.snirf", "neuro_run01.snirf"])
def test_sample_files_equal_mne(shared, name):
    path = shared / "data/snirf" / name
    ours, theirs = read_recording(path), mne.io.read_raw_snirf(path, verbose="error")
    assert ours.ch_names == theirs.ch_names
    assert_array_equal(ours.get_data(), theirs.get_data())
    assert ours.info["sfreq"] == pytest.approx(theirs.info["sfreq"])
    assert_allclose(ours.annotations.onset, theirs.annotations.onset, atol=1e-5)
    assert_array_equal(ours.annotations.description, theirs.annotations.description)
    for mine, other in zip(ours.info["chs"], theirs.info["chs"], strict=True):
        assert_allclose(mine["loc"][:10], other["loc"][:10])


@pytest.mark.parametrize(
    ("unit", "molar"),
    [("uM", 1e-6), ("µmol/L", 1e-6), ("M", 1), ("mmol/l", 1e-3), ("mM*mm", 1e-3 / 180), (None, 1)],
)
def test_hbo_alone_is_read_in_mol_per_litre(files, unit, molar):
    data = files.noise()
    raw = read_recording(files.snirf("a.snirf", data, unit=unit))
    assert raw.get_channel_types() == ["hbo"] * 4
    assert_allclose(raw.get_data(), data * molar)


def test_each_channel_has_its_own_unit_and_offset(files):
    data, fields = files.noise(2), {"data1/measurementList2/dataUnit": "mM"}
    path = files.snirf("a.snirf", data, **fields, **{"data1/dataOffset": [1.0, 2.0]})
    assert_allclose(read_recording(path).get_data(), (data + np.c_[[1, 2]]) * np.c_[[1e-6, 1e-3]])


@pytest.mark.parametrize("times", [[5000, 100], 5000 + 100 * np.arange(1300)])
def test_stimuli_are_seconds_from_the_time_origin(files, times):
    data = files.noise() / 100
    data[:, 150] = 1  # at 20 s on an axis that starts at 5 s
    fields = {"data1/time": times, "metaDataTags/TimeUnit": "ms"}
    path = files.snirf("a.snirf", data, events={"task": [(20, 30, 1), (80, 30, -1)]}, **fields)
    raw = read_recording(path)
    events, _ = mne.events_from_annotations(raw, verbose="error")
    assert (events[:, 0] - raw.first_samp).tolist() == [150]
    assert load_study(path).X[0, 0].argmax() == 0


def test_indexed_root_and_measurement_lists(files):
    path = files.snirf("a.snirf")
    expected = read_recording(path)
    with h5py.File(path, "r+") as file:
        block = file["nirs/data1"]
        for field in list(block["measurementList1"]):
            values = [block[f"measurementList{k}/{field}"][()] for k in range(1, 5)]
            block[f"measurementLists/{field}"] = values
        for k in range(1, 5):
            del block[f"measurementList{k}"]
        file.move("nirs", "nirs1")
    assert read_recording(path).ch_names == expected.ch_names
    assert_array_equal(read_recording(path).get_data(), expected.get_data())


def test_dropped_samples_do_not_shift_what_follows(files):
    times = np.delete(np.arange(1300) / 10, [5, *range(600, 650)])
    data = read_recording(files.snirf("a.snirf", times[None], **{"data1/time": times})).get_data()
    expected = np.arange(1300) / 10
    expected[600:650] = np.nan
    assert_allclose(data[0] * 1e6, expected)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"data2/time": [0, 1]}, "2 'data' groups"),
        ({"data1/time": np.arange(9)}, "9 times for 1300 samples"),
        ({"data1/time": np.zeros(1300)}, "do not increase"),
        ({"data1/dataTimeSeries": np.ones((4, 1300))}, "do not fit its 4 channels"),
        ({"data1/dataTimeSeries": None}, "lacks a required field"),
        ({"data1/measurementList1/dataUnit": "V"}, "not a concentration"),
        ({"data1/measurementList1/dataUnit": None}, "mix unstated and µM"),
        ({"data1/measurementList1/detectorIndex": 2}, "S1_D2 hbo occurs twice"),
        ({"data1/measurementList1/detectorIndex": 0}, "numbered from 1"),
    ],
)
def test_invalid_files_are_refused(files, fields, message):
    with pytest.raises(ValueError, match=r"a\.snirf: .*" + message):
        read_recording(files.snirf("a.snirf", **fields))
