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
    assert (study.sfreq, study.X.shape) == (8, (3, 4, 240))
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


MISMATCHES = {
    "filters is {'lowpass_hz': 0.5}": lambda f: f.hitachi("odd.csv", lowpass=0.5),
    "does not give hbo": lambda f: f.hitachi("odd.csv", kind="Total"),
    "probes is ..Probe2 2x2": lambda f: f.hitachi("odd_Probe2.csv"),
    "signal is haemoglobin,": lambda f: f.snirf("odd.snirf"),
    "made of continuous recordings": lambda f: f.homer("odd.txt", f.noise(4, 30), range(30), "1"),
    "no mark closes": lambda f: f.hitachi("odd.csv", marks={100: 1, 400: 1, 700: 1}),
    "no marks": lambda f: f.hitachi("odd.csv", marks={}),
    "no event of the conditions 1": lambda f: f.hitachi("odd.csv", marks={100: 2, 400: 2}),
    "no block is usable": lambda f: f.hitachi("odd.csv", f.noise(4, 450)),
}


@pytest.mark.parametrize(("message", "write"), MISMATCHES.items(), ids=range(len(MISMATCHES)))
def test_what_could_pass_for_a_diagnosis_is_refused_in_training_and_after(files, message, write):
    paths = [files.hitachi(f"{name}.csv") for name in "abc"]
    recipe, odd = load_study(files.table(paths)).recipe, write(files)
    with pytest.raises(ValueError, match=f"^Subject s0: .*odd.*{message}"):
        load_study(files.table([odd, *paths]))
    with pytest.raises(ValueError, match=message):
        load_study(odd, recipe=recipe)


def test_unstated_units_are_compared_by_size(files):
    paths = [files.snirf(f"{k}.snirf", files.noise() * k, unit=None) for k in (1, 2, 1e-6)]
    with pytest.raises(ValueError, match=r"^Subject s2: .*probably in another unit"):
        load_study(files.table(paths))


def test_another_montage_is_refused_by_channel_name(files):
    paths = [files.snirf("a.snirf"), files.snirf("b.snirf")]
    recipe = load_study(files.table(paths)).recipe
    with pytest.raises(ValueError, match="Missing channels: S1_D4 hbo; other channels: S1_D9 hbo"):
        load_study(files.snirf("c.snirf", detectors=[1, 2, 3, 9]), recipe=recipe)
    with pytest.raises(ValueError, match=r"^Subject s2: .*montage differs"):
        load_study(files.table([*paths, files.snirf("d.snirf", detectors=[1, 7, 8, 9])]))


def test_every_damaged_recording_is_named_before_any_is_processed(files):
    paths = [files.snirf(f"{number}.snirf") for number in range(7)]
    paths[1].write_bytes(paths[1].read_bytes()[:5000])
    paths[3].unlink()
    files.snirf("4.snirf", unit=None)
    paths[6].write_bytes(paths[0].read_bytes())
    steps = []
    with pytest.raises(ValueError, match="4 problems") as error:
        load_study(files.table(paths), progress=lambda done, total: steps.append(done / total))
    for cause in (
        "1.snirf: the SNIRF",
        "3.snirf does not",
        "4.snirf: unit",
        "6.snirf holds the same",
    ):
        assert cause in str(error.value)
    assert max(steps) == 0.5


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
    with pytest.raises(ValueError, match="format version 2"):
        load_study(files.path("a.csv"), recipe=recipe | {"format_version": 2})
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
