import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_ndtr

from sklearn_fnirs._core.inference.likelihood import Likelihood, Sites, match_probit
from sklearn_fnirs._core.inference.probit import log_cdf


@pytest.mark.parametrize("z", [-1e4, -40, -8.01, -7.99, -1, 0, 3, 30])
def test_log_cdf_is_exact_in_both_tails(z):
    assert_allclose(log_cdf(float(z)), log_ndtr(z), rtol=1e-12)


@pytest.mark.parametrize("mean", [-40.0, -3.0, 0.0, 4.0])
@pytest.mark.parametrize("sign", [-1.0, 1.0])
def test_a_site_gives_the_cavity_the_moments_found_by_quadrature(mean, sign):
    variance, noise, f = 2.0, 1.5, np.linspace(-60, 60, 40001)
    log_density = log_ndtr(sign * f / np.sqrt(noise)) - (f - mean) ** 2 / (2 * variance)
    density = np.exp(log_density - log_density.max())
    first = np.average(f, weights=density)
    second = np.average((f - first) ** 2, weights=density)

    spread = np.array([noise + variance])
    sites = Sites(*np.empty((4, 1)))
    likelihood = Likelihood(False, np.array([sign]), np.array([noise]), np.ones(1), np.ones(1))
    match_probit(likelihood, sign * mean / np.sqrt(spread), spread, sites)
    precision = 1 / variance + sites.tau[0]
    assert_allclose(1 / precision, second, rtol=1e-6)
    assert_allclose((mean / variance + sites.nu[0]) / precision, first, rtol=1e-6)
