"""A first guess at EP's answer. It costs one product with the kernel, and saves an iteration.

Its numbers are rules of thumb: they change how soon EP converges, and not to what.
"""

import math

import numpy as np

from sklearn_fnirs._core.grams import set_weighted_sum
from sklearn_fnirs._core.inference.likelihood import Likelihood
from sklearn_fnirs._core.inference.posterior import BIAS, Kernel
from sklearn_fnirs._core.linalg import add_scaled, dot, total
from sklearn_fnirs._core.runtime import Floats, compiled

_TAU = 2 / math.pi  # the site precision of a sample on the boundary
_LOWEST, _HIGHEST = -1.6, 1.5  # log weights beyond these are left for the search to find
_SIGNAL_BY_CHANCE = 0.2  # times the level's prior variance: where noise leaves the weights
_Z_PER_VOTE = math.sqrt(_TAU)
_Z_PER_ATANH, _MOST_IMBALANCE = 1.2, 0.99  # Φ⁻¹((1 + x) / 2) is about 1.2 atanh(x)


@compiled
def _kernel_times(kernel: Kernel, weights: Floats, vector: Floats) -> Floats:
    grams, features, weight_of_feature = kernel
    out = np.zeros(len(vector))
    for j in range(len(features) + BIAS):
        add_scaled(out, weights[weight_of_feature[j]] * dot(features[j], vector), features[j])
    if len(grams):
        lower = np.zeros((len(vector), len(vector)))
        set_weighted_sum(grams, weights, lower)
        for i in range(len(vector)):
            add_scaled(out, vector[i], lower[i, :i])
            out[i] += dot(lower[i], vector)
    return out


@compiled
def guess_state(
    kernel: Kernel,
    weights: Floats,
    prior_variance: Floats,
    likelihood: Likelihood,
    level_variance: float,
    state: Floats,
) -> None:
    """Fill in the cavities and the log weights, as if the kernel had a single eigenvalue."""
    _, y, noise, counts, _ = likelihood
    n, n_counted, contrast = len(y), total(counts), np.empty(len(y))
    imbalance = dot(counts, y) / n_counted
    for i in range(n):
        contrast[i] = counts[i] * (y[i] - imbalance) / math.sqrt(noise[i])
    vote = _kernel_times(kernel, weights, contrast)

    by_chance = agreement = power = strength = 1e-100  # not 0, since the kernel may be
    for i in range(n):
        own = prior_variance[i] * contrast[i] / max(counts[i], 1.0)
        by_chance += own * contrast[i]
        agreement += vote[i] * contrast[i]
        power += counts[i] * vote[i] ** 2 / noise[i]
        vote[i] -= own
        strength += counts[i] * vote[i] ** 2
    eigenvalue = power / abs(agreement)
    signal = max(agreement / by_chance - 1, 0.0) + _SIGNAL_BY_CHANCE * level_variance
    log_scale = min(max(math.log(signal / (_TAU * eigenvalue)), _LOWEST), _HIGHEST)
    shrunk = 1 / (math.exp(-log_scale) + _TAU * max(eigenvalue - 1, 0.0))
    # That treats the labels as Gaussian, which falls short where the classes separate well.
    gain = 1 + min(shrunk**2 * strength / n_counted, 1.0)

    intercept = _Z_PER_ATANH * math.atanh(_MOST_IMBALANCE * imbalance)
    intercept_variance = 1 / (_TAU * n_counted + 1 / weights[BIAS])
    for i in range(n):
        spread = noise[i] + shrunk * prior_variance[i] + intercept_variance
        state[i] = y[i] * (intercept + _Z_PER_VOTE * gain * shrunk * vote[i] / spread)
        state[n + i] = spread + (gain**2 - 1) * shrunk * prior_variance[i]
    for g in range(len(weights) + BIAS):
        state[2 * n + g] = log_scale + 1.5 * math.log(gain)
