"""One step up the evidence, in the logarithms of the kernel's weights."""

import math

import numpy as np

from sklearn_fnirs._core.evidence import Cavities, evidence_gradient
from sklearn_fnirs._core.linalg import add_scaled, clear, combine, dot, set_products, solve
from sklearn_fnirs._core.posterior import Posterior
from sklearn_fnirs._core.probit import Sites
from sklearn_fnirs._core.runtime import Floats, compiled, compiled_in_place

# Log weights are measured from the value at which the kernel has unit variance.
LOWEST, HIGHEST = math.log(1e-8), math.log(1e6)
LONGEST_STEP = 2.0
_MINOR, _NEGLIGIBLE = 1e-2, 1e-3  # influences of a term
# The hyperprior: variances of the channels' common log weight, of each channel around it,
# and of the log weights of the RBF term and the bias.
_COMMON_VARIANCE, _CHANNEL_VARIANCE, _RBF_VARIANCE, _BIAS_VARIANCE = 4.0, 1.0, 4.0, 1.0
# The bias is centred high. A narrow prior on the intercept would pull probabilities toward a half
# and away from the training prior, which a prior shift then overcorrects.
TYPICAL_BIAS = 20.0


@compiled
def hyperprior_precision(n_linear: int, n_terms: int) -> Floats:
    """Return the precision matrix of the log weights, with their common level integrated out."""
    precision = np.zeros((n_terms, n_terms))
    shared = 1 / (n_linear + _CHANNEL_VARIANCE / _COMMON_VARIANCE)
    for g in range(n_linear):
        for h in range(n_linear):
            precision[g, h] = ((g == h) - shared) / _CHANNEL_VARIANCE
    for g in range(n_linear, n_terms):
        precision[g, g] = 1 / (_BIAS_VARIANCE if g == n_terms - 1 else _RBF_VARIANCE)
    return precision


@compiled_in_place
def quadratic_model(
    posterior: Posterior,
    precision: Floats,
    hyperprior: Floats,
    log_weights: Floats,
    slope: Floats,
    curvature: Floats,
    weighted_pull: Floats,
) -> float:
    """Set the objective's slope and a positive definite curvature, with the sites held still.

    ``weighted_pull`` is scratch space. Returns the evidence's exact curvature when the weights
    grow together (under a hyperprior, all but the bias).
    """
    n_terms, dof = len(log_weights), posterior.dof
    for g in range(n_terms):
        for i in range(len(precision)):
            weighted_pull[g, i] = 0.5 * precision[i] * posterior.pull[g, i]
    # The average of observed and expected information is cheap and never indefinite.
    set_products(curvature, posterior.parts, weighted_pull)
    evidence_gradient(posterior, slope)

    shrunk = hyperprior[-1, -1] > 0
    n_together = n_terms - shrunk
    exact = -0.5 * (posterior.squared_hat_trace[0] - shrunk * dof[-1] ** 2)
    for g in range(n_together):
        exact -= slope[g]
        for h in range(n_together):
            exact += 2 * curvature[g, h]
    for g in range(n_terms):
        own = curvature[g, g]
        if not shrunk:  # bounds the steps of weights that are too small to have curvature
            own += abs(slope[g]) / LONGEST_STEP
        elif g == n_terms - 1:  # the bias has rank one, so its curvature has a closed form
            own = max(2 * own - 0.5 * dof[g] ** 2 - slope[g], own)
        else:
            own += 0.5 * max(-slope[g], 0.0)
        curvature[g, g] = own * (1 + 1e-9) + 1e-14
        add_scaled(curvature[g], 1.0, hyperprior[g])
        slope[g] -= dot(hyperprior[g], log_weights)
    return exact


@compiled_in_place
def influence(posterior: Posterior, hyperprior: Floats, term: int) -> float:
    """Return about how much the objective changes with one term's log weight."""
    return posterior.dof[term] + hyperprior[term, term]


@compiled
def learn_curvature(
    curvature: Floats, posterior: Posterior, hyperprior: Floats, taken: Floats, fall: Floats
) -> None:
    """Make the curvature agree with what a step showed (the BFGS update, damped as by Powell).

    Near a weight of zero the objective is an exponential, which would teach the wrong curvature.
    """
    step, fall_in_slope = np.zeros(len(taken)), np.zeros(len(taken))
    for g in range(len(taken)):
        if influence(posterior, hyperprior, g) > _MINOR and abs(taken[g]) <= LONGEST_STEP:
            step[g], fall_in_slope[g] = taken[g], fall[g]
    expected = combine(step, curvature)
    assumed, seen = dot(step, expected), dot(step, fall_in_slope)
    if assumed < 1e-30:
        return
    trust = 1.0 if seen > 1e-6 * assumed else 0.9 * assumed / (assumed - seen)
    mixed = np.zeros(len(step))
    add_scaled(mixed, trust, fall_in_slope)
    add_scaled(mixed, 1 - trust, expected)
    seen = dot(step, mixed)
    for g in range(len(step)):
        add_scaled(curvature[g], mixed[g] / seen, mixed)
        add_scaled(curvature[g], -expected[g] / assumed, expected)
        curvature[g, g] = abs(curvature[g, g]) * (1 + 1e-9)


