"""Expectation propagation (EP), with the evidence search inside the same loop.

All sites are updated at once. The loop's state is one vector: each cavity's margin and spread
(see ``match_moments``), then the log weights. Unlike site parameters, any extrapolation of these
is a valid state.
"""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core import search
from sklearn_fnirs._core.anderson import accelerated_move
from sklearn_fnirs._core.evidence import Cavities, leave_out
from sklearn_fnirs._core.linalg import add_scaled, dot
from sklearn_fnirs._core.posterior import Kernel, Posterior, condition, empty_posterior
from sklearn_fnirs._core.probit import Sites, match_moments
from sklearn_fnirs._core.runtime import (
    Floats,
    Integer,
    compiled,
    compiled_in_place,
    compiled_inline,
)
from sklearn_fnirs._core.start import guess_state

_HISTORY = 5
_JOINT_ITERATIONS = 30  # after these the search turns careful
_SETTLING_ITERATIONS = 200
_NEARLY_LINEAR = 0.5  # the largest residual at which extrapolation is trusted


class Problem(NamedTuple):
    """P(sign | f) = cdf(sign * f / sqrt(noise)), with each sample taken ``counts`` times."""

    kernel: Kernel
    signs: Floats
    counts: Floats
    noise: Floats
    start_weights: Floats
    # The precision matrix of log(weights / start_weights). Zeros maximise the plain evidence,
    # and an empty matrix keeps the weights fixed.
    hyperprior: Floats


class Solution(NamedTuple):
    posterior: Posterior
    sites: Sites
    cavities: Cavities
    precision: Floats  # of all copies of each site
    weights: Floats
    n_iter: Integer
    converged: bool


@compiled_in_place
def _residual_scale(state: Floats, proposal: Floats, say: Floats, scale: Floats) -> None:
    """Fill ``scale`` so that a scaled residual's norm is a typical change in margin."""
    n = len(say)
    for i in range(n):
        # A sample far on its own side of the boundary has no say in the posterior.
        margin = max(min(state[i], proposal[i]), 0.0)
        scale[i] = say[i] / (1 + 0.1 * (margin * margin) ** 2)
    for i in range(n):
        scale[n + i] = 0.5 * scale[i] / max(state[n + i], proposal[n + i])
    for k in range(2 * n, len(state)):
        scale[k] = 0.3 / math.sqrt(len(state) - 2 * n)


@compiled
def _settle(
    problem: Problem, state: Floats, jointly: bool | np.bool_, tol: float, max_iter: int
) -> Solution:
    """Iterate ``state`` to its fixed point: the sites alone, or ``jointly`` with the weights."""
    kernel, signs, counts, noise, start_weights, hyperprior = problem
    n, size, n_terms = len(signs), len(state), len(start_weights)
    log_weights = state[2 * n :]
    weights, precision, shift = np.empty(n_terms), np.empty(n), np.empty(n)
    states, residuals = np.zeros((_HISTORY, size)), np.zeros((_HISTORY, size))
    proposal, last_residual, scale = np.empty(size), np.zeros(size), np.empty(size)
    posterior, space = empty_posterior(kernel, n_terms), np.empty((12, n))
    curvature, by_term = np.empty((n_terms, n_terms)), np.empty((n_terms, n))
    slope, step = np.empty(n_terms), np.empty(n_terms)
    sites = Sites(space[0], space[1], space[2], space[3])
    cavities = Cavities(space[4], space[5], space[6], space[7])
    mean_lag, variance_lag, pull, say = space[8], space[9], space[10], space[11]
    margin, spread, total = state[:n], state[n : 2 * n], 0.0
    for i in range(n):
        total += counts[i]
    for i in range(n):
        say[i] = math.sqrt(counts[i] / total)
    n_iter = n_stored = np.intp(0)
    last_error, damping = np.inf, 1.0
    while True:
        n_iter += 1
        match_moments(margin, spread, signs, noise, sites)
        for i in range(n):
            precision[i], shift[i] = counts[i] * sites.precision[i], counts[i] * sites.shift[i]
        for g in range(len(weights)):
            weights[g] = start_weights[g] * math.exp(log_weights[g])
            proposal[2 * n + g] = log_weights[g]
        condition(kernel, weights, precision, shift, posterior)
        leave_out(posterior, sites, counts, cavities)
        for i in range(n):
            proposal[n + i] = noise[i] + cavities.variance[i]
            proposal[i] = signs[i] * cavities.mean[i] / math.sqrt(proposal[n + i])

        if jointly:
            for i in range(n):
                mean_lag[i] = cavities.mean[i] - signs[i] * state[i] * math.sqrt(spread[i])
                variance_lag[i] = proposal[n + i] - spread[i]
            exponent = search.variance_exponent(posterior, precision, cavities)
            exact = search.quadratic_model(
                posterior, precision, hyperprior, log_weights, slope, curvature, by_term
            )
            search.allow_for_sites(
                slope, curvature, exact, hyperprior, posterior, sites, cavities,
                exponent, counts, mean_lag, variance_lag, pull, step,
            )  # fmt: skip
            search.newton_step(
                slope, curvature, posterior, hyperprior, log_weights, search.LONGEST_STEP, step
            )
            add_scaled(proposal[2 * n :], 1.0, step)
            search.carry_cavities(proposal, step, posterior, cavities, exponent, signs, pull)

        _residual_scale(state, proposal, say, scale)
        error = persistence = 0.0
        for k in range(size):
            residual = proposal[k] - state[k]
            error += (scale[k] * residual) ** 2
            persistence += scale[k] ** 2 * residual * last_residual[k]
            last_residual[k] = residual
        error = math.sqrt(error)
        if error < tol or n_iter >= max_iter:
            return Solution(posterior, sites, cavities, precision, weights, n_iter, error < tol)

        if persistence < 0 and error > 0.8 * last_error:  # overshot, and came no closer
            damping = max(0.5 * damping, 0.01)
        elif persistence > 0:
            damping = min(1.25 * damping, 1.0)
        if n_iter <= 2 or last_error > _NEARLY_LINEAR or error > 1.5 * last_error:
            n_stored = np.intp(0)
        last_error = error
        slot = n_stored % _HISTORY
        for k in range(size):
            states[slot, k], residuals[slot, k] = state[k], last_residual[k]
        n_stored += 1
        move = accelerated_move(states[:n_stored], residuals[:n_stored], slot, scale, damping)

        longest, progress = search.LONGEST_STEP, 0.0
        for k in range(size):
            progress += scale[k] ** 2 * last_residual[k] * move[k]
        if n_stored > 1:
            for k in range(size):
                longest = max(longest, abs(2 * move[k] / state[k] if n <= k < 2 * n else move[k]))
        if progress > 0:
            add_scaled(state, search.LONGEST_STEP / longest, move)
        else:  # against the residual lies an unstable fixed point: a saddle of the evidence
            add_scaled(state, damping, last_residual)
            n_stored = np.intp(0)
        for i in range(n):
            spread[i] = max(spread[i], noise[i])
        for g in range(len(log_weights)):
            log_weights[g] = min(max(log_weights[g], search.LOWEST), search.HIGHEST)


