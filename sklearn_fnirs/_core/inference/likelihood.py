"""The two likelihoods, and the Gaussian sites that stand in for them (R&W 3.51)."""

import math
from typing import NamedTuple

from sklearn_fnirs._core.inference.probit import log_cdf, pdf_over_cdf
from sklearn_fnirs._core.runtime import Floats, compiled_in_place

# Past this z a site weighs under 1e-7. Holding it there keeps its precision above rounding.
_LARGEST_Z = 6.0


class Likelihood(NamedTuple):
    """p(y | f) is N(y | f, noise) for a score, and Φ(y f / √noise) for a label of ±1."""

    gaussian: bool
    y: Floats
    noise: Floats
    counts: Floats  # how many copies of each sample there are
    held_out: Floats  # how many of them are one observation, and are left out together


class Sites(NamedTuple):
    """The natural parameters of the site for one copy of each sample."""

    tau: Floats  # precision
    nu: Floats  # precision times mean
    third: Floats  # derivatives of log Ẑ in the cavity mean,
    fourth: Floats  # which tell how the site will react to a change of kernel


@compiled_in_place
def match_probit(likelihood: Likelihood, z: Floats, spread: Floats, sites: Sites) -> None:
    """Set the sites that give each cavity the moments it has with the probit (R&W 3.58, 3.59).

    A cavity N(m, v) comes as ``spread = noise + v`` and ``z = y m / √spread``.
    """
    for i in range(len(z)):  # on its own, so that the next loop vectorises
        sites.fourth[i] = pdf_over_cdf(min(z[i], _LARGEST_Z))
    for i in range(len(z)):
        margin, ratio = min(z[i], _LARGEST_Z), sites.fourth[i]
        second = min(ratio * (ratio + margin), 1.0)  # derivatives of log Φ, this one negated
        third = second * (2 * ratio + margin) - ratio
        fourth = 2 * second * (1 - second) - third * (2 * ratio + margin)
        variance, inverse_spread = spread[i] - likelihood.noise[i], 1 / spread[i]
        z_per_mean = likelihood.y[i] * math.sqrt(inverse_spread)
        tau = second / (spread[i] - variance * second)
        sites.tau[i] = tau
        sites.nu[i] = z_per_mean * (ratio + tau * (margin * spread[i] + variance * ratio))
        sites.third[i] = third * z_per_mean * inverse_spread
        sites.fourth[i] = fourth * inverse_spread**2


@compiled_in_place
def match_gaussian(likelihood: Likelihood, sites: Sites) -> None:
    """Set the sites to the likelihood itself, which makes the posterior exact."""
    for i in range(len(sites.tau)):
        sites.tau[i] = 1 / likelihood.noise[i]
        sites.nu[i] = likelihood.y[i] / likelihood.noise[i]


@compiled_in_place
def log_normaliser(likelihood: Likelihood, i: int, mean: float, variance: float) -> float:
    """Return log Ẑ: the log probability of sample ``i`` under its cavity (R&W 3.58, 5.10)."""
    y, spread = likelihood.y[i], likelihood.noise[i] + variance
    if likelihood.gaussian:
        return -0.5 * ((y - mean) ** 2 / spread + math.log(2 * math.pi * spread))
    return log_cdf(y * mean / math.sqrt(spread))
