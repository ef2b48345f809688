import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import ExtraTreeClassifier

from sklearn_fnirs.model_selection import permutation_test
from sklearn_fnirs.model_selection._engine.interrupt import raise_if_stopped
from sklearn_fnirs.model_selection._engine.scheduler import run_tasks

Y = np.arange(30) % 2
X = np.random.default_rng(0).normal(size=(30, 4))


def random_study(**options):
    """Both the classifier and the folds would differ from run to run if left alone."""
    cv = StratifiedKFold(2, shuffle=True)
    model = ExtraTreeClassifier()
    options = {"n_permutations": 40, "random_state": 3} | options
    return permutation_test(model, X, Y, cv=cv, **options).null_scores


@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_a_seed_gives_the_same_result_on_any_backend(backend):
    with parallel_config(backend=backend):
        parallel = random_study(n_jobs=2)
    np.testing.assert_array_equal(parallel, random_study())
    assert not np.array_equal(parallel, random_study(random_state=4))


def test_the_bar_shows_time_left_and_is_silent_in_logs(capsys):
    random_study()
    assert capsys.readouterr() == ("", "")
    random_study(progress=True)
    assert "40/40 0:00:00 left" in capsys.readouterr().err


SCRIPT = """
import signal, sys
import numpy as np
from joblib import parallel_config
from sklearn.naive_bayes import GaussianNB
from sklearn_fnirs.model_selection._engine import checkpoint as _checkpoint
from sklearn_fnirs.model_selection import permutation_test

signal.signal(signal.SIGINT, signal.default_int_handler)
_checkpoint.SECONDS_BETWEEN_SAVES = 0
X, y = np.random.default_rng(0).normal(size=(30, 4)), np.arange(30) % 2
with parallel_config(backend="threading"):
    permutation_test(
        GaussianNB(), X, y, cv=2, n_permutations=int(sys.argv[2]), n_jobs=2, random_state=0,
        checkpoint=sys.argv[1], progress=lambda done, total: print(done, flush=True),
    )
"""


def signalled(path, n_permutations, number):
    """Run a study in another process, and send it a signal once it is under way."""
    command = [sys.executable, "-c", SCRIPT, path, str(n_permutations)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            done = int(process.stdout.readline())
            process.send_signal(number)
            return done, process.communicate(timeout=20)[1].decode()
        finally:
            process.kill()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_ends_a_long_study_and_keeps_its_work(tmp_path):
    done, errors = signalled(tmp_path / "study.npz", 10**6, signal.SIGINT)
    assert errors.rstrip().endswith("KeyboardInterrupt")
    with np.load(tmp_path / "study.npz") as archive:
        assert len(archive["indices"]) >= done


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_killed_study_resumes(tmp_path):
    done, _ = signalled(tmp_path / "study.npz", 150, signal.SIGKILL)
    options, seen = {"cv": 2, "n_permutations": 150, "random_state": 0}, []
    expected = permutation_test(GaussianNB(), X, Y, **options)
    options.update(checkpoint=tmp_path / "study.npz", progress=lambda n, _: seen.append(n))
    resumed = permutation_test(GaussianNB(), X, Y, **options)
    assert done < seen[0] < 150
    np.testing.assert_array_equal(resumed.null_scores, expected.null_scores)


def test_threads_leave_a_long_task_when_the_study_is_interrupted():
    begun, ended = threading.Event(), []

    def task(index):
        if index == 0:
            begun.wait(30)
            return np.zeros(2)
        begun.set()
        try:
            for _ in range(3000):
                raise_if_stopped()
                time.sleep(0.01)
        except BaseException:
            ended.append(index)
            raise

    def interrupt(*_):
        raise KeyboardInterrupt

    options = {"title": "", "prefer_threads": True, "n_jobs": 2, "checkpoint": None}
    with pytest.raises(KeyboardInterrupt):
        run_tasks(task, 2, np.zeros(2), progress=interrupt, **options)
    assert ended == [1]
    raise_if_stopped()  # the next study is not stopped too


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    cluster = distributed.LocalCluster(
        n_workers=2, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


def run(task, n_tasks, progress=False):
    options = {"title": "", "prefer_threads": True, "n_jobs": None, "checkpoint": None}
    with parallel_config(backend="dask"):
        return run_tasks(task, n_tasks, np.zeros(2), progress=progress, **options)


def test_dask_workers_each_get_the_data_once(client):
    class Task:
        def __call__(self, _):
            time.sleep(0.05)
            # The mark is left on the worker's copy, so a fresh copy would get another.
            return np.array([os.getpid(), vars(self).setdefault("mark", time.time())])

    copies = np.unique(run(Task(), 40), axis=0)
    assert sorted(copies[:, 0]) == sorted(client.run(os.getpid).values())


def test_early_stopping_on_dask_gives_the_local_result(client):
    with parallel_config(backend="dask"):
        scores = random_study(n_permutations="auto")
    assert len(scores) < 1000
    np.testing.assert_array_equal(scores, random_study(n_permutations="auto"))


def test_an_error_on_a_dask_worker_reaches_the_caller(client):
    with pytest.raises(ZeroDivisionError):
        run(lambda index: np.zeros(2) + 1 / (index - 3), 10)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_study_on_dask_survives_the_loss_of_the_worker_that_holds_the_data(client):
    pids, lost = client.run(os.getpid), []

    def kill_a_worker(done, total):
        if not lost:
            holders = [at for key, at in client.who_has().items() if "study_data" in str(key)]
            lost.append(pids[holders[0][0]])
            os.kill(lost[0], signal.SIGKILL)
            assert done < total

    with parallel_config(backend="dask"):
        scores = random_study(n_permutations=150, progress=kill_a_worker)
    assert lost
    np.testing.assert_array_equal(scores, random_study(n_permutations=150))


def test_a_task_that_kills_its_worker_raises_instead_of_hanging(client):
    from distributed import KilledWorker

    client.wait_for_workers(2, timeout=60)
    client.cluster.scheduler.allowed_failures = 0  # or Dask would try three more workers
    with pytest.raises(KilledWorker):
        run(lambda index: os._exit(1) if index == 1 else np.zeros(2), 2)