@compiled_inline
def run_ep(problem: Problem, prior_variance: Floats, tol: float, max_iter: int) -> Solution:
    """Find the sites and, unless they are fixed, the weights that maximise the evidence.

    Both move in every iteration at first. Where that does not settle (the plain evidence is
    often nearly flat), each step of the weights waits for the sites, which makes the slope exact,
    and the curvature is learned from the last steps.
    """
    kernel, signs, counts, noise, start_weights, hyperprior = problem
    n, n_terms, searching = len(signs), len(start_weights), len(hyperprior)
    state = np.zeros(2 * n + n_terms)
    for i in range(n):
        state[n + i] = noise[i] + prior_variance[i]
    if searching and hyperprior[-1, -1] > 0:
        guess_state(kernel, start_weights, prior_variance, signs, counts, noise, state)
    budget = min(max_iter, _JOINT_ITERATIONS) if searching else max_iter
    solution = _settle(problem, state, searching > 0, tol, budget)
    if solution.converged or solution.n_iter >= max_iter:
        return solution

    log_weights, n_iter, n_steps = state[2 * n :], int(solution.n_iter), 0
    steps, falls = np.zeros((_HISTORY, n_terms)), np.zeros((_HISTORY, n_terms))
    slope, curvature = np.empty(n_terms), np.empty((n_terms, n_terms))
    by_term = np.empty((n_terms, n))
    reach, steepest = search.LONGEST_STEP, 1e-2
    jointly = np.bool_(False)  # Numba would compile once more for a literal
    while True:
        site_tol = max(1e-3 * min(steepest, 1.0), 1e-2 * tol)
        budget = min(max_iter - n_iter, _SETTLING_ITERATIONS)
        posterior, sites, cavities, precision, weights, used, _ = _settle(
            problem, state, jointly, site_tol, budget
        )
        n_iter += int(used)
        search.quadratic_model(
            posterior, precision, hyperprior, log_weights, slope, curvature, by_term
        )
        if n_steps:
            last = (n_steps - 1) % _HISTORY
            before, after = dot(falls[last], steps[last]), dot(slope, steps[last])
            reach = min(1.5 * reach, search.LONGEST_STEP) if before + after > 0 else 0.4 * reach
            add_scaled(falls[last], -1.0, slope)
        for k in range(max(n_steps - _HISTORY, 0), n_steps):
            search.learn_curvature(
                curvature, posterior, hyperprior, steps[k % _HISTORY], falls[k % _HISTORY]
            )
        slot = n_steps % _HISTORY
        for g in range(n_terms):
            falls[slot, g] = slope[g]
        step = steps[slot]
        search.newton_step(slope, curvature, posterior, hyperprior, log_weights, reach, step)

        steepest, waking = 0.0, False
        for g in range(n_terms):
            steepest = max(steepest, abs(slope[g]))
            # A weight near zero has no slope to speak of, even when it ought to grow.
            waking |= 1e-12 < 0.01 * posterior.dof[g] < slope[g] and log_weights[g] < 0
        converged = steepest < 10 * tol and site_tol < tol and not waking
        if converged or n_iter >= max_iter:
            return Solution(posterior, sites, cavities, precision, weights, n_iter, converged)
        n_steps += 1
        add_scaled(log_weights, 1.0, step)
        exponent = search.variance_exponent(posterior, precision, cavities)
        search.carry_cavities(state, step, posterior, cavities, exponent, signs, by_term[0])
        for i in range(n):
            state[n + i] = max(state[n + i], noise[i])
