import numpy as np
import pytest

from sklearn_fnirs.report._workflow import plan


@pytest.fixture(scope="module", autouse=True)
def one_deal_of_the_folds():
    """Small studies would be repeated ten times, which only test_runner.py is about."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "_MOST_REPEATS", 1)
        yield


@pytest.fixture(scope="session")
def cohort():
    """Return a maker of small simulated studies, in which the last class is higher in CH1."""

    def make(n=12, classes=("control", "patient"), *, effect=1.5, seed=0, prefix="s", rows=0):
        rng = np.random.default_rng(seed)
        if rows:  # that many rows of every class from each subject
            codes = np.tile(np.repeat(range(len(classes)), rows), n)
            subjects = np.repeat(range(n), rows * len(classes))
        else:
            codes = np.repeat(range(len(classes)), n)
            subjects = np.arange(len(codes))
        X = rng.standard_normal((len(codes), 3, 12))
        X[:, 0] += effect * codes[:, None]
        groups = np.array([f"{prefix}{subject:03}" for subject in subjects])
        return {"X": X, "y": np.array(classes)[codes], "groups": groups, "sfreq": 2.0}

    return make


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Return a function that writes a study to a new file. None leaves an array out."""

    def write(arrays, **changes):
        path = tmp_path_factory.mktemp("study") / "study.npz"
        np.savez(path, **{k: v for k, v in (arrays | changes).items() if v is not None})
        return path

    return write
