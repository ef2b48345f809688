from types import SimpleNamespace

import numba
import pytest
from numba.core import event

from sklearn_fnirs.report import evaluate
from sklearn_fnirs.report._workflow import forecast


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(forecast, "time", clock)
    return clock


def study_of(clock, seconds, start=0.0):
    def study(n_permutations, n_jobs, progress):
        clock.now += start
        for done in range(1, n_permutations + 1):
            clock.now += seconds
            progress(done, n_permutations)

    return study


def test_compiling_does_not_count_as_permuting(clock):
    assert forecast.time_one_permutation(study_of(clock, 2, start=60)) == 2


def test_only_a_long_wait_is_announced(clock):
    said, waits = [], [forecast.Wait(study_of(clock, each), 1000) for each in (0.01, 0.03)]
    forecast.forecast(waits, 2, said.append)
    assert not said
    forecast.forecast(waits, 1, said.append)
    assert "about 40 seconds on 1 core." in said[0]


def test_slow_studies_are_not_all_timed_before_the_forecast(clock):
    said = []
    forecast.forecast([forecast.Wait(study_of(clock, 3), 100)] * 4, 2, said.append)
    assert clock.now < 10
    assert "about 10 minutes on 2 cores" in said[0]


def test_long_reading_is_announced_once_and_early(clock):
    said = []
    report = forecast.ReadingForecast(lambda *_: None, lambda text: said.append((clock.now, text)))
    for done in range(1, 188):
        clock.now += 1
        report(done, 187)
    assert said == [(7, "Reading will take about 3 minutes more.")]


def test_the_wait_is_announced_first_and_changes_no_result(cohort, save, monkeypatch):
    real = forecast.time_one_permutation
    monkeypatch.setattr(forecast, "time_one_permutation", lambda study: 1 + real(study))
    said, path, options = [], save(cohort(4)), {"permutations": 100, "n_jobs": 1}
    timed = evaluate(path, notify=said.append, progress=lambda s, *_: said.append(s), **options)
    (at,) = [at for at, text in enumerate(said) if "about 5 minutes on 1 core." in text]
    assert at < said.index("Main test")
    assert timed.results == evaluate(path, **options).results


@pytest.mark.parametrize(("seconds", "compiling", "n_said"), [(6, 0, 1), (1, 0, 0), (6, 5, 0)])
def test_a_slow_fit_is_announced_before_any_trial(clock, monkeypatch, seconds, compiling, n_said):
    monkeypatch.setattr(event, "timer", clock.perf_counter)
    said = []

    def fit():
        with event.trigger_event("numba:compiler_lock"):
            clock.now += compiling
        clock.now += seconds - compiling
        return "fitted"

    assert forecast.fit_and_forecast(fit, 100, said.append) == "fitted"
    assert len(said) == n_said
    assert all("up to 10 minutes" in text for text in said)


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_compiling_is_announced_once_and_only_when_it_happens():
    said, function = [], numba.njit(lambda x: x)
    with forecast.announce_compiling(said.append):
        function(1), function(1.0)
    assert len(said) == 1
    with forecast.announce_compiling(said.append):
        function(2)
    assert len(said) == 1
