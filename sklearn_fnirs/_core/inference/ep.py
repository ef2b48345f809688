"""Expectation propagation (R&W section 3.6), with all sites updated at once.

The state is one vector: each cavity's z, then its spread (see ``match_probit``), then the log
weights. Unlike the sites' own parameters, any extrapolation of these is a valid state.
"""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.inference.anderson import History, empty_history, set_move
from sklearn_fnirs._core.inference.coupling import allow_for_sites, take_step
from sklearn_fnirs._core.inference.evidence import Cavities, set_cavities
from sklearn_fnirs._core.inference.likelihood import (
    Likelihood,
    Sites,
    match_gaussian,
    match_probit,
)
from sklearn_fnirs._core.inference.posterior import Kernel, Posterior, condition, empty_posterior
from sklearn_fnirs._core.inference.search import (
    HIGHEST,
    LONGEST_STEP,
    LOWEST,
    Hyperprior,
    Search,
    empty_search,
    set_newton_step,
    set_quadratic_model,
)
from sklearn_fnirs._core.linalg import add_scaled, copy, total
from sklearn_fnirs._core.runtime import Floats, Integer, compiled, compiled_in_place, driver

# What a change of 1 in a log spread and in a log weight is worth, against one in z.
_PER_LOG_SPREAD, _PER_LOG_WEIGHT = 0.5, 0.3
_FADING = 0.1  # times z⁴: how a site fades as its sample moves to its own side of the boundary
_NEARLY_LINEAR = 0.5  # the largest error at which extrapolation is trusted
_STALLED, _DIVERGING = 0.8, 1.5  # ratios of one error to the last
_RECOVERY, _LEAST_DAMPING = 1.25, 0.01


class Approximation(NamedTuple):
    """The posterior under a kernel and a likelihood, as far as it has got. Filled in place."""

    kernel: Kernel
    likelihood: Likelihood
    start: Floats  # the weights at which the log weights are 0
    weights: Floats
    state: Floats
    sites: Sites
    posterior: Posterior
    cavities: Cavities
    search: Search


class Iteration(NamedTuple):
    """Scratch space for ``propagate``, of the state's size."""

    residual: Floats
    last_residual: Floats
    scale: Floats
    history: History


@compiled
def empty_approximation(
    kernel: Kernel, likelihood: Likelihood, start: Floats, hyperprior: Hyperprior
) -> tuple[Approximation, Iteration]:
    """Return all the room that inference needs."""
    n, n_weights = len(likelihood.y), len(start)
    rows, states = np.zeros((8, n)), np.zeros((4, 2 * n + n_weights))
    approximation = Approximation(
        kernel, likelihood, start, np.empty(n_weights), states[0],
        Sites(rows[0], rows[1], rows[2], rows[3]), empty_posterior(kernel, n_weights),
        Cavities(rows[4], rows[5], rows[6], rows[7]), empty_search(hyperprior, n),
    )  # fmt: skip
    return approximation, Iteration(states[1], states[2], states[3], empty_history(len(states[0])))


@driver
def sweep(approximation: Approximation) -> None:
    """From the state to its sites, their posterior and its cavities: R&W's algorithm 3.5, once."""
    kernel, likelihood, start, weights, state, sites, posterior, cavities, _ = approximation
    n, counts = len(likelihood.y), likelihood.counts
    if likelihood.gaussian:
        match_gaussian(likelihood, sites)
    else:
        match_probit(likelihood, state[:n], state[n : 2 * n], sites)
    for i in range(n):
        posterior.tau[i], posterior.nu[i] = counts[i] * sites.tau[i], counts[i] * sites.nu[i]
    for g in range(len(weights)):
        weights[g] = start[g] * math.exp(state[2 * n + g])
    condition(kernel, weights, posterior)
    set_cavities(posterior, sites, counts, cavities)