@compiled_in_place
def newton_step(
    slope: Floats,
    curvature: Floats,
    posterior: Posterior,
    hyperprior: Floats,
    log_weights: Floats,
    reach: float,
    step: Floats,
) -> None:
    """Set the Newton step, no longer than ``reach`` and within the bounds.

    A weight that presses against a bound is put on it and leaves the model: its slope becomes 0.
    """
    for g in range(len(slope)):
        step[g] = slope[g]
        bound, near = (LOWEST, 0.05) if slope[g] < 0 else (HIGHEST, 1e-3)
        if abs(bound - log_weights[g]) < near:
            step[g], slope[g] = bound - log_weights[g], 0.0
            for h in range(len(slope)):
                curvature[g, h] = curvature[h, g] = g == h
    solve(curvature, step)
    longest = reach
    for g in range(len(step)):
        if influence(posterior, hyperprior, g) > _MINOR:  # a minor one must not hold the rest back
            longest = max(longest, abs(step[g]))
    excess = 0.0
    for g in range(len(step)):
        step[g] = min(max(step[g] * reach / longest, -reach), reach)
        if max(step[g], slope[g]) < 0 and influence(posterior, hyperprior, g) < _NEGLIGIBLE:
            step[g] = -np.inf
        excess = max(excess, log_weights[g] + step[g] - HIGHEST)
    for g in range(len(step)):  # near the upper bound only the weights' ratios matter, so keep them
        step[g] = max(step[g] - excess, LOWEST - log_weights[g])


@compiled_in_place
def variance_exponent(posterior: Posterior, precision: Floats, cavities: Cavities) -> float:
    """Return the power of the kernel's scale with which the cavity variances grow.

    It is 1 for a diagonal kernel, and 0 when the data pin the latent values down.
    """
    own, shared = 1e-300, -posterior.squared_hat_trace[0]
    for i in range(len(precision)):
        leverage = precision[i] * posterior.variance[i]
        own += leverage / cavities.widening[i]
        shared += leverage
    return min(max(shared / own, 0.0), 1.0)


@compiled_in_place
def allow_for_sites(
    slope: Floats,
    curvature: Floats,
    exact: float,
    hyperprior: Floats,
    posterior: Posterior,
    sites: Sites,
    cavities: Cavities,
    exponent: float,
    counts: Floats,
    mean_lag: Floats,
    variance_lag: Floats,
    pull: Floats,
    along: Floats,
) -> None:
    """Correct the model for how the sites will react, and for their lag behind the cavities.

    When all weights grow together the sites give way, and the evidence is far flatter than it
    looks with the sites held still. Allowing for that, through the third and fourth derivatives
    of the likelihood, is what lets sites and weights converge at once in five to eight steps.
    ``pull`` and ``along`` are scratch space.
    """
    n_together = len(slope) - (hyperprior[-1, -1] > 0)
    clear(pull)
    dof_together = 1e-300
    for g in range(n_together):
        dof_together += posterior.dof[g]
        for i in range(len(counts)):
            pull[i] += posterior.pull[g, i]
    missed_slope = 0.0
    for i in range(len(counts)):
        d_mean, d_variance = pull[i] * cavities.widening[i], exponent * cavities.variance[i]
        lag = mean_lag[i] + cavities.slope[i] * variance_lag[i]
        third, fourth = 0.5 * counts[i] * sites.third[i], 0.25 * counts[i] * sites.fourth[i]
        exact -= (2 * third * d_mean + fourth * d_variance) * d_variance
        missed_slope += third * (lag * d_variance + d_mean * variance_lag[i])
        missed_slope += fourth * variance_lag[i] * d_variance

    assumed = floor = total_slope = 0.0
    for g in range(len(slope)):
        along[g] = 0.0
        for h in range(n_together):
            along[g] += curvature[g, h]
    for g in range(n_together):
        slope[g] += missed_slope * posterior.dof[g] / dof_together
        total_slope += slope[g]
        assumed += along[g]
        for h in range(n_together):
            floor += hyperprior[g, h]
    exact = max(exact + floor, floor, abs(total_slope) / LONGEST_STEP, 1e-3 * assumed)
    for g in range(len(slope)):
        factor = along[g] * (exact - assumed) / assumed**2
        for h in range(len(slope)):
            curvature[g, h] += factor * along[h]


@compiled_in_place
def carry_cavities(
    proposal: Floats,
    step: Floats,
    posterior: Posterior,
    cavities: Cavities,
    exponent: float,
    signs: Floats,
    pull: Floats,
) -> None:
    """Move the proposed margins and spreads to where the step will take them, to first order.

    ``pull`` is scratch space.
    """
    n, growth, total_dof = len(signs), 0.0, 1e-300
    for g in range(len(step) - 1):
        growth += exponent * abs(posterior.dof[g]) * step[g]
        total_dof += abs(posterior.dof[g])
    growth /= total_dof
    stretch = math.expm1(growth)
    clear(pull)
    for g in range(len(step)):
        add_scaled(pull, step[g], posterior.pull[g])
    margin, spread = proposal[:n], proposal[n:]
    for i in range(n):
        drag = (cavities.slope[i] + 0.5 * cavities.mean[i] / spread[i]) * cavities.variance[i]
        margin[i] += (
            signs[i] * (pull[i] * cavities.widening[i] - drag * growth) / math.sqrt(spread[i])
        )
    add_scaled(spread, stretch, cavities.variance)
