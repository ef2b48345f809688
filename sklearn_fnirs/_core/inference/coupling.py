"""How the probit's sites react when the weights move.

When all weights grow together the sites give way, and the evidence is far flatter than it looks
with the sites held still. Allowing for that lets sites and weights converge at once, in five to
eight steps. It changes the path to the fixed point, and never the fixed point.
"""

import math

import numpy as np

from sklearn_fnirs._core.inference.curvature import set_outer, times
from sklearn_fnirs._core.inference.evidence import Cavities
from sklearn_fnirs._core.inference.likelihood import Likelihood, Sites
from sklearn_fnirs._core.inference.posterior import BIAS, Posterior
from sklearn_fnirs._core.inference.search import (
    LIKELIHOOD_COLUMN,
    LONGEST_STEP,
    Search,
    has_hyperprior,
)
from sklearn_fnirs._core.linalg import add_scaled, clear, dot, total
from sklearn_fnirs._core.runtime import Floats, compiled_in_place

_TINY = 1e-300  # spares a branch where a kernel is zero
_FLATTEST = 1e-3  # the least share of the assumed curvature that the correction may leave


@compiled_in_place
def _variance_exponent(posterior: Posterior, cavities: Cavities) -> float:
    """Return the power of the kernel's scale with which the cavity variances grow.

    It is 1 for a diagonal kernel, and 0 when the data pin the latent values down.
    """
    own, shared = _TINY, -posterior.squared_hat_trace[0]
    for i in range(len(posterior.tau)):
        leverage = posterior.tau[i] * posterior.variance[i]
        own += leverage / cavities.widening[i]
        shared += leverage
    return min(max(shared / own, 0.0), 1.0)


@compiled_in_place
def _set_mean_change(posterior: Posterior, step: Floats, out: Floats) -> None:
    clear(out)
    for g in range(len(step)):
        add_scaled(out, step[g], posterior.jacobian[g])


@compiled_in_place
def allow_for_sites(
    search: Search,
    posterior: Posterior,
    sites: Sites,
    cavities: Cavities,
    likelihood: Likelihood,
    state: Floats,
) -> None:
    """Correct the quadratic model in the direction in which the weights grow together.

    The sites' reaction changes the curvature. Their lag changes the slope: they were matched to
    the cavities in ``state``, and these have moved since.
    """
    n, together, along = len(sites.tau), search.step, search.direction
    still = has_hyperprior(search.hyperprior)  # which holds the bias in place
    for g in range(len(together)):
        together[g] = 1.0
    together[BIAS] = 1.0 - still
    change, dof = search.curvature.scratch[:n], dot(together, posterior.dof) + _TINY
    _set_mean_change(posterior, together, change)
    exponent, missed_slope = _variance_exponent(posterior, cavities), 0.0
    exact = 0.5 * (dof + still * posterior.dof[BIAS] ** 2 - posterior.squared_hat_trace[0])
    for i in range(n):
        part = posterior.mean[i] - still * posterior.parts[BIAS, i]
        d_mean, d_variance = change[i] * cavities.widening[i], exponent * cavities.variance[i]
        variance_lag = likelihood.noise[i] + cavities.variance[i] - state[n + i]
        mean_lag = cavities.mean[i] - likelihood.y[i] * state[i] * math.sqrt(state[n + i])
        mean_lag += cavities.alpha[i] * variance_lag
        third = 0.5 * likelihood.counts[i] * sites.third[i]
        fourth = 0.25 * likelihood.counts[i] * sites.fourth[i]
        exact += part * (posterior.tau[i] * change[i] - 0.5 * posterior.alpha[i])
        exact -= (2 * third * d_mean + fourth * d_variance) * d_variance
        missed_slope += third * (mean_lag * d_variance + d_mean * variance_lag)
        missed_slope += fourth * variance_lag * d_variance

    for g in range(len(together)):
        search.slope[g] += together[g] * missed_slope * posterior.dof[g] / dof
    times(search.curvature, together, along)
    assumed, slope = dot(along, together), dot(search.slope, together)
    of_prior = dot(search.hyperprior.diagonal, together) - total(search.hyperprior.shared) ** 2
    exact = max(exact + of_prior, of_prior, abs(slope) / LONGEST_STEP, _FLATTEST * assumed)
    set_outer(search.curvature, np.intp(LIKELIHOOD_COLUMN), (exact - assumed) / assumed**2, along)


@compiled_in_place
def take_step(
    search: Search, posterior: Posterior, cavities: Cavities, y: Floats, state: Floats
) -> None:
    """Move the log weights in ``state``, and its cavities to where that takes them."""
    n, step, growth, total_dof = len(y), search.step, 0.0, _TINY
    for g in range(len(step) + BIAS):
        growth += abs(posterior.dof[g]) * step[g]
        total_dof += abs(posterior.dof[g])
    growth *= _variance_exponent(posterior, cavities) / total_dof  # of the log cavity variances
    z, spread, change = state[:n], state[n : 2 * n], search.curvature.scratch[:n]
    _set_mean_change(posterior, step, change)
    for i in range(n):
        by_growth = (cavities.alpha[i] + 0.5 * cavities.mean[i] / spread[i]) * cavities.variance[i]
        d_mean = change[i] * cavities.widening[i] - by_growth * growth
        z[i] += y[i] * d_mean / math.sqrt(spread[i])
    add_scaled(spread, math.expm1(growth), cavities.variance)
    add_scaled(state[2 * n :], 1.0, step)