@driver
def _propose(approximation: Approximation, jointly: bool | np.bool_, proposal: Floats) -> None:
    """Set the next state: the new cavities and, ``jointly``, a step of the weights."""
    _, likelihood, _, _, state, sites, posterior, cavities, search = approximation
    n = len(likelihood.y)
    copy(state, proposal)
    for i in range(n):
        proposal[n + i] = likelihood.noise[i] + cavities.variance[i]
        proposal[i] = likelihood.y[i] * cavities.mean[i] / math.sqrt(proposal[n + i])
    if jointly:
        set_quadratic_model(search, posterior, state[2 * n :])
        allow_for_sites(search, posterior, sites, cavities, likelihood, state)
        set_newton_step(search, posterior, state[2 * n :], LONGEST_STEP)
        take_step(search, posterior, cavities, likelihood.y, proposal)


@compiled_in_place
def _measure(state: Floats, counts: Floats, iteration: Iteration) -> tuple[float, float]:
    """Turn the proposal into its residual. Return the error, and the product with the last one.

    The error is the typical change in z.
    """
    proposal, last_residual, scale, _ = iteration
    n, n_counted = len(counts), total(counts)
    for i in range(n):
        z = max(min(state[i], proposal[i]), 0.0)
        scale[i] = math.sqrt(counts[i] / n_counted) / (1 + _FADING * (z * z) ** 2)
    for i in range(n):
        scale[n + i] = _PER_LOG_SPREAD * scale[i] / max(state[n + i], proposal[n + i])
    for k in range(2 * n, len(state)):
        scale[k] = _PER_LOG_WEIGHT / math.sqrt(len(state) - 2 * n)
    squares = persistence = 0.0
    for k in range(len(state)):
        residual = proposal[k] - state[k]
        squares += (scale[k] * residual) ** 2
        persistence += scale[k] ** 2 * residual * last_residual[k]
        proposal[k] = last_residual[k] = residual
    return math.sqrt(squares), persistence


@compiled_in_place
def _advance(
    state: Floats, noise: Floats, iteration: Iteration, n_past: Integer, damping: float
) -> Integer:
    """Move the state, within its bounds. Return how many past states the next move may use."""
    residual, _, scale, history = iteration
    set_move(history, n_past, state, residual, scale, damping)
    n, move, longest, progress = len(noise), history.move, LONGEST_STEP, 0.0
    for k in range(len(state)):
        progress += scale[k] ** 2 * residual[k] * move[k]
    for k in range(len(state) if n_past else 0):
        longest = max(longest, abs(2 * move[k] / state[k] if n <= k < 2 * n else move[k]))
    if progress > 0:
        add_scaled(state, LONGEST_STEP / longest, move)
    else:  # against the residual lies an unstable fixed point: a saddle of the evidence
        add_scaled(state, damping, residual)
    for i in range(n):
        state[n + i] = max(state[n + i], noise[i])
    for k in range(2 * n, len(state)):
        state[k] = min(max(state[k], LOWEST), HIGHEST)
    return n_past + 1 if progress > 0 else 0


@compiled_in_place
def propagate(
    approximation: Approximation,
    iteration: Iteration,
    jointly: bool | np.bool_,
    tol: float,
    max_iter: Integer,
) -> tuple[int, bool]:
    """Iterate to the fixed point of the sites alone, or ``jointly`` with the weights.

    Returns the number of sweeps, and whether they converged.
    """
    state, likelihood = approximation.state, approximation.likelihood
    n_past: Integer = np.intp(0)
    n_iter, last_error, damping = 0, np.inf, 1.0
    while True:
        sweep(approximation)
        n_iter += 1
        if likelihood.gaussian:
            return n_iter, True
        _propose(approximation, jointly, iteration.residual)
        error, persistence = _measure(state, likelihood.counts, iteration)
        if error < tol or n_iter >= max_iter:
            return n_iter, error < tol
        if n_iter > 1 and persistence < 0 and error > _STALLED * last_error:  # it overshot
            damping = max(0.5 * damping, _LEAST_DAMPING)
        elif persistence > 0:
            damping = min(_RECOVERY * damping, 1.0)
        if n_iter <= 2 or last_error > _NEARLY_LINEAR or error > _DIVERGING * last_error:
            n_past = np.intp(0)
        n_past, last_error = _advance(state, likelihood.noise, iteration, n_past, damping), error
