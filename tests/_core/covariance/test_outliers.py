import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sklearn_fnirs._core.covariance.outliers import drop_outliers


@given(st.integers(0, 2**16), st.integers(11, 60), st.floats(0.1, 3))
def test_the_limit_follows_the_weighted_ninth_decile(seed, n, spread):
    rng = np.random.default_rng(seed)
    energy, counts = rng.lognormal(sigma=spread, size=n).round(1) + 0.1, rng.integers(1, 4, n)
    loud = np.quantile(energy.repeat(counts), 0.9, method="inverted_cdf")
    typical = np.average(energy, weights=counts * (energy <= loud))
    weights = counts.astype(float)
    limit, found = drop_outliers(energy, weights, np.ones(n), False, np.empty((2, n)))
    assert np.isclose(limit, loud * max((loud / typical) ** 1.5, 4))
    assert found == (energy > limit).any()
    assert ((weights == 0) == (energy > limit)).all()
