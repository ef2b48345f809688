"""Simulations of the two commonest clinical protocols: verbal fluency, and rest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from sklearn_fnirs._utils.layouts import channel_positions
from sklearn_fnirs._utils.validation import Floats, check_number
from sklearn_fnirs.datasets._fnirs import SFREQ, bunch, draw_labels, subject_names
from sklearn_fnirs.datasets._signals import blob, make_generator, noise, response, smooth_field

PROBES = ("3x11",)
BEFORE, TASK, AFTER = 10.0, 60.0, 60.0  # seconds of the verbal-fluency protocol
FLUENCY_TIMES = np.arange((BEFORE + TASK + AFTER) * SFREQ) / SFREQ - BEFORE
_LEFT, _RIGHT = (22, 23, 32, 33), (29, 30, 39, 40)  # four neighbours on each side
_SLOW_BAND = (0.01, 0.08)  # Hz


def fluency_activity(rng: np.random.Generator, labels: Any, effect_size: float) -> Iterator[Floats]:
    """Yield each subject's noise-free response, (52, len(FLUENCY_TIMES))."""
    positions = channel_positions(PROBES)
    pattern = 0.2 + 0.4 * (blob(positions, 22, 0.045) + blob(positions, 30, 0.045))
    informative = np.isin(np.arange(len(positions)), _LEFT + _RIGHT)
    for label in labels:
        delay = rng.normal(0, 0.7, 1)
        size = pattern * rng.normal(1, 0.15) + 0.07 * smooth_field(rng, 1, positions)[0]
        trait = rng.standard_normal() + 3 * effect_size * (label == "patient")
        lingering = 0.1 * trait * informative + rng.normal(0, 0.04, len(positions))
        late = response(FLUENCY_TIMES - 40, 45, delay)
        yield size[:, None] * response(FLUENCY_TIMES, TASK, delay) + lingering[:, None] * late


def resting_activity(
    rng: np.random.Generator, labels: Any, effect_size: float, times: Floats
) -> Iterator[Floats]:
    """Yield each subject's noise-free slow waves, (52, len(times))."""
    n_channels, left, right = len(channel_positions(PROBES)), list(_LEFT), list(_RIGHT)
    frequencies = np.fft.rfftfreq(len(times), times[1])
    slow = (frequencies >= _SLOW_BAND[0]) & (frequencies <= _SLOW_BAND[1])
    for label in labels:
        spectra = np.fft.rfft(rng.standard_normal((n_channels + 2, len(times))))
        waves = np.fft.irfft(spectra * slow, len(times))
        waves /= waves.std(axis=1, keepdims=True)
        own, (one, other) = waves[:-2], waves[-2:]
        # Only the link between the sides differs: each channel alone is the same in both groups.
        link = np.tanh(rng.normal(0.9 - 0.75 * effect_size * (label == "patient"), 0.25))
        own[left] = 0.5 * own[left] + one
        own[right] = 0.5 * own[right] + link * one + np.sqrt(1 - link**2) * other
        yield 0.12 * own


def rest_times(minutes: float, sfreq: float) -> Floats:
    """Return the times of a resting recording."""
    check_number("minutes", minutes, 2, 120)
    return np.arange(round(60 * minutes * sfreq)) / sfreq


def make_verbal_fluency(
    n_patients: int = 40,
    n_controls: int = 40,
    *,
    effect_size: float = 1.0,
    random_state: Any = None,
) -> Bunch:
    """Simulate patients and controls who produce words for one block of 60 s.

    One 3x11 probe records HbO at 10 Hz, from 10 s before the block until 60 s after it. The groups
    are alike for the first 40 s. Then, in eight channels, the patients' response rises further,
    and it outlasts the task.

    Parameters
    ----------
    n_patients, n_controls : int, default=40
        Size of each group.
    effect_size : float, default=1.0
        Multiplies the difference between the groups. At 0 the labels carry no information.
    random_state : int, RandomState instance or None, default=None
        Seed. Every seed draws from the same population.

    Returns
    -------
    sklearn.utils.Bunch
        The fields of :func:`make_nback`, with ``X`` (n_subjects, 52, 1300) and ``tmin`` -10.
    """
    labels, rng = draw_labels(n_patients, n_controls, effect_size), make_generator(random_state)
    X = _with_noise(rng, fluency_activity(rng, labels, effect_size), FLUENCY_TIMES)
    return bunch(X, labels, subject_names(len(X)), PROBES, _LEFT + _RIGHT, tmin=-BEFORE)


def make_rest(
    n_patients: int = 40,
    n_controls: int = 40,
    *,
    minutes: float = 10.0,
    effect_size: float = 1.0,
    random_state: Any = None,
) -> Bunch:
    """Simulate patients and controls at rest.

    One 3x11 probe records HbO, which is given at 1 Hz. Four channels on the left and four on the
    right share slow waves, and they do so less in patients. No single channel tells the groups
    apart: only the connections do.

    Parameters
    ----------
    n_patients, n_controls : int, default=40
        Size of each group.
    minutes : float, default=10.0
        Length of each recording.
    effect_size : float, default=1.0
        Multiplies the difference between the groups. At 0 the labels carry no information.
    random_state : int, RandomState instance or None, default=None
        Seed. Every seed draws from the same population.

    Returns
    -------
    sklearn.utils.Bunch
        The fields of :func:`make_nback`, with ``X`` (n_subjects, 52, 60 * minutes). The first four
        of ``informative`` are on one side, and the last four on the other.
    """
    labels, rng = draw_labels(n_patients, n_controls, effect_size), make_generator(random_state)
    times = rest_times(minutes, 1.0)
    X = _with_noise(rng, resting_activity(rng, labels, effect_size, times), times)
    return bunch(X, labels, subject_names(len(X)), PROBES, _LEFT + _RIGHT, sfreq=1.0)


def _with_noise(rng: np.random.Generator, activity: Iterator[Floats], times: Floats) -> Floats:
    X = np.array(list(activity))
    return X + noise(rng, rng.lognormal(0, 0.2, len(X)), X.shape[1], times)
