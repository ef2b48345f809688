"""Anderson acceleration of a fixed-point iteration."""

import numpy as np

from sklearn_fnirs._core.linalg import add_scaled, dot, solve
from sklearn_fnirs._core.runtime import Floats, Integer, compiled


@compiled
def accelerated_move(
    states: Floats, residuals: Floats, latest: Integer, scale: Floats, damping: float
) -> Floats:
    """Return the move from the latest state, by way of the mix of all with the least residual.

    ``scale`` weighs the entries of a residual.
    """
    n_others, size = len(residuals) - 1, len(scale)
    move = np.zeros(size)
    add_scaled(move, damping, residuals[latest])
    if n_others == 0:
        return move
    changes = np.empty((n_others + 1, size))
    for k in range(n_others + 1):
        past, keep = residuals[(latest + 1 + k) % len(residuals)], 1.0 * (k < n_others)
        for i in range(size):  # the last row is the latest residual itself
            changes[k, i] = scale[i] * (residuals[latest, i] - keep * past[i])
    normal, mix = np.zeros((n_others, n_others)), np.empty(n_others)
    for k in range(n_others):
        mix[k] = dot(changes[k], changes[-1])
        for m in range(k + 1):
            normal[k, m] = dot(changes[k], changes[m])
        normal[k, k] += 1e-9 * normal[k, k] + 1e-40
    solve(normal, mix)
    for k in range(n_others):
        other, share = (latest + 1 + k) % len(residuals), mix[k]
        for i in range(size):
            change = residuals[other, i] - residuals[latest, i]
            move[i] += share * (states[other, i] - states[latest, i] + damping * change)
    return move
