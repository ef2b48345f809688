"""Haemodynamic responses and physiological noise, on any time axis."""

from typing import Any

import numpy as np
from scipy.special import gammainc
from sklearn.utils import check_random_state

from sklearn_fnirs._utils.validation import Floats

# Frequency (Hz) and amplitude (µM): slow drift, Mayer waves, breathing and the pulse.
_DRIFT = np.geomspace(0.008, 0.5, 20)
_RHYTHMS = ((0.1, 0.020), (0.25, 0.010), (1.1, 0.012))
_FREQUENCIES = np.concatenate([_DRIFT, *(hz * np.linspace(0.85, 1.15, 4) for hz, _ in _RHYTHMS)])
_AMPLITUDES = np.concatenate([0.004 * _DRIFT**-0.35, *(np.full(4, um) for _, um in _RHYTHMS)])
_SENSOR_NOISE = 0.02


def make_generator(random_state: Any) -> np.random.Generator:
    """Return a fast generator, seeded in any of scikit-learn's ways."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))


def response(times: Floats, duration: float, delay: Floats) -> Floats:
    """Return the double-gamma response to a stimulus at 0 s, ``(len(delay), len(times))``.

    A long stimulus settles at 1.
    """

    def step(elapsed: Floats) -> Floats:
        elapsed = np.maximum(elapsed, 0)
        return (6 * gammainc(6, elapsed) - gammainc(16, elapsed)) / 5

    elapsed = times - delay[:, None]
    return step(elapsed) - step(elapsed - duration)


def blob(positions: Floats, centre: int, width: float) -> Floats:
    """Return a Gaussian bump of height 1 around one channel."""
    return np.exp(-0.5 * ((positions - positions[centre]) ** 2).sum(axis=1) / width**2)


def smooth_field(rng: np.random.Generator, n_samples: int, positions: Floats) -> Floats:
    """Return unit-variance values per sample and channel that neighbours partly share."""
    mixing = np.array([blob(positions, centre, 0.015) for centre in range(len(positions))])
    mixing /= np.linalg.norm(mixing, axis=0)
    return rng.standard_normal((n_samples, len(positions))) @ mixing


def noise(rng: np.random.Generator, level: Floats, n_channels: int, times: Floats) -> Floats:
    """Return noise in µM, ``(len(level), n_channels, len(times))``; half is common to the head."""
    phase = 2 * np.pi * _FREQUENCIES[:, None] * times
    waves = np.vstack([np.sin(phase), np.cos(phase)]) * np.tile(_AMPLITUDES, 2)[:, None]
    weights = rng.standard_normal((len(level), n_channels, len(waves)))
    weights += rng.standard_normal((len(level), 1, len(waves)))
    signals = (weights.reshape(-1, len(waves)) @ waves).reshape(len(level), n_channels, len(times))
    for sample, scale in zip(signals, level, strict=True):  # one by one, to need no second copy
        sample += _SENSOR_NOISE * rng.standard_normal(sample.shape, dtype=np.float32)
        sample *= scale
    return signals


def jolts(rng: np.random.Generator, per_minute: float, n_channels: int, times: Floats) -> Floats:
    """Return artefacts of motion in µM: spikes in many channels, after which some stay shifted."""
    artefacts = np.zeros((n_channels, len(times)))
    for at in rng.uniform(0, times[-1], rng.poisson(per_minute * times[-1] / 60)):
        spikes, shifts = rng.normal(0, [[3], [1]], (2, n_channels))
        touched, shifted = rng.random(n_channels) < [[0.5], [0.2]]
        artefacts += np.outer(spikes * touched, np.exp(-(((times - at) / 0.5) ** 2)))
        artefacts += np.outer(shifts * shifted, (1 + np.tanh((times - at) / 0.3)) / 2)
    return artefacts
