"""Cavities, and the EP evidence with its gradient."""

import math
from typing import NamedTuple

from sklearn_fnirs._core.linalg import dot
from sklearn_fnirs._core.posterior import Posterior
from sklearn_fnirs._core.probit import Sites, log_cdf
from sklearn_fnirs._core.runtime import Floats, compiled, compiled_in_place


class Cavities(NamedTuple):
    """Each latent value's posterior without one copy of its own sample."""

    mean: Floats
    variance: Floats
    widening: Floats  # cavity variance over posterior variance
    slope: Floats  # of the site's log, at the posterior mean


@compiled_in_place
def leave_out(posterior: Posterior, sites: Sites, counts: Floats, cavities: Cavities) -> None:
    """Remove one copy of each site from the posterior, or all of a site that weighs less."""
    for i in range(len(counts)):
        own, mean, variance = min(counts[i], 1.0), posterior.mean[i], posterior.variance[i]
        widening = 1 / max(1 - own * sites.precision[i] * variance, 1e-12)
        slope, variance = sites.shift[i] - sites.precision[i] * mean, max(variance, 0.0) * widening
        cavities.mean[i], cavities.variance[i] = mean - variance * own * slope, variance
        cavities.widening[i], cavities.slope[i] = widening, slope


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


@compiled_in_place
def evidence_gradient(posterior: Posterior, gradient: Floats) -> None:
    """Fill in the gradient of the log evidence in the log weights."""
    for term in range(len(gradient)):
        gradient[term] = 0.5 * (dot(posterior.parts[term], posterior.alpha) - posterior.dof[term])
