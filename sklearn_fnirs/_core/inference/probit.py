"""The probit likelihood, safe in both tails."""

import math

from sklearn_fnirs._core.runtime import compiled_in_place

_ROOT_HALF = math.sqrt(0.5)
_ROOT_TWO_PI = math.sqrt(2 * math.pi)
_FAR_TAIL = -8.0  # below this, 24 terms of the continued fraction are exact to rounding


@compiled_in_place
def pdf(z: float) -> float:
    """Return the standard normal density."""
    return math.exp(-0.5 * z * z) / _ROOT_TWO_PI


@compiled_in_place
def cdf(z: float) -> float:
    """Return the standard normal distribution function."""
    return 0.5 * math.erfc(-z * _ROOT_HALF)


@compiled_in_place
def pdf_over_cdf(z: float) -> float:
    """Return the ratio N(z) / Φ(z) of R&W (3.58)."""
    if z > _FAR_TAIL:
        return pdf(z) / cdf(z)
    fraction = -z
    for k in range(24, 0, -1):  # Laplace's continued fraction
        fraction = k / fraction - z
    return fraction


@compiled_in_place
def log_cdf(z: float) -> float:
    """Return the logarithm of the standard normal distribution function."""
    if z > 0:
        return math.log1p(-cdf(-z))
    if z > _FAR_TAIL:
        return math.log(cdf(z))
    return -0.5 * z * z - math.log(_ROOT_TWO_PI * pdf_over_cdf(z))
