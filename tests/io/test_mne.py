import json
import pickle

import mne
import numpy as np
import pytest
from mne.preprocessing import nirs
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from sklearn_fnirs.io import Preprocessing, load_study, read_recording


@pytest.fixture
def nirx(files):
    """A folder as NIRx's Aurora writes it, with two channels, and its intensities."""
    light = 1 + files.noise(4, 1300) / 10
    header = "[GeneralInfo]\nVersion=2021.9.0-6-g14ef4a71\nDate=2020-01-02 10:00:00.0\n"
    files.path("run/x.hdr").write_text(header + "Sampling rate=10\n[DataStructure]\n0-0, 0-1\n")
    files.path("run/x_config.json").write_text("{}")
    person = {"subject": "Zyxwv", "gender": "F", "age": "59"}
    files.path("run/x_description.json").write_text(json.dumps(person))
    np.savetxt(files.path("run/x.wl1"), light[::2].T)
    np.savetxt(files.path("run/x.wl2"), light[1::2].T)
    files.text("run/x.tri", [("2020-01-02T10:00:10.0", at, 3) for at in (100, 700)], ";")
    detectors = np.array([[3.0, 5, 5], [-3, 5, 5]])
    probes = {"index_c": [[1, 1], [1, 2]], "coords_s3": [[0.0, 5, 5]], "coords_d3": detectors}
    probes["coords_c3"] = detectors / 2
    savemat(files.path("run/x_probeInfo.mat"), {"probeInfo": {"probes": probes}})
    return files.folder / "run", light


def test_nirx_folder_is_read_without_its_subject(nirx):
    folder, light = nirx
    for raw in read_recording(folder), read_recording(folder / "x.hdr"):
        assert_allclose(raw.get_data(), light)
        assert raw.annotations.description.tolist() == ["3", "3"]
        assert b"Zyxwv" not in pickle.dumps(raw)
    study = load_study(folder)
    assert study.X.shape == (1, 2, 550)
    assert study.positions[0, 0] > study.positions[1, 0]  # right stays right


@pytest.mark.parametrize("repair", [False, True])
def test_event_preset_equals_the_same_steps_in_mne(shared, repair):
    path = shared / "data/hitachi/c_MES_Probe1.csv"
    options = Preprocessing(
        conditions=["4"], chromophore="both", motion_correction=repair, ppf=5, min_coupling=0
    )
    study = load_study(path, options)
    with mne.use_log_level("error"):
        raw = mne.io.read_raw_hitachi(path, preload=True)
        onsets = np.flatnonzero(raw.get_data(["Mark"])[0] == 4)
        for channel in raw.pick("fnirs").info["chs"]:
            channel["loc"][:10] = [0, 0, 0, 0, 0, 0, 0.03, 0, 0, float(channel["ch_name"][-3:])]
        density = nirs.optical_density(raw)
        raw = nirs.beer_lambert_law(nirs.tddr(density) if repair else density, 5)
        raw.filter(None, 0.7, h_trans_bandwidth=0.175)
        events = np.column_stack([onsets, 0 * onsets, 0 * onsets + 1])
        epochs = mne.Epochs(raw, events, tmin=-3, tmax=17.9, baseline=(-3, -0.1), preload=True)
    expected = 1e6 * epochs.crop(0).get_data().mean(axis=0)
    assert study.ch_names == raw.ch_names
    assert_allclose(study.X[0], expected, atol=1e-8)


def test_motion_correction_removes_a_step_from_hbo_alone(files):
    data = np.cumsum(files.noise(3) / 30, axis=1)
    data[:, 250:] += 20
    path = files.snirf("a.snirf", data)
    plain, repaired = (load_study(path, Preprocessing(motion_correction=m)) for m in (False, True))
    assert np.ptp(repaired.X[..., ::40]) < np.ptp(plain.X[..., ::40]) / 5


def test_channel_without_a_pulse_is_marked_bad(nirx):
    folder, light = nirx
    light[:2] += 0.2 * np.sin(2 * np.pi * 1.1 * np.arange(1300) / 10)
    np.savetxt(folder / "x.wl1", light[::2].T)
    np.savetxt(folder / "x.wl2", light[1::2].T)
    study = load_study(folder, Preprocessing(min_coupling=0.7))
    assert study.quality["subjects"]["recording"]["bad_channels"] == ["S1_D2 hbo"]


def test_light_that_is_not_positive_costs_only_its_channel_and_block(nirx):
    folder, light = nirx
    before = load_study(folder).X
    light[0, 200] = -1
    np.savetxt(folder / "x.wl1", light[::2].T)
    after = load_study(folder)
    assert_array_equal(after.X[0, 1], before[0, 1])
    assert np.isfinite(after.X).all()
    assert np.abs(after.X[0, 0]).max() < 2 * np.abs(before[0, 0]).max()
    assert any("Samples are missing" in note for note in after.quality["notes"])


def test_by_default_a_channel_is_bad_only_if_it_is_loud_and_lacks_the_pulse_of_the_others(files):
    def load(n_with_pulse, loudness=15, **options):
        light = 1 + files.noise(8) / 10 * np.repeat([1, 1, 1, loudness], 2)[:, None]
        light[: 2 * n_with_pulse] += 0.05 * np.sin(2 * np.pi * 1.1 * np.arange(1300) / 10)
        fields = {f"data1/measurementList{n + 1}/wavelengthIndex": n % 2 + 1 for n in range(8)}
        for key, value in {"dataType": 1, "dataTypeLabel": None, "dataUnit": None}.items():
            fields |= {f"data1/measurementList{n + 1}/{key}": value for n in range(8)}
        path = files.snirf("a.snirf", light, detectors=[1, 1, 2, 2, 3, 3, 4, 4], **fields)
        return load_study(path, Preprocessing(**options)).quality["subjects"]["recording"]

    assert load(3)["bad_channels"] == ["S1_D4 hbo"]
    assert load(3)["coupling"] > 0.9
    assert load(3, min_coupling=0)["bad_channels"] == []
    assert load(0)["bad_channels"] == load(3, loudness=1)["bad_channels"] == []
