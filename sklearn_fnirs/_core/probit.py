"""The probit likelihood, safe in both tails."""

import math
from typing import NamedTuple

from sklearn_fnirs._core.runtime import Floats, compiled, compiled_in_place

_ROOT_HALF = math.sqrt(0.5)
_ROOT_TWO_PI = math.sqrt(2 * math.pi)
_FAR_TAIL = -8.0
# Past this margin a site weighs under 1e-7. Holding it there keeps its precision above rounding.
_SAFE_MARGIN = 6.0


class Sites(NamedTuple):
    """The Gaussian stand-in for each sample's likelihood, for one copy of the sample."""

    precision: Floats
    shift: Floats  # precision times mean
    third: Floats  # derivatives of the log normaliser in the cavity mean,
    fourth: Floats  # which tell how the site will react to a change of kernel


@compiled
def pdf(z: float) -> float:
    """Return the standard normal density."""
    return math.exp(-0.5 * z * z) / _ROOT_TWO_PI


@compiled
def cdf(z: float) -> float:
    """Return the standard normal distribution function."""
    return 0.5 * math.erfc(-z * _ROOT_HALF)


@compiled
def _hazard(z: float) -> float:
    """Return pdf(z) / cdf(z) of the standard normal distribution."""
    if z > _FAR_TAIL:
        return pdf(z) / cdf(z)
    fraction = -z
    for k in range(24, 0, -1):  # Laplace's continued fraction
        fraction = k / fraction - z
    return fraction


@compiled
def log_cdf(z: float) -> float:
    """Return the logarithm of the standard normal distribution function."""
    if z > 0:
        return math.log1p(-cdf(-z))
    if z > _FAR_TAIL:
        return math.log(cdf(z))
    return -0.5 * z * z - math.log(_ROOT_TWO_PI * _hazard(z))


@compiled_in_place
def match_moments(
    margin: Floats, spread: Floats, signs: Floats, noise: Floats, sites: Sites
) -> None:
    """Set the sites that give each cavity the mean and variance it has with the likelihood.

    A cavity N(m, v) comes as ``spread = noise + v`` and ``margin = sign * m / sqrt(spread)``.
    """
    for i in range(len(signs)):  # on its own, so that the next loop vectorises
        sites.fourth[i] = _hazard(min(margin[i], _SAFE_MARGIN))
    for i in range(len(signs)):
        z, hazard = min(margin[i], _SAFE_MARGIN), sites.fourth[i]
        curvature = min(hazard * (hazard + z), 1.0)
        third = curvature * (2 * hazard + z) - hazard
        variance = spread[i] - noise[i]
        inverse_spread = 1 / spread[i]
        unit = signs[i] * math.sqrt(inverse_spread)
        precision = curvature / (spread[i] - variance * curvature)
        sites.precision[i] = precision
        sites.shift[i] = unit * (hazard + precision * (z * spread[i] + variance * hazard))
        sites.third[i] = third * unit * inverse_spread
        fourth = 2 * curvature * (1 - curvature) - third * (2 * hazard + z)
        sites.fourth[i] = fourth * inverse_spread**2
