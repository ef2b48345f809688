"""A first guess at EP's answer. It costs one product with the kernel, and saves an iteration."""

import math

import numpy as np

from sklearn_fnirs._core.posterior import Kernel, kernel_times
from sklearn_fnirs._core.runtime import Floats, compiled

_SITE_PRECISION = 2 / math.pi  # of a sample on the boundary
_LOWEST, _HIGHEST = -1.6, 1.5


@compiled
def guess_state(
    kernel: Kernel,
    weights: Floats,
    prior_variance: Floats,
    signs: Floats,
    counts: Floats,
    noise: Floats,
    state: Floats,
) -> None:
    """Fill in the margins, spreads and log weights, as if the kernel had one eigenvalue."""
    n, total, imbalance = len(signs), 0.0, 0.0
    for i in range(n):
        total += counts[i]
        imbalance += counts[i] * signs[i]
    imbalance /= total
    contrast = np.empty(n)
    for i in range(n):
        contrast[i] = counts[i] * (signs[i] - imbalance) / math.sqrt(noise[i])
    vote = kernel_times(kernel, weights, contrast)

    by_chance = agreement = power = strength = 1e-100
    for i in range(n):
        own = prior_variance[i] * contrast[i] / max(counts[i], 1.0)
        by_chance += own * contrast[i]
        agreement += vote[i] * contrast[i]
        power += counts[i] * vote[i] ** 2 / noise[i]
        vote[i] -= own
        strength += counts[i] * vote[i] ** 2
    eigenvalue = power / abs(agreement)
    signal = max(agreement / by_chance - 1, 0.0) + 0.8
    log_scale = min(max(math.log(signal / (_SITE_PRECISION * eigenvalue)), _LOWEST), _HIGHEST)
    shrunk = 1 / (math.exp(-log_scale) + _SITE_PRECISION * max(eigenvalue - 1, 0.0))
    # That treats the labels as Gaussian, which falls short where the classes separate well.
    gain = 1 + min(shrunk**2 * strength / total, 1.0)

    intercept = 1.2 * math.atanh(0.99 * imbalance)
    intercept_variance = 1 / (_SITE_PRECISION * total + 1 / weights[-1])
    for i in range(n):
        spread = noise[i] + shrunk * prior_variance[i] + intercept_variance
        state[i] = signs[i] * (intercept + 0.8 * gain * shrunk * vote[i] / math.sqrt(spread))
        state[n + i] = spread + (gain**2 - 1) * shrunk * prior_variance[i]
    for g in range(len(weights) - 1):
        state[2 * n + g] = log_scale + 1.5 * math.log(gain)
