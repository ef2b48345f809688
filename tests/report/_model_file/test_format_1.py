"""Models of format 1 predict as they did in the release that wrote them.

All data are simulated, from streams that NumPy keeps frozen. The files in ``fixtures/format_1``
were written once, by running this module against commit 33a91fd, and are never written again.
"""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import pandas as pd
import pytest

from sklearn_fnirs.io import Preprocessing
from sklearn_fnirs.report import StudyModel, evaluate, predict

FIXTURES = Path(__file__).parent / "fixtures" / "format_1"
PAIRS = [(1, 1), (1, 2), (2, 1), (2, 2)]


def epochs(folder, new, sizes=(8, 8), shape=(9, 6), missing=False, conditions=(), within=False):
    """Write a study of arrays. Among new subjects, one is loud, and one in a single channel."""
    rng = np.random.RandomState(new)
    codes = np.repeat(range(len(sizes)), [3] * len(sizes) if new else sizes)
    subjects = np.arange(len(codes)) % (3 if new else sizes[0]) if within else np.arange(len(codes))
    repeats = len(conditions) or (2 if within else 1)
    codes, subjects = codes.repeat(repeats), subjects.repeat(repeats)
    X = rng.standard_normal((len(codes), *shape)) * np.linspace(1, 2, shape[0])[:, None]
    age = rng.uniform(20, 60, len(codes))[subjects]
    X[:, 0] += 1.2 * codes[:, None] + 0.02 * age[:, None]
    X[:, 1] *= 1 + codes[:, None]
    if missing:
        X[1, 0] = X[2, 3, 2:] = X[4, :3] = np.nan
        X[:, -1] = X[:, -1] if new else np.nan
    if new:
        X[0] *= 30
        X[3, 0, shape[1] // 2 :] += 50
    arrays = {"age": age, "sex": np.array(["F", "M"])[subjects % 2]}
    if conditions:
        arrays["condition"] = np.resize(conditions, len(X))
    y = np.array(["control", "patient", "relative"])[codes]
    groups = [f"{'new' if new else 'old'}{subject:02}" for subject in subjects]
    np.savez(folder / "study.npz", X=X, y=y, groups=groups, sfreq=4.0, tmin=-0.5, **arrays)
    return folder / "study.npz"


def haemoglobin(rng, times, onsets, length, size):
    """Return µM with a response, a drift, breathing, a pulse and a jolt."""
    lags = times - np.array(onsets)[:, None]
    response = (np.tanh((lags - 4) / 2) - np.tanh((lags - 4 - length) / 2)).sum(axis=0) / 2
    hbo = np.outer([size, size / 2, 0.3, 0.1], response) + rng.normal(0, 0.2, (4, len(times)))
    for hertz, amplitude in ((0.004, 0.5), (0.05, 0.2), (0.25, 0.3), (1.1, 0.4)):
        hbo += amplitude * np.sin(2 * np.pi * (hertz * times + rng.uniform(size=(4, 1))))
    hbo[2, rng.randint(len(times)) :] += 1.5
    return hbo


def write_snirf(stem, rng, size, sfreq, onsets, length, duration=None, light=True, short=False):
    times = np.arange(round((onsets[-1] + length + 45) * sfreq)) / sfreq
    hbo = haemoglobin(rng, times, onsets, length, size)
    data = np.stack([hbo, rng.normal(-0.3 * hbo, 0.05)], axis=1)
    fields = {
        "data1/dataTimeSeries": (
            np.exp(-np.array([[0.004, 0.006], [0.01, 0.003]]) @ data) if light else data
        )
        .reshape(8, -1)
        .T,
        "data1/time": times,
        "probe/wavelengths": [760.0, 850.0],
        "probe/sourcePos2D": [[0.0, 0.0], [30.0, 10.5 if short else 30.0]],
        "probe/detectorPos2D": [[30.0, 0.0], [0.0, 30.0]],
        "metaDataTags/LengthUnit": "mm",
        "metaDataTags/TimeUnit": "s",
        "stim1/name": "task",
        "stim1/data": [(onset, duration or length, 1.0) for onset in onsets],
    }
    for column, (pair, kind) in enumerate(np.ndindex(4, 2), start=1):
        entry = dict(zip(("sourceIndex", "detectorIndex"), PAIRS[pair], strict=True))
        entry |= {"wavelengthIndex": kind + 1, "dataTypeIndex": 1, "dataType": 1}
        if not light:
            entry |= {"dataType": 99999, "dataTypeLabel": ("HbO", "HbR")[kind], "dataUnit": "uM"}
        fields |= {f"data1/measurementList{column}/{key}": value for key, value in entry.items()}
    with h5py.File(path := stem.with_suffix(".snirf"), "w") as file:
        file["formatVersion"] = "1.1"
        for name, value in fields.items():
            file[f"nirs/{name}"] = value
    return path


def write_average(stem, rng, size, sfreq):
    times = np.arange(-2 * sfreq, 20 * sfreq) / sfreq
    names = [f"1HRF HbO_{source}_{detector}" for source, detector in PAIRS]
    table = pd.DataFrame(1e-6 * haemoglobin(rng, times, [0], 10, size).T, times, names)
    table.to_csv(path := stem.with_suffix(".txt"), sep="\t", index_label="time")
    return path


def recordings(folder, new, write=write_snirf, rates=(4.0,), **protocol):
    """Write a study of files. The first new subject responds thirty times too strongly."""
    rng, rows = np.random.RandomState(new), []
    for index in range(3 if new else 8):
        size = 30 if new and not index else rng.normal(0.4 + 0.8 * (index % 2), 0.2)
        name = f"{'new' if new else 'old'}{index:02}"
        path = write(folder / name, rng, size, rates[index % len(rates)], **protocol)
        rows.append((name, path.name, ("control", "patient")[index % 2]))
    table = pd.DataFrame(rows, columns=["subject", "file", "label"])
    table.to_csv(folder / "participants.csv", index=False)
    return folder / "participants.csv"


blocks = partial(recordings, onsets=[20, 85], length=30)
events = partial(recordings, onsets=[10, 32, 53, 75, 98], length=2)
three = partial(epochs, sizes=(5, 6, 7))
CASES = {
    "plain": (epochs, {}),
    "rbf": (epochs, {"kernel": "linear+rbf"}),
    "threshold": (epochs, {"specificity": 0.9, "prevalence": 0.1}),
    "confounds": (epochs, {"confounds": ["age", "sex"]}),
    "three_classes": (three, {}),
    "three_classes_rbf_confounds": (three, {"kernel": "linear+rbf", "confounds": ["age"]}),
    "paper": (epochs, {"paper": True}),
    "class_weight": (partial(epochs, sizes=(12, 5)), {"class_weight": "balanced"}),
    "missing": (partial(epochs, missing=True), {}),
    "missing_rbf": (partial(epochs, missing=True), {"kernel": "linear+rbf"}),
    "missing_paper": (partial(epochs, missing=True), {"paper": True}),
    "few_columns": (partial(epochs, sizes=(24, 20), shape=(2, 2)), {}),
    "few_columns_rbf": (partial(epochs, sizes=(12, 10), shape=(2, 2)), {"kernel": "linear+rbf"}),
    "conditions": (partial(epochs, shape=(3, 6), conditions=["easy", "hard"]), {}),
    "within": (partial(epochs, sizes=(5, 5), shape=(3, 6), within=True), {}),
    "within_averaged": (partial(epochs, shape=(3, 6), within=True), {"average": True}),
    "filtered_epochs": (
        partial(epochs, shape=(3, 40)),
        {"lowpass": 0.5, "baseline": [(-0.5, 0)], "window": (0, 6), "mean_correction": True},
    ),
    "blocks": (blocks, {}),
    "long_blocks": (partial(recordings, onsets=[15], length=60, light=False), {}),
    "blocks_of_placeholder_length": (partial(blocks, duration=10), {"preset": "block"}),
    "blocks_filtered": (blocks, {"lowpass": 0.1, "mean_correction": False}),
    "blocks_short_channel": (partial(blocks, short=True), {}),
    "events": (events, {}),
    "events_resampled": (partial(events, rates=(4.0, 10.0, 7.8125)), {}),
    "events_cleaned": (
        events,
        {"motion_correction": True, "chromophore": "both", "window": (0, 10), "ppf": 5.0},
    ),
    "averages": (partial(recordings, write=write_average, rates=(2.0, 4.0)), {}),
}


@pytest.mark.parametrize("reload", [False, True], ids=["as saved", "saved again"])
@pytest.mark.parametrize("name", CASES)
def test_the_model_predicts_as_it_did(name, reload, tmp_path):
    model = FIXTURES / f"{name}.npz"
    if reload:
        (tmp_path / "model.npz").write_bytes(StudyModel.load(model).to_bytes())
    found = predict(tmp_path if reload else model, CASES[name][0](tmp_path, True)).table
    expected = pd.DataFrame(json.loads((FIXTURES / "predictions.json").read_text())[name])
    pd.testing.assert_frame_equal(found[expected.columns], expected, atol=1e-6, rtol=0)


def write_fixtures():
    tables = {}
    for name, (make, options) in CASES.items():
        steps = {key: options.pop(key) for key in vars(Preprocessing()) if key in options}
        with TemporaryDirectory() as old, TemporaryDirectory() as new:
            options |= {"permutations": 0, "folds": 3, "n_jobs": 1, "simulated": True}
            study = make(Path(old), False)
            model = evaluate(study, preprocessing=Preprocessing(**steps), **options).model
            with (FIXTURES / f"{name}.npz").open("xb") as file:
                file.write(model.to_bytes())
            table = predict(FIXTURES / f"{name}.npz", make(Path(new), True)).table
        tables[name] = table.drop(columns="flags").to_dict("list")
    (FIXTURES / "predictions.json").write_text(json.dumps(tables) + "\n")


if __name__ == "__main__":
    write_fixtures()
