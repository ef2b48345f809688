from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sklearn_fnirs.io import Preprocessing, load_study

FIELDS = ("X", "y", "groups", "condition", "ch_names", "positions", "sfreq", "tmin")


def test_a_study_saved_by_the_first_release_opens_whole():
    path = Path(__file__).with_name("study_format_1.npz")
    study, stored = load_study(path), dict(np.load(path))
    for name in FIELDS:
        assert_array_equal(getattr(study, name), stored.pop(name))
    assert (study.recipe["acquisition"]["unit"], stored.pop("format_version")) == (
        stored.pop("unit"),
        1,
    )
    assert list(stored) == list(study.covariates) == ["age", "sex", "centre", "bmi", "visit"]
    for name, values in stored.items():
        assert_array_equal(study.covariates[name], values)


@pytest.mark.parametrize("score", [None, "hamd"])
@pytest.mark.parametrize("kind", ["responses", "continuous", "features"])
def test_every_kind_of_study_comes_back_as_it_was_saved(files, kind, score):
    X = np.random.default_rng(0).normal(size=(4, 2, 1 if kind == "features" else 50))
    columns = {
        "hamd": [3, 9, 4, 20],
        "ward": [1, 1, 2, 2],
        "UNIT": ["a", "a", "b", ""],
        "Y": X[:, 0, 0],
    }
    np.savez(files.path("a.npz"), X=X, y=list("abab"), groups=list("1234"), sfreq=1, **columns)
    regions = files.text(
        "regions.csv", [("channel", "region", "x", "y"), (1, "l", 0, 0), (2, "r", 1, 0)]
    )
    options = Preprocessing(preset="rest" if kind == "continuous" else "auto")
    study = load_study(files.path("a.npz"), options, score=score, site="ward", regions=regions)
    study.save(files.path("b.npz"))
    again = load_study(files.path("b.npz"))
    for name in FIELDS:
        assert_array_equal(getattr(again, name), getattr(study, name))
    assert (again.kind, again.has_score) == (kind, bool(score))
    assert (again.site, again.regions) == ("ward", ["l", "r"])
    assert {"unit", "y"} < set(again.covariates)
    pd.testing.assert_frame_equal(again.covariates, study.covariates, check_like=True)


def test_abide_is_read_as_rest_and_by_age(shared):
    path = shared / "data/cohorts/abide_rest.npz"
    study = load_study(path, Preprocessing(preset="rest"), score="age")
    assert (study.kind, study.X.shape) == ("continuous", (172, 111, 176))
    assert_array_equal(study.y, np.load(path)["age"])
    assert_array_equal(load_study(path, recipe=study.recipe).y, study.y)
