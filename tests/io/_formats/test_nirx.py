import json
import pickle
import shutil

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from sklearn_fnirs.io import read_recording
from sklearn_fnirs.io._formats.read import read_runs

HEADER = """[GeneralInfo]
Date="Mon, Jan 3, 2000"
Time="10:00:00.000"
Device="NIRScout 16x16"
NIRStar="15.2"
[ImagingParameters]
Wavelengths="760\t850"
SamplingRate=12.500000
[Markers]
Events="#
4.00\t6\t50
#"
[DataStructure]
S-D-Key="1-1:1,1-2:2,2-1:3,2-2:4,"
S-D-Mask="#
1\t1
0\t1
#"
[ChannelsDistance]
ChanDis="35.0\t35.0\t35.0"
"""
PROBES = {
    "index_c": [[1, 1], [1, 2], [2, 2]],
    "coords_s3": [[0.0, 5, 5], [-6, 5, 5]],
    "coords_d3": [[3.0, 5, 5], [-3, 5, 5]],
    "coords_c3": np.ones((3, 3)).tolist(),
}


@pytest.fixture
def folder(files):
    """As NIRStar writes it: every source with every detector, of which three pairs are used."""
    files.path("run/x.hdr").write_text(HEADER)
    files.path("run/x.inf").write_text('[Subject Demographics]\nName="Zyxwv"\nAge=30\nGender="M"\n')
    for ending in (".set", ".tpl", ".dat", "_config.txt"):
        files.path(f"run/x{ending}").write_text("0")
    for number in (1, 2):
        np.savetxt(files.path(f"run/x.wl{number}"), 1 + files.noise(100, 4))
    files.text("run/x.evt", [(50, 0, 1, 1, 0, 0, 0, 0, 0)], "\t")
    savemat(files.path("run/x_probeInfo.mat"), {"probeInfo": {"probes": PROBES}})
    return files.folder / "run"


def assert_same(ours, theirs):
    assert (ours.ch_names, ours.info["sfreq"]) == (theirs.ch_names, theirs.info["sfreq"])
    assert_array_equal(ours.get_data(), theirs.get_data())
    assert_allclose(ours.annotations.onset, theirs.annotations.onset)
    assert_array_equal(*(list(map(float, r.annotations.description)) for r in (ours, theirs)))
    assert_allclose(*([ch["loc"][:10] for ch in r.info["chs"]] for r in (ours, theirs)), atol=1e-6)
    assert b"Zyxwv" not in pickle.dumps(ours)


def test_nirstar_equals_mne_whatever_its_version_or_subject(folder):
    theirs = mne.io.read_raw_nirx(folder, preload=True, verbose="error")
    (folder / "x.hdr").write_text(HEADER.replace("15.2", "14.2").replace("12.5", "12,5"))
    (folder / "x.inf").unlink()
    (folder / "x.evt").unlink()  # the header lists the marks too
    folder = folder.rename(folder.with_name("run [1]"))
    for source in (folder, folder / "x.hdr", folder.parent):
        assert_same(read_recording(source), theirs)


@pytest.mark.parametrize("fields", ["50;6", "50;4;4;6;420"])
def test_aurora_equals_mne(files, fields):
    header = "[GeneralInfo]\nVersion=2021.9.0-6-g14ef4a71\nDate=2020-01-02 10:00:00.0\n"
    header += "Sampling rate=10.17\n[DataStructure]\nChannel indices=\n0-0, 0-1, 1-1\n"
    files.path("x_config.hdr").write_text(header)
    files.path("x_config.json").write_text("{}")
    files.path("x_description.json").write_text('{"subject": "Zyxwv", "gender": "", "age": ""}')
    files.path("x_lsl.tri").write_text(f"2020-01-02T10:00:05.1;{fields}\n")
    for number in (1, 2):
        np.savetxt(files.path(f"x.wl{number}"), 1 + files.noise(100, 3))
    savemat(files.path("x_probeInfo.mat"), {"probeInfo": {"probes": PROBES}})
    files.snirf("x.snirf")  # a copy, which must not count as a second run
    theirs = mne.io.read_raw_nirx(files.folder, preload=True, verbose="error")
    assert_same(read_recording(files.folder), theirs)
    in_mm = {
        key: (np.array(v) * (1 if "index" in key else 10)).tolist() for key, v in PROBES.items()
    }
    files.path("x_probeInfo.mat").unlink()
    files.path("x_probeInfo.json").write_text(json.dumps({"probeInfo": {"probes": in_mm}}))
    assert_same(read_recording(files.folder), theirs)


def test_without_a_montage_the_header_gives_channels_and_distance(folder):
    (before,) = read_runs([folder])
    (folder / "x_probeInfo.mat").unlink()
    (after,) = read_runs([folder])
    assert after.names == before.names
    assert_array_equal(after.data, before.data)
    assert_allclose(after.distances, 0.035)


def test_two_runs_in_one_folder_keep_their_own_marks(folder):
    for file in list(folder.iterdir()):
        shutil.copy(file, folder / f"x2{file.name[1:]}")
    (folder / "x2.evt").write_text("25\t1\t0\n")
    assert [run.events for run in read_runs([folder])] == [((4, 0, "6"),), ((2, 0, "1"),)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.hdr", "[GeneralInfo]\nZyxwv\n", r"no \.hdr file beside it gives the rate"),
        ("x.wl2", "1 1 1 1\n" * 60, "differ in length"),
        ("x.wl2", "1 1 1 1\n" * 60 + "1", r"\.wl2 file is missing, cut off"),
        ("x.evt", "Zyxwv", r"x\.evt, line 1"),
        ("x_probeInfo.mat", "Zyxwv", "no readable 'probeInfo.probes'"),
    ],
)
def test_damage_is_named_without_quoting_the_file(folder, name, content, message):
    (folder / name).write_text(content)
    with pytest.raises(ValueError, match=message) as error:
        read_recording(folder)
    assert "Zyxwv" not in str(error.value).replace(str(folder), "")


@pytest.mark.parametrize("separator", [";", ",", "  "])
def test_triggers_that_a_spreadsheet_saved_keep_their_times(folder, separator):
    (folder / "x.evt").write_text("25 1 0 0\n\n50 0 1 1\n".replace(" ", separator))
    marks = read_recording(folder).annotations
    assert (marks.onset.tolist(), marks.description.tolist()) == ([2, 4], ["1", "6"])


@pytest.mark.parametrize("row", ["1 000\t1\t0", "\t1\t0", "50\t10\t0"])
def test_a_damaged_trigger_is_not_read_as_another(folder, row):
    (folder / "x.evt").write_text(f"25\t1\t0\n{row}\n")
    with pytest.raises(ValueError, match="line 2: this is not a trigger"):
        read_recording(folder)
