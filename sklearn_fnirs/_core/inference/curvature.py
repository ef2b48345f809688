"""The search's curvature, as a diagonal plus a matrix of low rank.

Its rank is about the number of samples. So with thousands of channels a Newton step still takes
time in proportion to them.
"""

from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.lanes import WIDTH
from sklearn_fnirs._core.linalg import add_scaled, clear, copy, dot, set_products, solve
from sklearn_fnirs._core.runtime import Floats, Integer, compiled, compiled_in_place


class Curvature(NamedTuple):
    """H = diag(diagonal) + left rightᵀ."""

    diagonal: Floats
    left: Floats  # (n_weights, rank)
    right: Floats
    scratch: Floats  # of length rank
    product: Floats  # square scratch space, unless Woodbury's identity is used


@compiled
def empty_curvature(n_weights: int, rank: int, has_hyperprior: bool) -> Curvature:
    """Return room for a curvature. Woodbury's identity needs the diagonal of a hyperprior."""
    size = 0 if has_hyperprior and n_weights > rank else n_weights
    factors = np.empty((2, n_weights, rank))
    return Curvature(
        np.empty(n_weights), factors[0], factors[1], np.empty(rank), np.empty((size, size))
    )


@compiled
def empty_system(curvature: Curvature, n_sides: Integer) -> Floats:
    """Return the scratch space that ``divide`` needs for so many right-hand sides."""
    size = len(curvature.product) if len(curvature.product) else len(curvature.scratch)
    return np.empty((size, size + n_sides + -(size + n_sides) % WIDTH))  # whole lanes are quicker


@compiled_in_place
def set_outer(curvature: Curvature, column: Integer, factor: float, vector: Floats) -> None:
    """Add ``factor * vector vectorᵀ``, in a column of the factors that is still zero."""
    for g in range(len(vector)):
        curvature.left[g, column], curvature.right[g, column] = factor * vector[g], vector[g]


@compiled_in_place
def times(curvature: Curvature, vector: Floats, out: Floats) -> None:
    """Set ``out`` to ``H @ vector``."""
    diagonal, left, right, scratch, _ = curvature
    clear(scratch)
    for g in range(len(vector)):
        add_scaled(scratch, vector[g], right[g])
    for g in range(len(vector)):
        out[g] = diagonal[g] * vector[g] + dot(left[g], scratch)


@compiled_in_place
def divide(curvature: Curvature, sides: Floats, system: Floats) -> None:
    """Overwrite ``sides``, of shape ``(n_weights, n_sides)``, with ``H⁻¹ @ sides``."""
    diagonal, left, right, _, product = curvature
    size, stop = len(system), len(system) + sides.shape[1]
    clear(system)
    if len(product):
        set_products(product, left, right)
        for g in range(size):
            copy(product[g], system[g])
            copy(sides[g], system[g, size:])
            system[g, g] += diagonal[g]
        solve(system, size)
        for g in range(size):
            copy(system[g, size:stop], sides[g])
        return
    for g in range(len(diagonal)):  # Woodbury's identity (R&W A.9)
        for k in range(size):
            add_scaled(system[k], right[g, k] / diagonal[g], left[g])
            add_scaled(system[k, size:], right[g, k] / diagonal[g], sides[g])
    for k in range(size):
        system[k, k] += 1.0
    solve(system, size)
    for g in range(len(diagonal)):
        for k in range(size):
            add_scaled(sides[g], -left[g, k], system[k, size:stop])
        for j in range(sides.shape[1]):
            sides[g, j] /= diagonal[g]
