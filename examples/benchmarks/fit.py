"""One whole fit with hyperparameters learned, beside scikit-learn and (if installed) GPy."""

import subprocess
import sys
from functools import partial
from importlib.util import find_spec

import numpy as np
from common import DATA, for_peer, row, side_by_side, sklearn_gpc, subject_averages, tufts
from threadpoolctl import threadpool_limits

from sklearn_fnirs import OptodeMultiKernelGPC, TemporalGPC
from sklearn_fnirs.datasets import make_nback

TEMPORAL, MULTI, AUTO = TemporalGPC(), OptodeMultiKernelGPC(), OptodeMultiKernelGPC(kernel="auto")
FIRST_FIT = """
import time, numpy as np
from sklearn_fnirs import TemporalGPC
start = time.perf_counter()
TemporalGPC().fit(np.random.rand(78, 300), np.arange(78) % 2)
print(time.perf_counter() - start)
"""


def gpy_fit(X, y):
    """Fit GPy's EP classifier with one linear kernel per channel."""
    import GPy

    n_channels, n_times = X.shape[1:]
    columns = np.arange(n_channels * n_times).reshape(n_channels, n_times)
    terms = [GPy.kern.Linear(n_times, active_dims=each, name=f"c{each[0]}") for each in columns]
    kernel = GPy.kern.Add([*terms, GPy.kern.Bias(columns.size)])
    GPy.models.GPClassification(for_peer(X), (y == y[0])[:, None] * 1.0, kernel=kernel).optimize()


def cases():
    rng = np.random.default_rng(0)
    small, large = (make_nback(n_patients=n, n_controls=n, random_state=1) for n in (39, 200))
    for cohort in small, large:
        yield TEMPORAL, "simulated n-back", cohort.X[:, cohort.informative[:1]], cohort.y
    yield MULTI, "simulated n-back", small.X, small.y
    yield AUTO, "simulated n-back", small.X, small.y
    for estimator, shape in [
        (TEMPORAL, (78, 1, 300)),
        (TEMPORAL, (400, 1, 300)),
        (MULTI, (78, 44, 300)),
        (AUTO, (78, 44, 300)),
    ]:
        X, y = rng.normal(size=shape), np.arange(shape[0]) % 2
        X[y == 1, :5, 100:150] += 0.25
        yield estimator, "simulated white noise", X, y
    if DATA.is_dir():
        X, y, _ = subject_averages(*tufts("0-back", "2-back"))
        blocks, levels, _ = tufts("0-back", "1-back", "2-back", "3-back")
        yield TEMPORAL, "Tufts", X[:78, :1].copy(), y[:78]
        yield TEMPORAL, "Tufts", blocks[:400, :1].copy(), levels[:400] > "1-back"
        yield MULTI, "Tufts", X[:78], y[:78]
        yield AUTO, "Tufts", X[:78], y[:78]


def compare(estimator, name, X, y):
    flat = for_peer(X)
    ours, peer = side_by_side(lambda: estimator.fit(X, y), lambda: sklearn_gpc().fit(flat, y))
    if find_spec("GPy") and estimator is not AUTO:
        print(f"GPy: {side_by_side(lambda: gpy_fit(X, y), rounds=1)[0] * 1e3:.0f} ms")
    shape = " × ".join(str(size) for size in X.shape if size > 1)
    cells = f"{ours * 1e3:.2f}", f"{peer * 1e3:.0f}", f"{peer / ours:.1f}"
    row(f"`{estimator}`", f"{name}, {shape}", *cells)


if __name__ == "__main__":
    row("estimator", "data", "ours (ms)", "scikit-learn (ms)", "ratio")
    with threadpool_limits(1):
        for case in cases():
            compare(*case)
        for n_channels in 44, 440, 4000:
            X, y = np.random.default_rng(0).normal(size=(80, n_channels, 100)), np.arange(80) % 2
            times = side_by_side(*(partial(each.fit, X, y) for each in (MULTI, AUTO)), rounds=2)
            print(f"80 x {n_channels} x 100: linear {times[0]:.3f} s, auto {times[1]:.3f} s")
    seconds = float(subprocess.check_output([sys.executable, "-c", FIRST_FIT]))
    print(f"A second process fits its first model {seconds:.2f} s after importing.")
