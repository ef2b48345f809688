"""Cavities, and the evidence with its gradient."""

import math
from typing import NamedTuple

from sklearn_fnirs._core.inference.likelihood import Likelihood, Sites, log_normaliser
from sklearn_fnirs._core.inference.posterior import Posterior
from sklearn_fnirs._core.linalg import dot
from sklearn_fnirs._core.runtime import Floats, compiled_in_place

LEAST_REMAINDER = 1e-12  # of a precision, once its own site is taken out: the rest is rounding


class Cavities(NamedTuple):
    """Each latent value's posterior without one copy of its own sample (R&W 3.56)."""

    mean: Floats
    variance: Floats
    widening: Floats  # cavity variance over posterior variance
    alpha: Floats  # the slope of one site's logarithm, at the posterior mean


@compiled_in_place
def set_cavities(posterior: Posterior, sites: Sites, counts: Floats, cavities: Cavities) -> None:
    """Remove one copy of each site from the posterior, or all of a site that weighs less."""
    for i in range(len(counts)):
        own, mean, variance = min(counts[i], 1.0), posterior.mean[i], posterior.variance[i]
        widening = 1 / max(1 - own * sites.tau[i] * variance, LEAST_REMAINDER)
        alpha, variance = sites.nu[i] - sites.tau[i] * mean, max(variance, 0.0) * widening
        cavities.mean[i], cavities.variance[i] = mean - variance * own * alpha, variance
        cavities.widening[i], cavities.alpha[i] = widening, alpha


@compiled_in_place
def log_evidence(
    posterior: Posterior, sites: Sites, cavities: Cavities, likelihood: Likelihood
) -> float:
    """Return the log marginal likelihood: EP's (R&W 3.65), which is exact for scores (2.30)."""
    result = 0.0
    for j in range(len(posterior.root)):
        result += math.log(posterior.inverse_factor[j, j])
    for i in range(len(sites.tau)):
        m, v, tau, nu = cavities.mean[i], cavities.variance[i], sites.tau[i], sites.nu[i]
        of_site = (2 * m * nu + v * nu * nu - tau * m * m) / (1 + tau * v) - math.log1p(tau * v)
        own = log_normaliser(likelihood, i, m, v) + 0.5 * (nu * posterior.mean[i] - of_site)
        result += likelihood.counts[i] * own
    return result


@compiled_in_place
def evidence_gradient(posterior: Posterior, gradient: Floats) -> None:
    """Fill in the gradient of the log evidence in the log weights (R&W 5.9 and 5.27)."""
    for g in range(len(gradient)):
        gradient[g] = 0.5 * (dot(posterior.parts[g], posterior.alpha) - posterior.dof[g])
