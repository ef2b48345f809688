import h5py
import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_fnirs.io import load_study, read_recording
from sklearn_fnirs.io._formats.read import read_runs
from sklearn_fnirs.io._recording import Facts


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
        ({"metaDataTags/TimeUnit": "samples"}, "TimeUnit is 'samples'"),
        ({"data1/time": None}, "lacks /nirs/data1/time"),
        ({"data1/time": np.arange(9)}, "9 times for 1300 samples"),
        ({"data1/time": np.zeros(1300)}, "do not increase"),
        ({"data1/dataTimeSeries": np.ones((1300, 5))}, "do not fit its 4 channels"),
        ({"data1/dataTimeSeries": None}, "lacks /nirs/data1/dataTimeSeries"),
        ({"data1/measurementList1/dataUnit": "V"}, "not a concentration"),
        ({"data1/measurementList1/dataUnit": None}, "mix unstated and µM"),
        ({"data1/measurementList1/detectorIndex": 2}, "S1_D2 hbo occurs twice"),
        ({"data1/measurementList1/detectorIndex": 0}, "numbered from 1"),
    ],
)
def test_invalid_files_are_refused(files, fields, message):
    with pytest.raises(ValueError, match=r"a\.snirf: .*" + message):
        read_recording(files.snirf("a.snirf", **fields))


def per_channel(field, values, block="data1"):
    return {f"{block}/measurementList{at}/{field}": v for at, v in enumerate(values, start=1)}


RING = 30 * np.column_stack([np.cos(range(4)), np.sin(range(4)), np.zeros(4)])
HABITS = {
    "stale copy of a stimulus": {"stim01/name": "task", "stim01/data": [(11, 30, 1)]},
    "copy under another number": {"stim2/name": "task", "stim2/data": [(10, 30, 1)]},
    "unused conditions": {"stim2/data": [0.0], "stim3/data": np.zeros((1, 3)), "stim4/data": []},
    "null dataset": {"stim2/data": h5py.Empty("f8"), "probe/sourcePos3D": h5py.Empty("f8")},
    "transposed stimuli": {"stim1/data": [(10, 70), (30, 30), (1, 1)]},
    "two columns of stimuli": {"stim1/data": [(10, 30), (70, 30)]},
    "Cedalion's extra columns": {
        "stim1/data": [(10, 30, 1, 7, 8, 9), (70, 30, 1, 7, 8, 9), (np.nan, 30, 1, 7, 8, 9)],
        "stim1/dataLabels": ["a", "b", "c"],
    },
    "stimuli in milliseconds": {
        "stim1/data": [(1e4, 3e4, 1), (7e4, 3e4, 1)],
        "data1/time": [0, 100],
        "metaDataTags/TimeUnit": "milliseconds",
    },
    "times since 1970": {"data1/time": 1.7e9 + np.arange(1300) / 10},
    "three columns in 2-D": {"probe/sourcePos2D": [[0, 0, 0]], "probe/detectorPos2D": RING},
    "transposed positions": {"probe/sourcePos3D": [[0], [0], [0]], "probe/detectorPos3D": RING.T},
    "empty 3-D positions": {"probe/sourcePos3D": [[np.nan] * 3], "probe/detectorPos3D": 0 * RING},
    "mm tagged as cm": {"metaDataTags/LengthUnit": "cm"},
    "mm tagged as m": {"metaDataTags/LengthUnit": "meter"},
    "no units": {"metaDataTags/LengthUnit": None, "metaDataTags/TimeUnit": "unknown"},
    "empty second group": {"data2/dataTimeSeries": [], "data2/time": []},
    "continuous called HRF": per_channel("dataTypeLabel", ["HRF HbO"] * 4),
    "haemoglobin typed as light": per_channel("dataType", [1] * 4),
    "unit in words": per_channel("dataUnit", ["micromole / liter"] * 4),
}


@pytest.mark.parametrize("fields", HABITS.values(), ids=HABITS)
def test_the_habits_of_writers_change_nothing(files, fields):
    data = files.noise()
    (run,) = read_runs([files.snirf("a.snirf", data, **fields)])
    assert_allclose(run.data, data)
    assert_allclose(run.distances, 0.03)
    assert run.sfreq == pytest.approx(10)
    assert run.events == ((10, 30, "task"), (70, 30, "task"))


