import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_fnirs._core.runtime import JIT

STUDY = """
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn_fnirs import *
from sklearn_fnirs.model_selection import permutation_test
X, y = np.random.default_rng(0).normal(size=(12, 2, 9)), np.arange(12) % 2
X[y == 1] += 1
selected = PriorShiftCalibrator(make_pipeline(AnovaTimeSelector(), TemporalGPC()))
for model in selected, OptodeMultiKernelGPC(), TemporalGPC(kernel="linear+rbf+whitened"):
    print(*model.fit(X, y).predict_proba(X)[:, 1])
    print(*permutation_test(model, X, y, n_permutations=0).proba)
"""


def run(code, **env):
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", code]
    return subprocess.check_output(command, env=os.environ | env, text=True)


def test_plain_python_gives_what_the_compiled_core_gives():
    plain, usual = (
        np.loadtxt(run(STUDY, **env).splitlines()) for env in ({"NUMBA_DISABLE_JIT": "1"}, {})
    )
    assert_allclose(plain, usual, atol=1e-8)


@pytest.mark.skipif(not JIT, reason="nothing is compiled")
def test_a_second_process_compiles_nothing():
    run(STUDY)
    watch = "from numba.core import event; seen = event.RecordingListener()\n"
    watch += "event.register('numba:compile', seen)\n"
    assert run(f"{watch}{STUDY}print(len(seen.buffer))").split()[-1] == "0"


def test_works_where_no_folder_is_writable():
    code = """
import tempfile, numba, sklearn_fnirs._core.runtime
def refuse(*args, **kwargs): raise PermissionError("read-only file system")
tempfile.TemporaryFile = refuse  # how Numba tries each folder; file modes do not stop root
from sklearn_fnirs._core.inference.probit import log_cdf
print(log_cdf(0.0))
"""
    assert_allclose(float(run(code)), np.log(0.5))


INTERRUPTED = """
import os, signal, threading, numpy as np
from sklearn_fnirs import OptodeMultiKernelGPC
X, y = np.random.default_rng(0).normal(size=(200, 8, 100)), np.arange(200) % 2
model = OptodeMultiKernelGPC(kernel="auto").fit(X, y)
model.predict_proba(X)
for step in range(40):
    try:
        threading.Timer(0.002 + step / 1500, os.kill, (os.getpid(), signal.SIGINT)).start()
        while True:
            model.predict_proba(X) if step % 2 else OptodeMultiKernelGPC(kernel="auto").fit(X, y)
    except KeyboardInterrupt:
        print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""


@pytest.mark.skipif(os.name == "nt", reason="a process cannot send itself Ctrl-C")
def test_ctrl_c_is_a_keyboard_interrupt_wherever_it_lands():
    reset = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    assert run(reset + INTERRUPTED).split() == ["True"] * 40
