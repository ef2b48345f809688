import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score

from sklearn_fnirs.datasets import make_nback, write_nback_exports
from sklearn_fnirs.io import Preprocessing, load_study


def waves(sfreq, gain=1.0):
    times = np.arange(int(130 * sfreq)) / sfreq
    return gain * np.sin(np.outer([0.2, 0.3, 0.5, 0.7], times))


def notes(study):
    return " ".join(study.quality["notes"])


@pytest.mark.parametrize(
    ("file_format", "signal"), [("hitachi", "haemoglobin"), ("snirf", "intensity")]
)
def test_planted_effect_is_found_from_files(tmp_path, file_format, signal):
    options = {"file_format": file_format, "signal": signal, "effect_size": 2.5, "random_state": 0}
    study = load_study(write_nback_exports(tmp_path, 10, 10, **options))
    X, y = study.X[study.condition == "2"], study.y[study.condition == "2"]
    difference = np.linalg.norm(X[y == "patient"].mean(0) - X[y == "control"].mean(0), axis=1)
    template = make_nback(1, 1)
    assert set(np.argsort(difference)[-8:]) == set(template.informative)
    assert_allclose(study.positions, template.positions, atol=1e-12)
    assert cross_val_score(RidgeClassifier(), X.reshape(20, -1), y).mean() >= 0.85


def test_rates_orders_and_units_are_aligned(files):
    paths = [
        files.snirf("a.snirf", waves(10)),
        files.snirf("b.snirf", waves(25)[::-1] * 1e-6, sfreq=25, unit="M", detectors=[4, 3, 2, 1]),
        files.snirf("c.snirf", waves(8)[:3], sfreq=8),
    ]
    study = load_study(files.table(paths))
    assert (study.sfreq, study.X.shape) == (8, (3, 4, 440))
    assert_allclose(study.X[1], study.X[0], atol=0.02)
    assert_allclose(study.X[2, :3], study.X[0, :3], atol=0.02)
    assert np.isnan(study.X[2, 3]).all()
    for done in ("from 25 to 8 Hz (s1)", "order, by name (s1)", "missing: S1_D4 hbo (s2)"):
        assert done in notes(study)
    assert_array_equal(load_study(paths[2], recipe=study.recipe).X[0], study.X[2])


def test_fast_noise_does_not_alias_into_a_slower_study(files):
    model = load_study(files.snirf("a.snirf", sfreq=5))
    hum = np.sin(2 * np.pi * 4.9 * np.arange(2600) / 20) * np.ones((4, 1))
    assert (
        np.abs(load_study(files.snirf("b.snirf", hum, sfreq=20), recipe=model.recipe).X).max()
        < 0.02
    )


def test_bad_and_flat_channels_are_nan_for_that_subject_only(files):
    flat = files.noise()
    flat[3] = 0
    paths = [files.hitachi("a.csv", excepted=[1, 0, 0, 0]), files.hitachi("b.csv", flat)]
    study = load_study(files.table(paths))
    assert np.argwhere(np.isnan(study.X).any(axis=2)).tolist() == [[0, 0], [1, 3]]
    assert study.quality["subjects"]["s0"]["bad_channels"] == ["S1_D1 hbo"]


def test_two_chromophores_give_the_third(files):
    oxy, deoxy = files.noise(), files.noise()
    files.hitachi("s/oxy.csv", oxy)
    files.hitachi("s/deoxy.csv", deoxy, kind="Deoxy")
    total = load_study(files.hitachi("total.csv", oxy + deoxy, kind="Total"))
    assert total.recipe["preprocessing"]["chromophore"] == "hbt"
    assert_allclose(load_study(files.folder / "s", recipe=total.recipe).X, total.X, atol=1e-6)
    assert load_study(files.folder / "s").ch_names[0] == "S1_D1 hbo"


def test_condition_of_one_group_is_not_used_and_a_lost_one_is_nan(files):
    both = {"a": [(10, 30, 1)], "b": [(70, 30, 1)]}
    events = [both | {"c": [(20, 0, 1)]}, both, both | {"c": [(20, 0, 1)]}, {"a": both["a"]}]
    table = files.table([files.snirf(f"{i}.snirf", events=own) for i, own in enumerate(events)])
    study = load_study(table)
    assert study.condition.tolist() == ["a", "b"] * 4
    assert np.isnan(study.X).all(axis=(1, 2)).tolist() == [False] * 7 + [True]
    assert "condition c" in notes(study)
    assert "s3 (b)" in notes(study)
    with pytest.raises(ValueError, match="'c' does not occur in every group"):
        load_study(table, Preprocessing(conditions=["c"]))


def test_runs_of_a_subject_are_pooled(files):
    runs = [files.hitachi("s/a.csv"), files.hitachi("s/b.csv", clock="11:00")]
    pooled = load_study(files.table([files.folder / "s"]))
    assert_allclose(pooled.X, np.mean([load_study(run).X for run in runs], axis=0), atol=1e-12)
    with pytest.raises(ValueError, match="Say whose they are"):
        load_study(files.folder / "s")


def test_records_are_json_and_hold_no_identity(files):
    study = load_study(files.table([files.hitachi("a.csv"), files.hitachi("b.csv")]))
    text = json.dumps([study.recipe, study.quality], allow_nan=False)
    assert "Zyxwv" not in text
    assert "case-4711" not in text
    assert "1961/" not in text
    assert json.loads(text) == [study.recipe, study.quality]


def test_recipe_of_format_1_still_applies(files):
    recipe = json.loads(Path(__file__).with_name("recipe_v1.json").read_text(encoding="utf-8"))
    study = load_study(files.hitachi("a.csv", np.tile(np.arange(1300) / 10, (4, 1))), recipe=recipe)
    assert_allclose(study.X[0], np.tile(np.arange(50) / 10 + 0.55, (4, 1)), atol=1e-6)
    with pytest.raises(ValueError, match="format version 3"):
        load_study(files.path("a.csv"), recipe=recipe | {"format_version": 3})
    with pytest.raises(ValueError, match="not both"):
        load_study(files.path("a.csv"), Preprocessing(ppf=1), recipe=recipe)


def test_memory_follows_the_epochs_not_the_recordings(files):
    paths = [files.snirf(f"{number}.snirf", files.noise(4, 30_000)) for number in range(16)]
    peaks = []
    for count in (2, 16):
        table = files.table(paths[:count])
        tracemalloc.start()
        load_study(table)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 2 * 4 * 30_000 * 8  # two recordings, for fourteen more subjects


def test_short_channels_are_no_features(files):
    places = {"probe/detectorPos2D": [[30.0, 0], [8, 0], [0, 30], [-30, 0]]}
    study = load_study(files.snirf("a.snirf", **places))
    assert study.ch_names == ["S1_D1 hbo", "S1_D3 hbo", "S1_D4 hbo"]
    assert "left out: S1_D2" in notes(study)
    wrong_unit = {"probe/detectorPos2D": [[3.0, 0], [0, -3], [0, 3], [-3, 0]]}
    assert len(load_study(files.snirf("b.snirf", **wrong_unit)).ch_names) == 4
