import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_fnirs.model_selection import (
    channel_accuracy_map,
    permutation_test,
    prevalence_study,
)
from sklearn_fnirs.model_selection._engine import checkpoint as _checkpoint

Y = np.arange(20) % 2
X = (np.arange(120).reshape(20, 2, 3) ** 2 % 37) / 8 + Y[:, None, None]
FIXTURE = Path(__file__).with_name("checkpoint_v1.npz")  # study(...) stopped after 8 permutations


def study(**changes):
    arguments = {"estimator": GaussianNB(), "X": X, "y": Y, "cv": 2, "n_permutations": 19}
    return permutation_test(**arguments | {"random_state": 0} | changes)


def stop_at(count):
    def progress(done, _):
        if done >= count:
            raise KeyboardInterrupt

    return progress


def n_stored(path):
    with np.load(path) as archive:
        return len(archive["indices"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new folder" / "study.npz"


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (permutation_test, {"cv": 2}),
        (channel_accuracy_map, {"cv": 2, "correction": "max"}),
        (prevalence_study, {"n_splits": 2}),
    ],
)
def test_resuming_without_a_seed_gives_the_uninterrupted_result(function, options, path):
    def run(**more):
        return function(GaussianNB(), X, Y, n_permutations=19, **options, **more)

    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=path, progress=stop_at(5))
    kept, seen = n_stored(path), []
    resumed = run(checkpoint=path, n_jobs=1, progress=lambda done, _: seen.append(done))
    assert 5 <= kept < seen[0]
    assert resumed.to_frame().equals(run(random_state=resumed.random_state).to_frame())


def test_format_version_1_still_resumes(tmp_path):
    path, seen = shutil.copy(FIXTURE, tmp_path), []
    resumed = study(checkpoint=path, progress=lambda done, _: seen.append(done))
    assert seen[0] == n_stored(FIXTURE) + 1
    np.testing.assert_allclose(resumed.null_scores, study().null_scores)


def test_an_old_checkpoint_with_other_numbers_is_refused_although_its_score_agrees(tmp_path):
    with np.load(FIXTURE) as archive:
        arrays = dict(archive)
    arrays["values"][-1] += 0.05
    np.savez(path := tmp_path / "old.npz", **arrays)
    content = path.read_bytes()
    with pytest.raises(_checkpoint.OutdatedCheckpoint, match="cannot be mixed"):
        study(checkpoint=path)
    assert path.read_bytes() == content


def test_a_changed_model_is_refused_although_its_accuracy_agrees(path):
    def model(column):
        return make_pipeline(FunctionTransformer(lambda X: X[:, :, column]), GaussianNB())

    obvious = X + 30 * Y[:, None, None]
    assert study(estimator=model(1), X=obvious).score == 1
    assert study(estimator=model(0), X=obvious, checkpoint=path).score == 1
    with pytest.raises(_checkpoint.OutdatedCheckpoint):
        study(estimator=model(1), X=obvious, checkpoint=path)


def test_a_finished_checkpoint_costs_one_cross_validation(path, monkeypatch):
    study(checkpoint=path)
    fits, fit = [], GaussianNB.predict
    monkeypatch.setattr(GaussianNB, "predict", lambda *given: fits.append(0) or fit(*given))
    study(checkpoint=path)
    assert len(fits) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"X": X + 1e-9},
        {"y": 1 - Y},
        {"groups": np.arange(20) // 2},
        {"strata": np.arange(20) // 10},
        {"estimator": GaussianNB(var_smoothing=1e-8)},
        {"cv": 4},
        {"scoring": "accuracy"},
        {"params": {"sample_weight": np.ones(20)}},
        {"n_permutations": 20},
        {"random_state": 1},
    ],
    ids=lambda change: next(iter(change)),
)
def test_other_data_or_settings_are_refused_by_name(change, tmp_path):
    path = Path(shutil.copy(FIXTURE, tmp_path))
    with pytest.raises(ValueError, match=f"differs in .*{next(iter(change))}"):
        study(checkpoint=path, **change)
    assert path.read_bytes() == FIXTURE.read_bytes()


def test_a_changed_function_of_the_same_name_is_refused(path):
    def model(column):
        return make_pipeline(FunctionTransformer(lambda X: X[:, 0, [column]]), GaussianNB())

    study(estimator=model(0), scoring="neg_log_loss", checkpoint=path)
    with pytest.raises(ValueError, match="another score"):
        study(estimator=model(1), scoring="neg_log_loss", checkpoint=path)


@pytest.mark.parametrize("content", [b"my notes", FIXTURE.read_bytes()[:900]], ids=["text", "cut"])
def test_a_foreign_or_damaged_file_is_refused_and_kept(content, tmp_path):
    path = tmp_path / "file"
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not a checkpoint"):
        study(checkpoint=path)
    assert path.read_bytes() == content


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    header = json.dumps({"format": "sklearn-fnirs checkpoint", "format_version": 2})
    np.savez(tmp_path / "later.npz", header=header)
    with pytest.raises(ValueError, match="Upgrade"):
        study(checkpoint=tmp_path / "later.npz")


def test_a_full_disk_costs_neither_the_checkpoint_nor_the_result(tmp_path, monkeypatch):
    def fill_disk(file, **_):
        file.write(b"PK half an archive")
        raise OSError(errno.ENOSPC, "No space left on device")

    path = Path(shutil.copy(FIXTURE, tmp_path))
    monkeypatch.setattr(_checkpoint.np, "savez", fill_disk)
    with pytest.warns(UserWarning, match="No space left"):
        result = study(checkpoint=path)
    np.testing.assert_allclose(result.null_scores, study().null_scores)
    assert path.read_bytes() == FIXTURE.read_bytes() and not list(tmp_path.glob("*.partial"))
    with pytest.raises(OSError, match="No space left"):  # a new one fails before the long part
        study(checkpoint=tmp_path / "new.npz")


def test_two_studies_cannot_share_a_checkpoint(path):
    with pytest.raises(RuntimeError, match="Another study"):
        study(checkpoint=path, progress=lambda *_: study(checkpoint=path))


def test_subjects_names_are_not_stored(path):
    study(groups=[f"Doe{number}" for number in range(20)], checkpoint=path)
    with np.load(path) as archive:
        assert "Doe" not in archive["header"].item()
