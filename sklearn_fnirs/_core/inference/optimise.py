"""The weights that maximise the evidence (R&W section 5.4.1 and 5.5.2), with their posterior."""

import math

import numpy as np

from sklearn_fnirs._core.inference.coupling import take_step
from sklearn_fnirs._core.inference.curvature import set_outer
from sklearn_fnirs._core.inference.ep import Approximation, Iteration, propagate
from sklearn_fnirs._core.inference.likelihood import Likelihood
from sklearn_fnirs._core.inference.posterior import Posterior
from sklearn_fnirs._core.inference.search import (
    LIKELIHOOD_COLUMN,
    LONGEST_STEP,
    N_REMEMBERED,
    Search,
    has_hyperprior,
    learn_curvature,
    set_newton_step,
    set_quadratic_model,
)
from sklearn_fnirs._core.inference.start import guess_state
from sklearn_fnirs._core.linalg import add_scaled, clear, copy, dot, scale
from sklearn_fnirs._core.runtime import Floats, Integer, compiled_in_place, driver

_JOINT_SWEEPS = 30  # after these, each step of the weights waits for the sites
_SWEEPS_PER_STEP = 200
_SITE_ERROR_PER_SLOPE, _FIRST_SLOPE = 1e-3, 1e-2  # the sites need be no truer than the slope
_SLOPE_PER_TOL = 10  # the evidence is flat, so a slope of this many tolerances counts as zero
_WIDEN, _NARROW = 1.5, 0.4  # of the reach, after a step that gained and one that lost
_WAKING, _ASLEEP = 0.01, 1e-12  # slopes per degree of freedom, and the least that is no rounding
_LEAST_NOISE = 1e-100  # for scores that are all equal


@compiled_in_place
def _set_profile_model(
    search: Search, posterior: Posterior, likelihood: Likelihood, log_weights: Floats
) -> float:
    """Set the quadratic model for scores, and return the noise variance that it assumes.

    The weights are measured in units of that variance, whose best value then has a closed form.
    """
    n_observed = 0.0
    for i in range(len(likelihood.y)):
        n_observed += likelihood.counts[i] / max(likelihood.held_out[i], 1.0)
    noise = max(dot(posterior.alpha, likelihood.y) / n_observed, _LEAST_NOISE)
    scale(posterior.alpha, 1 / math.sqrt(noise))
    scale(posterior.parts, 1 / math.sqrt(noise))
    scale(posterior.jacobian, 1 / math.sqrt(noise))
    set_quadratic_model(search, posterior, log_weights)
    for g in range(len(log_weights)):
        search.direction[g] = dot(posterior.parts[g], posterior.alpha)
    set_outer(search.curvature, np.intp(LIKELIHOOD_COLUMN), -0.5 / n_observed, search.direction)
    return noise


@compiled_in_place
def _set_learned_step(
    search: Search,
    posterior: Posterior,
    log_weights: Floats,
    past: Floats,
    n_steps: Integer,
    reach: float,
) -> float:
    """Set a step whose curvature has learned from the ``past`` ones, and return its reach."""
    steps, falls = past[0], past[1]
    if n_steps:
        last = (n_steps - 1) % N_REMEMBERED
        gained = dot(falls[last], steps[last]) + dot(search.slope, steps[last]) > 0
        reach = min(_WIDEN * reach, LONGEST_STEP) if gained else _NARROW * reach
        add_scaled(falls[last], -1.0, search.slope)
    for k in range(max(n_steps - N_REMEMBERED, 0), n_steps):
        slot = k % N_REMEMBERED
        learn_curvature(search, posterior, steps[slot], falls[slot], slot)
    copy(search.slope, falls[n_steps % N_REMEMBERED])
    set_newton_step(search, posterior, log_weights, reach)
    copy(search.step, steps[n_steps % N_REMEMBERED])
    return reach


@compiled_in_place
def _steepest(slope: Floats, dof: Floats, log_weights: Floats) -> tuple[float, bool]:
    """Return the largest slope, and whether a weight near zero, which has none, ought to grow."""
    steepest, growing = 0.0, False
    for g in range(len(slope)):
        steepest = max(steepest, abs(slope[g]))
        growing |= _ASLEEP < _WAKING * dof[g] < slope[g] and log_weights[g] < 0
    return steepest, growing


@driver
def _climb(
    approximation: Approximation, iteration: Iteration, tol: float, max_iter: Integer
) -> tuple[int, bool]:
    """Take steps that each wait for the sites, which makes their slope exact."""
    _, likelihood, start, weights, state, _, posterior, cavities, search = approximation
    n, past = len(likelihood.y), np.zeros((2, N_REMEMBERED, len(start)))
    log_weights, jointly = state[2 * n :], np.bool_(False)
    n_iter, n_steps, reach, steepest, noise = 0, np.intp(0), LONGEST_STEP, _FIRST_SLOPE, 1.0
    while True:
        site_tol = max(_SITE_ERROR_PER_SLOPE * min(steepest, 1.0), _FIRST_SLOPE * tol)
        budget = min(max_iter - n_iter, _SWEEPS_PER_STEP)
        n_iter += propagate(approximation, iteration, jointly, site_tol, budget)[0]
        if likelihood.gaussian:
            noise = _set_profile_model(search, posterior, likelihood, log_weights)
        else:
            set_quadratic_model(search, posterior, log_weights)
        reach = _set_learned_step(search, posterior, log_weights, past, n_steps, reach)
        steepest, growing = _steepest(search.slope, posterior.dof, log_weights)
        converged = steepest < _SLOPE_PER_TOL * tol and site_tol < tol and not growing
        if converged or n_iter >= max_iter:
            break
        n_steps += 1
        take_step(search, posterior, cavities, likelihood.y, state)
        for i in range(n):
            state[n + i] = max(state[n + i], likelihood.noise[i])
    if likelihood.gaussian:  # back to the units of the scores
        copy(weights, start)
        scale(start, noise)
        scale(likelihood.noise, noise)
        clear(log_weights)
        propagate(approximation, iteration, jointly, tol, budget)
    return n_iter, converged


@driver
def infer(
    approximation: Approximation,
    iteration: Iteration,
    prior_variance: Floats,
    optimize: bool,
    tol: float,
    max_iter: Integer,
) -> tuple[int, bool]:
    """Find the posterior and, with ``optimize``, the weights and a score's noise.

    For the probit, sites and weights move together at first. That settles unless the evidence is
    nearly flat, as it often is without a hyperprior. Returns the number of sweeps, and whether
    they converged.
    """
    kernel, likelihood, start, _, state, _, _, _, search = approximation
    n, n_iter, converged = len(prior_variance), 0, False
    for i in range(n):
        state[n + i] = likelihood.noise[i] + prior_variance[i]
    if not (optimize and likelihood.gaussian):
        if optimize and has_hyperprior(search.hyperprior):
            level_variance = search.hyperprior.level_variance
            guess_state(kernel, start, prior_variance, likelihood, level_variance, state)
        budget = min(max_iter, _JOINT_SWEEPS) if optimize else max_iter
        n_iter, converged = propagate(approximation, iteration, optimize, tol, budget)
    if converged or n_iter >= max_iter:
        return n_iter, converged
    n_more, converged = _climb(approximation, iteration, tol, max_iter - n_iter)
    return n_iter + n_more, converged
