"""Real files, and simulated ones with known faults, against their stated truths."""

import shutil

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_fnirs.io import Preprocessing, load_study, read_recording
from sklearn_fnirs.io._formats.events import read_events
from sklearn_fnirs.io._formats.read import read_runs
from sklearn_fnirs.io._recording import Facts

PAIRS = ["S1_D1 hbo", "S1_D2 hbo", "S2_D1 hbo", "S2_D2 hbo"]


def assert_truth(study, missing=None):
    order = [study.ch_names.index(name) for name in PAIRS]
    peaks = [np.nan if name == missing else (at + 1) / 4 for at, name in enumerate(PAIRS)]
    assert_allclose(study.X[0, order].max(axis=1), peaks, atol=0.06)
    for subject in study.quality["subjects"].values():
        assert [block["onset"] for block in subject["blocks"]] == [20, 80, 140, 200]


@pytest.mark.parametrize(
    "name",
    [
        *("doubled_stim.snirf", "cm_tagged_mm.snirf", "empty_stim_placeholder.snirf"),
        *("transposed_stim.snirf", "millimeter.snirf", "homer.nirs"),
        *("nirx_nirstar_15_1", "nirx_empty_age", "nirx_brackets"),
    ],
)
def test_faulty_files_give_the_true_blocks_and_peaks(shared, name):
    study = load_study(shared / "cases" / name)
    assert_truth(study)
    assert any("30 mm apart" in note for note in study.quality["notes"]) == ("cm_" in name)


def test_light_without_positions_needs_a_distance(shared):
    path = shared / "cases/no_positions.snirf"
    with pytest.raises(ValueError, match="distance"):
        load_study(path)
    assert_truth(load_study(path, Preprocessing(distance=30)))


def test_a_misplaced_probe_is_named(shared):
    with pytest.raises(ValueError, match=r"lacks /nirs/probe .*/nirs/data1/probe"):
        load_study(shared / "cases/probe_in_wrong_group.snirf")


def test_a_nirx_folder_and_its_snirf_give_one_result(shared):
    folder = shared / "cases/nirx_folder_or_snirf_preset"
    assert_allclose(load_study(folder / "rec").X, load_study(folder / "rec.snirf").X, atol=1e-3)


@pytest.mark.parametrize("name", ["bids_bad_channel_by_position", "bids_onset_na"])
def test_only_the_bad_channel_is_missing(shared, name):
    assert_truth(load_study(shared / "cases" / name), missing="S1_D2 hbo")


def test_events_without_a_trial_type_are_asked_about(shared):
    root = shared / "cases/bids_events_without_trial_type"
    with pytest.raises(ValueError, match=r"event_type \(key, rest, stimulus\).*--condition"):
        load_study(root)
    assert_truth(load_study(root, Preprocessing(conditions="stimulus")), missing="S1_D2 hbo")


@pytest.mark.parametrize(
    ("name", "shape", "sfreq", "counts"),
    [
        ("homer3.snirf", (18, 11661), 20.01, {"1": 9}),
        ("nirx.nirs", (80, 2000), 5.81, {"1": 16, "2": 16}),
        ("shimadzu.txt", (6, 8), 47.62, {"0": 1, "1": 1, "2": 1}),
        ("oxysoft.xlsx", (3, 2000), 10, {"R": 3, "B": 3, "E": 1, "X": 1}),
    ],
)
def test_real_files(shared, name, shape, sfreq, counts):
    raw = read_recording(shared / "data/formats" / name)
    assert raw.get_data().shape == shape
    assert raw.info["sfreq"] == pytest.approx(sfreq, abs=0.005)
    assert raw.annotations.count() == counts
    assert not raw.annotations.duration.any()


def test_real_nirs_equals_its_snirf(shared):
    ours = read_recording(shared / "data/formats/Simple_Probe.nirs")
    other = read_recording(shared / "data/snirf/Simple_Probe.snirf")
    assert ours.ch_names == other.ch_names
    assert_array_equal(ours.get_data(), other.get_data())
    assert_allclose(ours.annotations.onset, other.annotations.onset)
    assert_array_equal(ours.annotations.description, other.annotations.description)
    assert_allclose(*([ch["loc"] for ch in raw.info["chs"]] for raw in (ours, other)))


def test_real_average_without_times(shared):
    path = shared / "data/formats/no_time_HRF.txt"
    with pytest.raises(ValueError, match="--sfreq"):
        load_study(path)
    study = load_study(path, Preprocessing(sfreq=20, unit="mol/L"))
    assert_allclose(study.X[0], 1e6 * np.loadtxt(path, skiprows=1).T[::3])


def test_real_sidecars_of_artinis(shared, files):
    folder = shared / "data/formats"
    with pytest.raises(ValueError, match=r"event_type \(foot step, stimulus\)"):
        read_events(folder / "artinis_events.tsv")
    rows = [line.split("\t") for line in (folder / "artinis_channels.tsv").read_text().splitlines()]
    ends = [(row[2], row[3]) for row in rows[1::2]][::-1]
    labels = [sorted({*end}) for end in zip(*ends, strict=True)]
    path = files.snirf("sub-1_task-a_nirs.snirf", files.noise(len(ends), 30), detectors=[1] * 36)
    with h5py.File(path, "r+") as file:
        for at, name in enumerate(["source", "detector"]):
            file[f"nirs/probe/{name}Labels"] = labels[at]
            for column, end in enumerate(ends, start=1):
                index = labels[at].index(end[at]) + 1
                file[f"nirs/data1/measurementList{column}/{name}Index"][()] = index
    for kind in ("channels", "events"):
        shutil.copy(folder / f"artinis_{kind}.tsv", files.path(f"sub-1_task-a_{kind}.tsv"))
    (run,) = read_runs([path], Facts(conditions=("stimulus",)))
    assert len(run.events) == 165 - 84
    short = [name.split()[0] in run.short for name in run.names]
    assert short == [source[-1].isalpha() for source, _ in ends]
