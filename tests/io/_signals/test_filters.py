"""Each filter is judged by what it leaves of a signal."""

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_fnirs.io import Preprocessing, load_study
from sklearn_fnirs.io._signals.filters import highpass, lowpass

PHASES = np.linspace(0, np.pi, 4, endpoint=False)[:, None]


def wave(hertz, times):
    return np.sin(2 * np.pi * hertz * times + PHASES)


def prepared(files, data, sfreq, **keywords):
    np.savez(files.path("a.npz"), X=data[None], sfreq=sfreq)
    return load_study(files.path("a.npz"), **keywords)


@pytest.mark.parametrize("sfreq", [3.9, 10, 50])
@pytest.mark.parametrize("seconds", [30, 400])
@pytest.mark.parametrize(("edge", "rhythm"), [(0.7, 1.1), (0.1, 0.25)])
def test_under_5_percent_of_a_rhythm_remain_even_at_the_ends(files, sfreq, seconds, edge, rhythm):
    times = np.arange(int(seconds * sfreq)) / sfreq
    slow = 40 + times / 20 + 0.5 * wave(edge / 2, times)
    options = Preprocessing(lowpass=edge)
    study = prepared(files, slow + wave(rhythm, times), sfreq, preprocessing=options)
    assert np.abs(study.X[0] - slow).max() < 0.05


@pytest.mark.parametrize("seconds", [10, 15, 20])
def test_breathing_goes_from_an_epoch_of_a_few_breaths(seconds):
    assert np.abs(lowpass(wave(0.25, np.arange(10 * seconds) / 10), 10, 0.1, 0.025)).max() < 0.05


def test_the_event_preset_removes_a_pulse_that_is_locked_to_the_trials(files):
    events = {"a": [(at, 2, 1) for at in range(10, 110, 20)]}
    study = load_study(files.snirf("a.snirf", wave(1.1, np.arange(1300) / 10), events=events))
    assert np.abs(study.X).max() < 0.01


@pytest.mark.parametrize("hertz", [1.1, 1.9, 2.3])
def test_resampling_does_not_alias(files, hertz):
    recipe = prepared(files, files.noise(4, 60), 2.0).recipe
    times = np.arange(300) / 10
    study = prepared(files, wave(0.3, times) + wave(hertz, times), 10.0, recipe=recipe)
    assert_allclose(study.X[0], wave(0.3, study.times), atol=0.05)


@pytest.mark.parametrize("seconds", [300, 1200])
def test_the_high_pass_removes_drift_and_keeps_the_band(seconds):
    times = np.arange(2 * seconds) / 2
    kept, drift = wave(0.04, times), 100 + times / 10 + wave(0.002, times)
    assert np.std(highpass(drift, 2, 0.01)) < 0.1 * np.sqrt(0.5)  # the size of a wave
    assert np.std(highpass(kept, 2, 0.01) - kept) < 0.1 * np.std(kept)


@pytest.mark.parametrize("n_times", [5, 40, 2000])
def test_with_mirrored_ends_the_low_pass_is_that_of_mne(files, n_times):
    rows = files.noise(3, n_times) + 5
    expected = mne.filter.filter_data(rows, 10, None, 0.7, verbose="error")
    assert_allclose(lowpass(rows, 10, 0.7, 2.0, predict=False), expected, atol=1e-10)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_times", [1, 2, 7, 500])
def test_gaps_stay_and_constants_pass(n_times):
    rows = np.full((3, n_times), 2.0)
    rows[0] = rows[1, n_times // 2] = np.nan
    assert_allclose(lowpass(rows, 10, 0.1, 0.025), rows)
    assert_array_equal(np.isnan(highpass(rows, 10, 0.01)), np.isnan(rows))
