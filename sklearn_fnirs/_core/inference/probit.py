"""The probit likelihood, safe in both tails."""

import math
from typing import Any

import numpy as np
from scipy.special import erfcx

from sklearn_fnirs._core.linalg import exp_of_minus
from sklearn_fnirs._core.runtime import Floats, compiled_in_place

_ROOT_TWO_PI = math.sqrt(2 * math.pi)
# (x + knee) times Mills' ratio is smooth in u = (x - knee) / (x + knee), from x = 0 to infinity. A
# polynomial of this degree matches it to 1e-13, and unlike erfc it vectorises.
_KNEE, _DEGREE = 4.0, 20


def _interpolate_mills() -> Floats:
    def scaled(u: Floats) -> Floats:
        x = _KNEE * (1 + u) / (1 - u)
        return (x + _KNEE) * erfcx(x / math.sqrt(2)) * _ROOT_TWO_PI / 2

    chebyshev: Any = np.polynomial.chebyshev
    return chebyshev.cheb2poly(chebyshev.chebinterpolate(scaled, _DEGREE))


_MILLS = _interpolate_mills()


@compiled_in_place
def _mills(x: float) -> float:
    """Return (1 - Φ(x)) / N(x), for x >= 0."""
    inverse = 1 / (x + _KNEE)
    u, even, odd = (x - _KNEE) * inverse, _MILLS[_DEGREE], 0.0
    for k in range(_DEGREE // 2):  # two chains, which the processor works on side by side
        even = even * (u * u) + _MILLS[_DEGREE - 2 * k - 2]
        odd = odd * (u * u) + _MILLS[_DEGREE - 2 * k - 1]
    return (even + u * odd) * inverse


@compiled_in_place
def pdf_and_cdf(z: float) -> tuple[float, float]:
    """Return the standard normal density and distribution function, each to within 1e-11."""
    density = exp_of_minus(0.5 * z * z) / _ROOT_TWO_PI
    tail = density * _mills(abs(z))
    return density, 1 - tail if z > 0 else tail


@compiled_in_place
def pdf_over_cdf(z: float) -> float:
    """Return the ratio N(z) / Φ(z) of R&W (3.58)."""
    density, mills = exp_of_minus(0.5 * z * z) / _ROOT_TWO_PI, _mills(abs(z))
    return (density if z > 0 else 1.0) / (1 - density * mills if z > 0 else mills)


@compiled_in_place
def log_cdf(z: float) -> float:
    """Return the logarithm of the standard normal distribution function."""
    log_tail = math.log(_mills(abs(z)) / _ROOT_TWO_PI) - 0.5 * z * z
    return math.log1p(-math.exp(log_tail)) if z > 0 else log_tail
