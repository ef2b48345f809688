"""One Newton step up the evidence and the hyperprior, in the logarithms of the weights."""

import math
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.inference.curvature import (
    Curvature,
    divide,
    empty_curvature,
    empty_system,
    set_outer,
    times,
)
from sklearn_fnirs._core.inference.evidence import evidence_gradient
from sklearn_fnirs._core.inference.posterior import BIAS, Posterior
from sklearn_fnirs._core.linalg import clear, copy, dot
from sklearn_fnirs._core.runtime import Floats, compiled, compiled_in_place

# Log weights are measured from their start, at which the kernel has unit variance.
LOWEST, HIGHEST = math.log(1e-8), math.log(1e6)
_NEAR_LOWEST, _NEAR_HIGHEST = 0.05, 1e-3  # this close to a bound, a weight is put on it
LONGEST_STEP = 2.0
_MINOR, _NEGLIGIBLE = 1e-2, 1e-3  # influences of a weight on the objective
_JITTER, _LEAST_CURVATURE = 1e-9, 1e-14  # keep the curvature invertible when two terms are equal
N_REMEMBERED = 5  # steps that the curvature learns from
# The curvature's factors have a column per sample, two per remembered step, and these two.
_HYPERPRIOR_COLUMN, LIKELIHOOD_COLUMN = -1, -2


class Hyperprior(NamedTuple):
    """A normal prior on the log weights, of precision diag(diagonal) - shared sharedᵀ.

    Zeros leave the plain evidence.
    """

    diagonal: Floats
    shared: Floats
    level_variance: float  # of the first term's log weights together, which the other two imply


class Search(NamedTuple):
    """A quadratic model of the objective, and the step that it calls for. Filled in place."""

    hyperprior: Hyperprior
    slope: Floats
    curvature: Curvature
    step: Floats
    direction: Floats  # the rest is scratch space
    column: Floats
    system: Floats


@compiled
def empty_search(hyperprior: Hyperprior, n_samples: int) -> Search:
    """Return room for a search."""
    size, rank = len(hyperprior.diagonal), n_samples + 2 * N_REMEMBERED + 2
    curvature, vectors = (
        empty_curvature(size, rank, has_hyperprior(hyperprior)),
        np.empty((3, size)),
    )
    return Search(
        hyperprior, vectors[0], curvature, vectors[1], vectors[2], np.empty((size, 1)),
        empty_system(curvature, np.intp(1)),
    )  # fmt: skip


@compiled_in_place
def has_hyperprior(hyperprior: Hyperprior) -> bool:
    """Say whether the search is for more than the plain evidence."""
    return hyperprior.diagonal[BIAS] > 0


@compiled_in_place
def set_quadratic_model(search: Search, posterior: Posterior, log_weights: Floats) -> None:
    """Set the objective's slope and a positive definite curvature, with the sites held still.

    The curvature is the average of the observed and the expected information (Gilmour, Thompson
    and Cullis, 1995), which is cheap and never indefinite.
    """
    slope, (diagonal, left, right, _, _) = search.slope, search.curvature
    precision, shared, _ = search.hyperprior
    evidence_gradient(posterior, slope)
    clear(left)
    clear(right)
    level = dot(shared, log_weights)
    for g in range(len(slope)):
        copy(posterior.parts[g], left[g])
        for i in range(len(posterior.tau)):
            right[g, i] = 0.5 * posterior.tau[i] * posterior.jacobian[g, i]
        own = dot(left[g], right[g])
        if not has_hyperprior(search.hyperprior):
            extra = abs(slope[g]) / LONGEST_STEP  # for weights too small to have curvature
        elif g == len(slope) + BIAS:  # of rank one, so the observed information has a closed form
            extra = max(own - 0.5 * posterior.dof[g] ** 2 - slope[g], 0.0)
        else:
            extra = 0.5 * max(-slope[g], 0.0)
        diagonal[g] = extra + _JITTER * (own + extra) + _LEAST_CURVATURE + precision[g]
        slope[g] -= precision[g] * log_weights[g] - shared[g] * level
    set_outer(search.curvature, np.intp(_HYPERPRIOR_COLUMN), -1.0, shared)


@compiled_in_place
def _influence(search: Search, posterior: Posterior, g: int) -> float:
    """Return about how much the objective changes with one log weight."""
    return posterior.dof[g] + search.hyperprior.diagonal[g]


@compiled_in_place
def learn_curvature(
    search: Search, posterior: Posterior, taken: Floats, fall: Floats, slot: int
) -> None:
    """Make the curvature agree with the ``fall`` in slope over a step ``taken``.

    This is the BFGS update, damped as by Powell (1978). Weights near zero take no part: there the
    objective is an exponential, which would teach the wrong curvature.
    """
    step, expected = search.step, search.direction
    for g in range(len(step)):
        matters = _influence(search, posterior, g) > _MINOR and abs(taken[g]) <= LONGEST_STEP
        step[g] = taken[g] if matters else 0.0
    times(search.curvature, step, expected)
    assumed, seen = dot(step, expected), dot(step, fall)
    if assumed < _LEAST_CURVATURE**2:
        return
    trust = 1.0 if seen > 1e-6 * assumed else 0.9 * assumed / (assumed - seen)
    for g in range(len(step)):
        step[g] = trust * fall[g] * (step[g] != 0) + (1 - trust) * expected[g]
    column = len(posterior.tau) + 2 * slot
    set_outer(search.curvature, column, 1 / (trust * seen + (1 - trust) * assumed), step)
    set_outer(search.curvature, column + 1, -1 / assumed, expected)


@compiled_in_place
def set_newton_step(
    search: Search, posterior: Posterior, log_weights: Floats, reach: float
) -> None:
    """Set the Newton step, no longer than ``reach`` and within the bounds.

    A weight that presses against a bound is put on it and leaves the model: its slope becomes 0.
    """
    _, slope, curvature, step, _, column, system = search
    for g in range(len(slope)):
        column[g, 0] = slope[g]
        bound, near = (LOWEST, _NEAR_LOWEST) if slope[g] < 0 else (HIGHEST, _NEAR_HIGHEST)
        if abs(bound - log_weights[g]) < near:
            column[g, 0], slope[g], curvature.diagonal[g] = bound - log_weights[g], 0.0, 1.0
            clear(curvature.left[g])
            clear(curvature.right[g])
    divide(curvature, column, system)
    longest, excess = reach, 0.0
    for g in range(len(step)):
        if _influence(search, posterior, g) > _MINOR:  # a minor one must not hold the rest back
            longest = max(longest, abs(column[g, 0]))
    for g in range(len(step)):
        step[g] = min(max(column[g, 0] * reach / longest, -reach), reach)
        if max(step[g], slope[g]) < 0 and _influence(search, posterior, g) < _NEGLIGIBLE:
            step[g] = -np.inf
        excess = max(excess, log_weights[g] + step[g] - HIGHEST)
    for g in range(len(step)):  # near the upper bound only the weights' ratios matter, so keep them
        step[g] = max(step[g] - excess, LOWEST - log_weights[g])
