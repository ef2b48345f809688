"""Fits per second in the study functions, beside scikit-learn's classifier in the same run.

With --full, also the paper's whole accuracy map on one core and on two.
"""

import resource
import sys
import time
import warnings

import numpy as np
from common import DATA, for_peer, row, side_by_side, sklearn_gpc, subject_averages, tufts
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from sklearn_fnirs import AnovaTimeSelector, OptodeMultiKernelGPC, PriorShiftCalibrator, TemporalGPC
from sklearn_fnirs.datasets import make_nback
from sklearn_fnirs.model_selection import channel_accuracy_map, permutation_test, prevalence_study

SELECTED = make_pipeline(AnovaTimeSelector(), TemporalGPC())
AUTO = OptodeMultiKernelGPC(kernel="auto")
QUIET = {"random_state": 0, "progress": False}


def cohorts():
    cohort = make_nback(random_state=1)
    yield "simulated n-back", cohort.X, cohort.y, None
    yield (
        "simulated white noise",
        np.random.default_rng(0).normal(size=(80, 44, 300)),
        cohort.y,
        None,
    )
    if DATA.is_dir():
        yield "Tufts", *(each[:80] for each in subject_averages(*tufts("0-back", "2-back")))


def compare(name, study, model, n_permutations, data, X, y, groups):
    """Time a whole study, set-up included. The peer fits permuted labels, as the study does."""
    rng, per_channel = np.random.default_rng(0), study is channel_accuracy_map
    inputs = [for_peer(X[:78, c]) for c in range(8)] if per_channel else [for_peer(X[:78])] * 8
    ours, peer = side_by_side(
        lambda: study(model, X, y, groups=groups, n_permutations=n_permutations, **QUIET),
        lambda: [sklearn_gpc().fit(each, rng.permutation(y[:78])) for each in inputs],
        rounds=3,
    )
    rate = 40 * (n_permutations + 1) * (X.shape[1] if per_channel else 1) / ours
    row(name, data, f"{rate:,.0f}", f"{8 / peer:.0f}", f"{rate * peer / 8:.0f}")


def seconds(study, model, **options):
    cohort, start = make_nback(random_state=1), time.perf_counter()
    study(model, cohort.X, cohort.y, **QUIET, **options)
    return time.perf_counter() - start


if __name__ == "__main__":
    warnings.filterwarnings("ignore", message=".*permutations.*")
    if "--full" in sys.argv:
        row("study", "one core (s)", "two cores (s)", "gain", "peak so far (MiB)")
        for name, study, model, options in [
            ("accuracy map, 1.76 million fits", channel_accuracy_map, SELECTED, {}),
            ("`permutation_test`, 40,040 fits", permutation_test, OptodeMultiKernelGPC(), {}),
            (
                "`prevalence_study`, 10,010 fits",
                prevalence_study,
                PriorShiftCalibrator(OptodeMultiKernelGPC()),
                {"pos_label": "patient"},
            ),
        ]:
            seconds(study, model, n_permutations=0, **options)
            one, two = (
                seconds(study, model, n_permutations=1000, n_jobs=n, **options) for n in (1, 2)
            )
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            row(name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", f"{peak:.0f}")
    else:
        row("study", "data", "ours (fits/s)", "scikit-learn (fits/s)", "ratio")
        with threadpool_limits(1):
            for case in [
                ("map, selector then `TemporalGPC`", channel_accuracy_map, SELECTED, 19),
                ("map, `TemporalGPC` alone", channel_accuracy_map, TemporalGPC(), 5),
                ("`permutation_test`, multi-kernel", permutation_test, OptodeMultiKernelGPC(), 39),
                ("`permutation_test`, `auto`", permutation_test, AUTO, 9),
            ]:
                for cohort in cohorts():
                    compare(*case, *cohort)
