import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat
from scipy.sparse import csc_matrix

from sklearn_fnirs.io import read_recording
from sklearn_fnirs.io._formats.read import read_runs

LIGHT = 1 + np.random.default_rng(0).random((100, 6))
MARKS = np.zeros((100, 2))
MARKS[[10, 50, 70], [0, 1, 1]] = 1, 1, -1
PROBE = {
    "Lambda": [780.0, 805, 830],
    "SrcPos": [[0.0, 0, 0]],
    "DetPos": [[3.0, 0, 0], [0, 3, 0]],
    "MeasList": [[1.0, detector, 1, wave] for wave in (1, 2, 3) for detector in (1, 2)],
}


def write(files, probe=None, **changes):
    content = {"d": LIGHT, "t": np.arange(100) / 5, "s": MARKS, "SD": PROBE | (probe or {})}
    content = {key: value for key, value in (content | changes).items() if value is not None}
    savemat(files.path("a.nirs"), content, appendmat=False)
    return files.path("a.nirs")


def assert_read(path):
    (run,) = read_runs([path])
    assert run.names[:3] == ["S1_D1 780", "S1_D2 780", "S1_D1 805"]
    assert_allclose(run.data, LIGHT.T)
    assert_allclose(run.distances, 0.03)
    assert (run.sfreq, run.events) == (5, ((2, 0, "1"), (10, 0, "2")))


@pytest.mark.parametrize(
    ("probe", "changes"),
    [
        ({}, {}),
        ({"SpatialUnit": "mm"}, {}),
        ({"SpatialUnit": "cm"}, {"s": csc_matrix(MARKS)}),
        ({"SpatialUnit": ""}, {"d": LIGHT.T, "s": MARKS.T}),
        ({"MeasList": []}, {"ml": PROBE["MeasList"]}),
        ({"DetPos": [[5.0, 0, 0]] * 2}, {"SD3D": PROBE}),
        ({}, {"s": MARKS @ [1, 2]}),
        ({}, {"s": MARKS[:60]}),
    ],
)
def test_the_habits_of_converters(files, probe, changes):
    assert_read(write(files, probe, **changes))


def test_matlab_7_3(files):
    path = files.path("a.nirs")
    content = {"d": LIGHT, "t": np.arange(100) / 5, "s": MARKS}
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in (content | {f"SD/{key}": v for key, v in PROBE.items()}).items():
            file[name] = np.atleast_2d(value).T
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
        file["SD"].attrs["MATLAB_class"] = np.bytes_("struct")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert_read(path)


def test_names_held_marks_and_what_homer_excluded(files):
    marks, included = MARKS.copy(), np.ones(100)
    marks[10:35, 0], included[80:90] = 1, 0
    names = np.array(["tap", "count"], dtype=object)
    path = write(files, {"MeasListAct": [1, 0] * 3}, s=marks, CondNames=names, tIncMan=included)
    raw = read_recording(path)
    assert raw.annotations.description.tolist() == ["tap", "count", "BAD_excluded"]
    assert raw.annotations.duration.tolist() == [5, 0, 2]
    assert raw.info["bads"] == raw.ch_names[1::2]


@pytest.mark.parametrize(
    ("probe", "changes", "message"),
    [
        ({}, {"d": None}, "lacks 'd'"),
        ({}, {"SD": None}, "lacks 'SD.MeasList'"),
        ({}, {"d": LIGHT[:, :4]}, "6 channels of 'SD.MeasList'"),
        ({}, {"t": "Zyxwv"}, "'t' is not a table of numbers"),
        ({"Lambda": [780.0, 830]}, {}, "its wavelength in 'SD.Lambda'"),
    ],
)
def test_what_is_wrong_is_named(files, probe, changes, message):
    with pytest.raises(ValueError, match=r"a\.nirs: .*" + message):
        read_recording(write(files, probe, **changes))


def test_a_cut_off_file(files):
    path = write(files)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(ValueError, match="cut off"):
        read_recording(path)


def test_a_bad_channel_stays_bad_under_its_nominal_wavelength(files):
    listed = [[1, detector, 1, wave + 2 * detector] for detector in (1, 2) for wave in (-1, 0)]
    probe = {"Lambda": [756, 844, 760, 850], "MeasList": listed, "MeasListAct": [1, 1, 0, 0]}
    raw = read_recording(write(files, probe, d=LIGHT[:, :4]))
    assert raw.info["bads"] == ["S1_D2 758", "S1_D2 847"]
