import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_fnirs.io import Preprocessing, load_study, read_recording
from sklearn_fnirs.io._formats.read import read_runs
from sklearn_fnirs.io._signals.light import optical_density, scalp_coupling

TIMES = np.arange(1300) / 10
TASK = ((TIMES - 10) % 60 < 30) & (TIMES >= 10)
# Three long channels, and short ones of 8 and 11 mm on the right and on the left.
PLACES = {"probe/detectorPos2D": [[30.0, 0], [-30, 0], [25, 20], [8, 0], [-11, 0]]}


def with_scalp(files):
    """Return a response of 1 under scalp waves that differ between the sides."""
    right, left = (np.sin(2 * np.pi * hertz * TIMES) for hertz in (0.1, 0.067))
    data = np.array([TASK + 2 * right, TASK + left, TASK - right, right, left])
    return data + files.noise(5) / 100


def error(study):
    return np.abs(study.X[0] - (study.times < 30)).max(axis=1)


def test_the_nearest_short_channel_is_regressed_out_by_default(files):
    path = files.snirf("a.snirf", with_scalp(files), **PLACES)
    study = load_study(path)
    assert study.ch_names == ["S1_D1 hbo", "S1_D2 hbo", "S1_D3 hbo"]
    assert error(study).max() < 0.15
    assert error(load_study(path, Preprocessing(short_channels="drop"))).min() > 0.8
    assert (
        load_study(path, Preprocessing(paper=True)).recipe["preprocessing"]["short_channels"]
        == "drop"
    )


def test_a_useless_short_channel_costs_no_long_one(files):
    data = with_scalp(files)
    data[3], data[4, 200] = 0, np.nan
    study = load_study(files.snirf("a.snirf", data, **PLACES))
    assert np.isfinite(study.X).all()
    assert error(study)[1] < 0.15


def test_a_dead_channel_is_not_revived_by_regression_or_filters(files):
    data = with_scalp(files)
    data[0] *= 1e-16
    study = load_study(files.snirf("a.snirf", data, **PLACES), Preprocessing(lowpass=0.5))
    assert np.isnan(study.X[0]).all(axis=1).tolist() == [True, False, False]


def test_the_scalp_is_removed_for_everybody_or_for_nobody(files):
    full = files.snirf("a.snirf", with_scalp(files), **PLACES)
    bare = files.snirf("b.snirf", files.noise(3), **PLACES)
    assert error(load_study(files.table([full, bare]))).min() > 0.8
    with pytest.raises(ValueError, match="no short channel"):
        load_study(bare, recipe=load_study(full).recipe)


def test_an_excluded_channel_is_gone_in_training_and_after(files):
    path = files.snirf("a.snirf")
    study = load_study(path, Preprocessing(exclude_channels=["s1_d2", "S1_D3 hbo"]))
    assert study.ch_names == ["S1_D1 hbo", "S1_D4 hbo"]
    assert_array_equal(study.X, load_study(path).X[:, [0, 3]])
    assert_array_equal(load_study(path, recipe=study.recipe).X, study.X)
    with pytest.raises(ValueError, match=r"no channel 'S9_D9'.*S1_D1 hbo"):
        load_study(path, Preprocessing(exclude_channels="S9_D9"))


@pytest.mark.parametrize("name", ["CH2", "Probe1 CH2"])
def test_a_channel_can_be_excluded_by_the_name_that_the_device_gives_it(files, name):
    study = load_study(files.hitachi("a.csv"), Preprocessing(exclude_channels=name))
    assert study.device_names == ["Probe1 CH1", "Probe1 CH3", "Probe1 CH4"]


def test_motion_and_noise_are_measured_for_each_subject(files):
    moved = 3 * files.noise()
    moved[:, 300:310] += 10
    paths = [files.snirf("a.snirf"), files.snirf("b.snirf", moved)]
    calm, restless = load_study(files.table(paths)).quality["subjects"].values()
    assert calm["motion"] == 0
    assert 1 / 130 < restless["motion"] < 6 / 130
    assert_allclose([calm["noise"], restless["noise"]], [0.1, 0.3], rtol=0.1)


def test_the_coupling_index_is_that_of_mne(shared):
    path = shared / "data/snirf/neuro_run01.snirf"
    with mne.use_log_level("error"):
        density = mne.preprocessing.nirs.optical_density(read_recording(path))
        expected = dict(
            zip(density.ch_names, mne.preprocessing.nirs.scalp_coupling_index(density), strict=True)
        )
    found = scalp_coupling(optical_density(read_runs([path])[0]))
    assert_allclose(sorted(2 * [*found.values()]), sorted(expected.values()), atol=1e-9)
