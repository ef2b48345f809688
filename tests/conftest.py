import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def shared():
    """The folder that holds the real recordings (data/) and reference values (reference/)."""
    folder = Path(os.environ.get("SKLEARN_FNIRS_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("needs the real recordings: set SKLEARN_FNIRS_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def epochs():
    """Return a maker of simulated epochs: noise, plus a class effect in the first channel."""

    def make(n=40, n_channels=4, n_times=20, *, n_classes=2, effect=0.6, seed=0):
        X = np.random.default_rng(seed).normal(size=(n, n_channels, n_times))
        y = np.arange(n) % n_classes
        X[:, 0, : 1 + n_times // 2] += effect * y[:, None]
        return X, y

    return make
