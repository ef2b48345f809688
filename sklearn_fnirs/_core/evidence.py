"""Cavities, and the EP evidence with its gradient."""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.linalg import dot
from sklearn_fnirs._core.posterior import Posterior
from sklearn_fnirs._core.probit import Sites, log_cdf
from sklearn_fnirs._core.runtime import Floats, compiled


class Cavities(NamedTuple):
    """Each latent value's posterior without one copy of its own sample."""

    mean: Floats
    variance: Floats
    widening: Floats  # cavity variance over posterior variance
    slope: Floats  # of the site's log, at the posterior mean


@compiled
def leave_out(posterior: Posterior, sites: Sites, counts: Floats) -> Cavities:
    """Remove one copy of each site from the posterior, or all of a site that weighs less."""
    out = np.empty((4, len(counts)))
    mean, variance, precision, shift = posterior.mean, posterior.variance, sites[0], sites[1]
    for i in range(len(counts)):
        own = min(counts[i], 1.0)
        widening = 1 / max(1 - own * precision[i] * variance[i], 1e-12)
        slope = shift[i] - precision[i] * mean[i]
        out[1, i] = max(variance[i], 0.0) * widening
        out[0, i] = mean[i] - out[1, i] * own * slope
        out[2, i] = widening
        out[3, i] = slope
    return Cavities(out[0], out[1], out[2], out[3])


@compiled
def log_evidence(
    posterior: Posterior,
    sites: Sites,
    cavities: Cavities,
    signs: Floats,
    counts: Floats,
    noise: Floats,
) -> float:
    """Return EP's approximation of the log marginal likelihood."""
    total = 0.0
    for j in range(len(posterior.root)):
        total += math.log(posterior.inverse_factor[j, j])
    for i in range(len(signs)):
        m, v, tau, nu = cavities.mean[i], cavities.variance[i], sites.precision[i], sites.shift[i]
        exact = log_cdf(signs[i] * m / math.sqrt(noise[i] + v))
        gaussian = (2 * m * nu + v * nu * nu - tau * m * m) / (1 + tau * v) - math.log1p(tau * v)
        total += counts[i] * (exact + 0.5 * (nu * posterior.mean[i] - gaussian))
    return total


@compiled
def evidence_gradient(posterior: Posterior) -> Floats:
    """Return the gradient of the log evidence in the log weights."""
    gradient = np.empty(len(posterior.dof))
    for term in range(len(gradient)):
        gradient[term] = 0.5 * (dot(posterior.parts[term], posterior.alpha) - posterior.dof[term])
    return gradient
