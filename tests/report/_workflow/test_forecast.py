from types import SimpleNamespace

from sklearn_fnirs.report import evaluate
from sklearn_fnirs.report._workflow import forecast as _forecast
from sklearn_fnirs.report._workflow import runner as _runner


def test_compiling_does_not_count_as_permuting(monkeypatch):
    clock = iter([60.0, 62.0, 64.0])
    monkeypatch.setattr(_forecast, "time", SimpleNamespace(perf_counter=lambda: next(clock)))

    def study(n_permutations, progress):
        for done in range(1, n_permutations + 1):
            progress(done, n_permutations)

    assert _forecast.time_one_permutation(study) == 2


def test_only_a_long_wait_is_announced():
    assert _forecast.describe_wait(100, 2) is None
    assert "about 10 minutes on 2 cores" in _forecast.describe_wait(1200, 2)


def test_the_wait_is_announced_first_and_changes_no_result(cohort, save, monkeypatch):
    real = _runner.time_one_permutation
    monkeypatch.setattr(_runner, "time_one_permutation", lambda study: 1 + real(study))
    said, path, options = [], save(cohort(6)), {"permutations": 100, "n_jobs": 1}
    timed = evaluate(path, notify=said.append, progress=lambda s, *_: said.append(s), **options)
    (at,) = [at for at, text in enumerate(said) if "about 5 minutes on 1 core," in text]
    assert at < said.index("All channels")
    assert timed.results == evaluate(path, **options).results
