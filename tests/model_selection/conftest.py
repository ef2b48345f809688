import numpy as np
import pytest


@pytest.fixture(scope="session")
def voxels():
    """Return a maker of simulated maps: noise, plus an effect in the patients' first voxels."""

    def make(seed=0, n=40, effect=1.0):
        X, y = np.random.default_rng(seed).normal(size=(n, 120)), (np.arange(n) % 5 < 2).astype(int)
        X[y == 1, :15] += effect
        return X, y

    return make
