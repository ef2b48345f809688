"""Anderson acceleration of a fixed-point iteration (Walker and Ni, 2011)."""

from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.linalg import add_scaled, clear, copy, dot, solve
from sklearn_fnirs._core.runtime import Floats, Integer, compiled, compiled_in_place

_MEMORY = 5  # iterations
_RIDGE, _LEAST_RIDGE = 1e-9, 1e-40  # for residuals that repeat each other, or are zero


class History(NamedTuple):
    """The last states and their residuals, with the move that they suggest. Filled in place."""

    states: Floats
    residuals: Floats
    move: Floats
    changes: Floats  # these two are scratch space
    system: Floats


@compiled
def empty_history(size: int) -> History:
    """Return room for the history of a state of this size."""
    rows = np.empty((3, _MEMORY, size))
    return History(rows[0], rows[1], np.empty(size), rows[2], np.empty((_MEMORY - 1, _MEMORY)))


@compiled_in_place
def set_move(
    history: History,
    n_past: Integer,
    state: Floats,
    residual: Floats,
    scale: Floats,
    damping: float,
) -> None:
    """Remember a state, and set the move to the mix of it and ``n_past`` others of least residual.

    ``scale`` weighs the entries of a residual.
    """
    states, residuals, move, changes, system = history
    latest, n_others = n_past % _MEMORY, min(n_past, _MEMORY - 1)
    copy(state, states[latest])
    copy(residual, residuals[latest])
    clear(move)
    add_scaled(move, damping, residual)
    for k in range(n_others + 1):  # the last row is the latest residual itself
        past, keep = residuals[(n_past - 1 - k) % _MEMORY], k < n_others
        for i in range(len(move)):
            changes[k, i] = scale[i] * (residual[i] - past[i] if keep else residual[i])
    clear(system)
    for k in range(n_others):
        system[k, n_others] = dot(changes[k], changes[n_others])
        for m in range(k + 1):
            system[k, m] = system[m, k] = dot(changes[k], changes[m])
        system[k, k] += _RIDGE * system[k, k] + _LEAST_RIDGE
    solve(system, n_others)
    for k in range(n_others):
        other, share = (n_past - 1 - k) % _MEMORY, system[k, n_others]
        for i in range(len(move)):
            change = residuals[other, i] - residual[i]
            move[i] += share * (states[other, i] - state[i] + damping * change)
