import pickle
import re

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_fnirs.io import read_recording
from sklearn_fnirs.io._formats.read import read_runs


@pytest.mark.parametrize("name", ["c_MES_Probe1.csv", "d_MES_Probe2.csv"])
def test_raw_exports_equal_mne(shared, name):
    path = shared / "data/hitachi" / name
    ours, theirs = (
        read_recording(path),
        mne.io.read_raw_hitachi(path, verbose="error").pick("fnirs"),
    )
    assert ours.ch_names == theirs.ch_names
    assert_array_equal(ours.get_data(), theirs.get_data())
    assert ours.info["sfreq"] == theirs.info["sfreq"]
    assert_allclose(mne.preprocessing.nirs.source_detector_distances(ours.info), 0.03)


@pytest.mark.parametrize(
    ("name", "shape", "first", "onsets", "durations"),
    [
        ("a_HBA_Probe1_Total.csv", (22, 1959), -0.04726281, [8.1, 9.1, 29.1], [0] * 11),
        ("b_HBA_Probe1_Total.csv", (24, 3351), -0.02838132, [20, 125, 230], [45] * 3),
    ],
)
def test_real_haemoglobin_exports(shared, name, shape, first, onsets, durations):
    raw = read_recording(shared / "data/hitachi" / name)
    assert raw.get_data().shape == shape
    assert raw.get_data()[0, 0] == pytest.approx(first * 1e-3 / (30 * 6))
    assert_allclose(raw.annotations.onset[:3], onsets)
    assert_allclose(raw.annotations.duration, durations)


def test_exception_channel_is_bad_at_both_wavelengths(shared):
    raw = read_recording(shared / "data/hitachi/d_MES_Probe2.csv")
    assert raw.info["bads"] == raw.ch_names[2:4]


def test_event_marks_are_onsets(shared):
    raw = read_recording(shared / "data/hitachi/c_MES_Probe1.csv")
    assert len(raw.annotations) == 71
    assert not raw.annotations.duration.any()


def test_probes_and_chromophores_join_in_order_whatever_the_list(files):
    parts = {(probe, kind): files.noise() for probe in (1, 2) for kind in ("Oxy", "Deoxy")}
    paths = [files.hitachi(f"s/x_Probe{p}_{k}.csv", x, kind=k) for (p, k), x in parts.items()]
    files.text("s/notes.txt", [["slept badly"]])
    for raw in read_recording(paths[::-1]), read_recording(files.folder / "s"):
        assert_allclose(raw.get_data() * 1e6, np.vstack(list(parts.values())), atol=1e-7)
        assert raw.ch_names[::4] == ["S1_D1 hbo", "S1_D1 hbr", "S3_D3 hbo", "S3_D3 hbr"]


def test_files_that_are_not_one_recording_are_refused(files):
    one = files.hitachi("x_Probe1.csv")
    with pytest.raises(ValueError, match="differ in length or marks"):
        read_recording([one, files.hitachi("x_Probe2.csv", files.noise(4, 1200))])
    with pytest.raises(ValueError, match="both probe 1"):
        read_recording([one, files.hitachi("copy.csv")])
    with pytest.raises(ValueError, match="separate recordings"):
        read_recording([one, files.hitachi("later.csv", clock="11:00")])
    with pytest.raises(ValueError, match="Mode or filters"):
        read_recording([one, files.hitachi("y_Probe2.csv", lowpass=0.5)])


SAVED_AS = {
    "semicolons": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "tabs in UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "byte-order mark": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "carriage returns": lambda text: text.replace("\n", "\r").encode(),
    "trailing separators": lambda text: (text.replace("\n", ",,,\n") + ",,,\n" * 50).encode(),
    "title and empty rows": lambda text: ("My study\n\n" + text.replace("\n7,", "\n\n7,")).encode(),
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text).encode(),
    "Japanese name": lambda text: text.replace("Zyxwv", "氏名、表").encode("shift_jis"),
    "date in words": lambda text: text.replace("1961/02/03", "3 Feb 61").encode(),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_files_as_people_save_them_read_like_clean_ones(files, save):
    path = files.hitachi("a.csv", excepted=[0, 1, 0, 0])
    clean = read_recording(path)
    path.write_bytes(save(path.read_text()))
    saved = read_recording(path)
    assert_array_equal(saved.get_data(), clean.get_data())
    assert saved.annotations == clean.annotations
    assert saved.info["bads"] == ["S1_D2 hbo"]


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        (r"\n5,[^,]*", "\n5,oops", "line 19: CH1 is 'oops'"),
        (r"\n5,[^,]*", "\n5,", "line 19: CH1 is ''"),
        (r"\n5,[^,]*", "\n5", "line 19: expected 8 cells, found 7"),
        (r"\n5,[^,]*", "\n5,0,25", "line 19: expected 8 cells, found 9"),
        (r"\n5,[^,]*", '\n5,"1,234"', "line 19: .*decimal mark is unclear"),
        (r"\n5,.*", "", "line 19: sample 6 follows sample 4"),
        (r",0,10:00,0\n$", "", "line 1314: .*cut off"),
        ("Sampling Period.*", "", r"no 'Sampling Period\[s\]'"),
        ("2x2", "3x5", "line 7: 'Mode'"),
        ("Continuous", "Integral", "Export the continuous recording"),
        ("CH3", "CH2", "missing or repeated"),
        ("(?s)Data.*", "", "empty, cut off"),
    ],
)
def test_damage_is_named_by_file_and_line_without_the_patient(files, pattern, damage, message):
    path = files.hitachi("a.csv")
    path.write_text(re.sub(pattern, damage, path.read_text(), count=1))
    with pytest.raises(ValueError, match=r"a\.csv.*" + message) as error:
        read_recording(path)
    assert not any(secret in str(error.value).replace(str(path), "") for secret in files.secrets)


@pytest.mark.parametrize(("kind", "name"), [("hitachi", "a.csv"), ("snirf", "a.snirf")])
def test_raw_holds_no_identity(files, kind, name):
    raw = read_recording(getattr(files, kind)(name))
    assert raw.info["subject_info"] is None
    assert raw.info["meas_date"] is None
    assert b"Zyxwv" not in pickle.dumps(raw)
    assert b"case-4711" not in pickle.dumps(raw)


def test_the_protocol_in_the_header_reaches_the_recording(shared):
    (fluency,) = read_runs([shared / "data/hitachi/d_MES_Probe2.csv"])
    assert (fluency.timing.task["1"], *fluency.timing[1:]) == (60, 10, 50, 5)
    assert fluency.under("words").timing.task["words/2"] == 15
    assert read_runs([shared / "data/hitachi/c_MES_Probe1.csv"])[0].timing is None
