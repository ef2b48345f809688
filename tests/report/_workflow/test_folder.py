import errno
import itertools
import json
import os
import shutil

import pytest

from sklearn_fnirs.report import evaluate
from sklearn_fnirs.report._workflow.folder import open_folder

NAMES = ("report.html", "a.csv", "b.csv", "figures/roc.pdf")


def publish(path, run, names=NAMES):
    with open_folder(path, "results", NAMES) as folder:
        manifest = {"format": "sklearn-fnirs results", "run": run}
        folder.publish(dict.fromkeys(names, run.encode()), manifest)


def runs(path):
    """Return which run each file in the folder is from."""
    found = {name: (path / name).read_text() for name in NAMES if (path / name).exists()}
    if (path / "results.json").exists():
        found["results.json"] = json.loads((path / "results.json").read_text())["run"]
    return found


def whole(run, names=NAMES):
    return dict.fromkeys([*names, "results.json"], run)


def test_a_new_run_keeps_the_last_one_and_leaves_none_of_its_tables(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    publish(tmp_path, "old")
    publish(tmp_path, "new", NAMES[:2])
    assert runs(tmp_path) == whole("new", NAMES[:2])
    assert runs(tmp_path / "previous-results") == whole("old")
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_kill_at_any_step_loses_nothing_and_mixes_nothing(tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def dying(function, steps, last):
        def call(*args, **kwargs):
            if next(steps) >= last:  # from here on, not even a clean-up can touch the disk
                raise Killed
            return function(*args, **kwargs)

        return call

    for last in itertools.count():
        path, steps = tmp_path / str(last), itertools.count()
        publish(path, "older")
        publish(path, "old")
        with open_folder(path, "results", NAMES) as folder, monkeypatch.context() as patch:
            for name in ("fsync", "rename", "replace", "unlink", "rmdir"):
                patch.setattr(os, name, dying(getattr(os, name), steps, last))
            try:
                manifest = {"format": "sklearn-fnirs results", "run": "new"}
                folder.publish(dict.fromkeys(NAMES, b"new"), manifest)
                break
            except Killed:
                pass
        left = runs(path)
        assert len(set(left.values())) <= 1
        assert "results.json" not in left or left in (whole("old"), whole("new"))
        assert whole("old") in (left, runs(path / "previous-results"))
        publish(path, "next")
        assert runs(path) == whole("next")
        assert runs(path / "previous-results") in (whole("old"), whole("new"))
    assert last > 15


def test_a_full_disk_leaves_the_earlier_results(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    publish(tmp_path, "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*unchanged"):
        publish(tmp_path, "new")
    assert runs(tmp_path) == whole("old")
    assert not list(tmp_path.glob(".*/*/draft"))


def test_a_second_run_into_the_folder_is_refused(tmp_path):
    publish(tmp_path, "old")
    with open_folder(tmp_path, "results", NAMES), pytest.raises(RuntimeError, match="Another run"):
        publish(tmp_path, "new")
    assert runs(tmp_path) == whole("old")


@pytest.mark.parametrize(("name", "used"), [("b.csv", 0), ("b.csv", 1), ("results.json", 0)])
def test_a_users_own_file_is_never_replaced(tmp_path, name, used):
    if used:
        publish(tmp_path, "old", NAMES[:2])
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match="would be replaced"):
        publish(tmp_path, "new")
    assert (tmp_path / name).read_text() == "mine"


def test_a_damaged_manifest_is_named_and_kept(tmp_path):
    publish(tmp_path, "first")
    manifest = tmp_path / "results.json"
    manifest.write_bytes(damaged := manifest.read_bytes()[:-5])
    with pytest.raises(ValueError, match=r"results\.json is not among the results"):
        publish(tmp_path, "second")
    assert manifest.read_bytes() == damaged


def contents(path):
    return [file.read_text() for file in path.rglob("*") if file.is_file()]


@pytest.mark.parametrize("runs_before", [0, 1, 2])
@pytest.mark.parametrize(
    "name",
    [
        *("previous-results/notes.txt", "previous-results/mine/a.csv", "previous-results/a.csv"),
        *("previous-results/figures/mine.pdf", "previous-results/results.json", "figures/mine.pdf"),
    ],
)
def test_a_users_file_among_the_results_outlives_every_rerun(tmp_path, name, runs_before):
    for run in range(runs_before):
        publish(tmp_path, f"before {run}")
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    for run in ("first", "second", "third"):
        publish(tmp_path, run)
    assert contents(tmp_path).count("mine") == 1
    assert runs(tmp_path) == whole("third")
    assert runs(tmp_path / "previous-results") == whole("second")
    assert "first" not in contents(tmp_path)


def test_a_result_that_the_user_edited_is_kept(tmp_path):
    publish(tmp_path, "first")
    (tmp_path / "a.csv").write_text("with my notes")
    for run in ("second", "third", "fourth"):
        publish(tmp_path, run)
    assert (tmp_path / "previous-results" / "a.kept-1.csv").read_text() == "with my notes"


def test_results_without_a_ledger_are_replaced_as_their_manifest_lists_them(tmp_path):
    out = tmp_path / "out"
    for run in ("first", "second"):
        publish(out, run)
    shutil.rmtree(out / ".sklearn-fnirs")
    (tmp_path / "outside.txt").write_text("mine")
    fields = json.loads((out / "results.json").read_text())
    (out / "results.json").write_text(json.dumps(fields | {"files": [*NAMES, "../outside.txt"]}))
    publish(out, "third", NAMES[:2])
    assert runs(out / "previous-results") == whole("second")
    assert "first" not in contents(out)
    assert not (out / "figures").exists()
    assert (tmp_path / "outside.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["figures", "previous-results", "a.csv"])
def test_a_file_saved_during_the_run_is_not_replaced(tmp_path, name):
    with open_folder(tmp_path, "results", NAMES) as folder:
        (tmp_path / name).write_text("mine")
        with pytest.raises(ValueError, match="would be replaced"):
            folder.publish(dict.fromkeys(NAMES, b"new"), {})
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize("other", [{"permutations": 0}, {"permutations": 5}, {"seed": 1}])
def test_another_run_keeps_the_checkpoints(cohort, save, tmp_path, other):
    path, options = save(cohort(5)), {"permutations": 10, "folds": 2, "n_jobs": 1}
    evaluate(path, tmp_path, **options)
    kept = list(tmp_path.glob(".*/*/checkpoints/*"))
    evaluate(path, tmp_path, **options | other)
    assert kept
    assert all(file.exists() for file in kept)