@pytest.mark.parametrize("onsets", [[20, 50, 80], [0, 50, 80, 110]])
def test_transposed_stimuli_show_in_their_order(files, onsets):
    rows = np.array([(onset, 20, 1) for onset in onsets])
    for table in (rows, rows.T):
        raw = read_recording(files.snirf("a.snirf", events={"a": table}))
        assert raw.annotations.onset.tolist() == onsets


def test_transposed_data(files):
    data = files.noise()
    raw = read_recording(files.snirf("a.snirf", data, **{"data1/dataTimeSeries": data}))
    assert_allclose(raw.get_data(), data * 1e-6)


def test_optodes_keep_the_numbers_in_their_labels(files):
    labels = {"probe/sourceLabels": ["S3"], "probe/detectorLabels": ["D1", "D10", "D2"]}
    path = files.snirf("a.snirf", files.noise(3), **labels)
    assert read_recording(path).ch_names == ["S3_D1 hbo", "S3_D10 hbo", "S3_D2 hbo"]
    assert read_runs([path], Facts(as_stored=True))[0].names[1] == "S1_D2 hbo"


def test_annotations_of_bad_stretches_are_no_conditions(files):
    names = ["BAD boundary", "bad motion", "EDGE boundary", "badminton", "bad news", "good news"]
    (run,) = read_runs([files.snirf("a.snirf", events={name: [(9, 2, 1)] for name in names})])
    assert {event.name for event in run.events} == {*names[3:]}
    assert {event.name for event in run.movements} == {*names[:3]}


def test_only_a_condition_of_ten_seconds_throughout_is_untimed(files):
    events = {"a": [(5, 10, 1), (25, 10, 1)], "b": [(45, 10, 1), (65, 12, 1)]}
    raw = read_recording(files.snirf("a.snirf", events=events))
    assert raw.annotations.duration.tolist() == [0, 0, 10, 12]


def test_block_averages_take_their_conditions_from_the_stimuli(files):
    data, events = files.noise(4, 100), {"left": [(50, 5, 1)], "right": [(90, 5, 1)]}
    fields = per_channel("dataTypeLabel", ["HRF HbO"] * 4) | {"data1/time": [-2, 0.1]}
    fields |= per_channel("dataTypeIndex", [2, 2, 1, 1])
    study = load_study(files.snirf("a.snirf", data, events=events, detectors=[1, 2] * 2, **fields))
    assert (study.condition.tolist(), study.tmin) == (["left", "right"], -2)
    assert_allclose(study.X, [data[2:], data[:2]], atol=1e-9)


def test_light_outranks_what_was_made_of_it_and_diodes_share_a_wavelength(files):
    light = 1 + files.noise()
    fields = {"data2/dataTimeSeries": light.T, "data2/time": [0, 0.1]}
    fields["probe/wavelengths"] = [757, 844, 759, 854]
    columns = {"sourceIndex": [1] * 4, "detectorIndex": [1, 1, 2, 2], "dataType": [1] * 4}
    for field, values in (columns | {"wavelengthIndex": [1, 2, 3, 4]}).items():
        fields |= per_channel(field, values, "data2")
    raw = read_recording(files.snirf("a.snirf", **fields))
    assert raw.ch_names == ["S1_D1 758", "S1_D1 849", "S1_D2 758", "S1_D2 849"]
    assert_array_equal(raw.get_data(), light)


@pytest.mark.parametrize(
    ("mm", "short"),
    [([30, 30, 11, 11], 2), ([30, 30, 30, 15], 0), ([12] * 4, 0), ([20, 30, *[150] * 9], 0)],
)
def test_short_channels_and_devices_that_store_every_pair(files, mm, short):
    places = {"probe/detectorPos2D": np.outer(mm, [1, 0])}
    (run,) = read_runs(
        [files.snirf("a.snirf", files.noise(len(mm), 9), **places)], Facts(distance=40)
    )
    assert_allclose(1000 * run.distances, mm)
    assert len(run.short_pairs) == short


def test_files_that_are_not_whole(files):
    path = files.snirf("a.snirf")
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(ValueError, match="cut off"):
        read_recording(path)
    path.write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(ValueError, match="has not been downloaded"):
        read_recording(path)
