import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from sklearn_fnirs.report import StudyModel, evaluate, predict

FIXTURES = Path(__file__).parent / "fixtures"  # simulated; written once, and never again


def rewritten(path, old, new):
    arrays = dict(np.load(FIXTURES / "model_format_1.npz"))
    header = arrays["header"].tobytes()
    assert old in header
    np.savez(path, **arrays | {"header": np.frombuffer(header.replace(old, new), np.uint8)})
    return path


@pytest.mark.parametrize("name", ["model_format_1", "model_format_1_paper_confounds"])
def test_a_model_of_format_1_still_gives_its_probabilities(name):
    expected = json.loads((FIXTURES / "probabilities_format_1.json").read_text())[name]
    table = predict(FIXTURES / f"{name}.npz", FIXTURES / "new_subjects.npz").table
    np.testing.assert_allclose(table["probability[patient]"], expected, atol=1e-9)


def test_results_keep_every_key_of_format_1(cohort, save):
    def keys(values):
        nested = [(k, inner) for k, v in values.items() if isinstance(v, dict) for inner in v]
        return {*values, *(pair for pair in nested if pair[0] != "versions")} - {"files"}

    stored = json.loads((FIXTURES / "results_format_1.json").read_text())
    assert keys(stored) <= keys(evaluate(save(cohort()), permutations=0).results)


@pytest.mark.parametrize(
    "options", [{}, {"kernel": "linear+rbf"}, {"paper": True, "confounds": ["sex"]}]
)
def test_a_saved_model_predicts_as_the_fitted_one(cohort, save, tmp_path, options):
    sex = ["F", "M"] * 9
    data, new = (cohort(6, ("a", "b", "c"), seed=seed, prefix="Smith") for seed in (0, 1))
    model = evaluate(save(data, sex=sex), permutations=0, folds=3, **options).model
    (tmp_path / "model.npz").write_bytes(model.to_bytes())
    path = save(new, sex=sex)
    assert predict(tmp_path, path).results == predict(model, path).results
    assert not any("Smith".encode(code) in model.to_bytes() for code in ("ascii", "utf-32-le"))


def test_loading_runs_nothing_from_the_file(tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "pickle.npz").write_bytes(pickle.dumps(Marker()))
    np.savez(tmp_path / "objects.npz", header=np.array([Marker()]))
    rewritten(tmp_path / "type.npz", b'"type": "calibrator"', b'"type": "pathlib.Path"')
    for name in ("pickle", "objects", "type"):
        with pytest.raises(ValueError, match="not a model"):
            StudyModel.load(tmp_path / f"{name}.npz")
    assert not (tmp_path / "ran").exists()


def test_a_damaged_or_later_model_is_named_as_such(tmp_path):
    content = (FIXTURES / "model_format_1.npz").read_bytes()
    for damaged in (b"", content[:-200], content.replace(b"patient", b"pateint")):
        (tmp_path / "model.npz").write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            StudyModel.load(tmp_path)
    later = rewritten(
        tmp_path / "later.npz", b'l", "format_version": 1', b'l", "format_version": 3'
    )
    with pytest.raises(ValueError, match="Update sklearn-fnirs"):
        StudyModel.load(later)
