"""What each cleaning step gains and costs, on simulated light with a known brain signal.

Each recording has eight long and two short channels, a pulse, breathing and drift. One trouble at
a time is added. For a task, the figure is the AUC with which the mean response tells subjects with
a response of 0.5 µM from those with 0.3 µM, and the share of the response that remains. For rest,
it is the root mean square error of the correlations between channels.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from sklearn_fnirs.datasets._signals import jolts, noise, response
from sklearn_fnirs.io import Preprocessing, load_study

N_SUBJECTS, N_LONG, SFREQ = 40, 8, 5.0
TIMES = np.arange(390 * SFREQ) / SFREQ
ONSETS = 20 + 60 * np.arange(6)
ANGLES = np.concatenate([np.linspace(-1, 1, 4), np.linspace(-1, 1, 4) + np.pi, [0, np.pi]])
MILLIMETRES = np.array([30] * N_LONG + [8, 8])
EXTINCTION = np.array([[586, 1548.52], [1058, 691.32]])  # of HbO and HbR at 760 and 850 nm
TROUBLES = ["none", "scalp", "motion", "loose optodes", "weak pulse"]
STEPS = {
    "none of these": {},
    "short channels": {"short_channels": "regress"},
    "TDDR": {"motion_correction": True},
    "loose channels": {"min_coupling": None},
    "coupling 0.5": {"min_coupling": 0.5},
    "high-pass": {"highpass": 0.01},
}


def slow_waves(rng, count, highest):
    spectra = np.fft.rfft(rng.standard_normal((count, len(TIMES))))
    hertz = np.fft.rfftfreq(len(TIMES), 1 / SFREQ)
    waves = np.fft.irfft(spectra * ((hertz > 0.01) & (hertz < highest)))
    return waves / waves.std(axis=1, keepdims=True)


def write(path, rng, brain, trouble):
    hbo, hbr = noise(rng, np.array([1, 0.3]), len(ANGLES), TIMES)
    hbo[:N_LONG] += brain
    hbr[:N_LONG] -= 0.3 * brain
    hbo += (0.02 if trouble == "weak pulse" else 0.4) * np.sin(
        2 * np.pi * rng.normal(1.1, 0.1) * TIMES
    )
    if trouble == "scalp":  # one wave for each side of the head, and a flush during the task
        flush = rng.normal(0, 0.3) * sum(response(TIMES - at, 30, np.array([4])) for at in ONSETS)
        scalp = 0.4 * slow_waves(rng, 2, 0.12) + flush
        hbo += rng.uniform(0.6, 1.4, (len(ANGLES), 1)) * scalp[[0] * 4 + [1] * 4 + [0, 1]]
    if trouble == "motion":
        hbo += jolts(rng, 1.0, len(ANGLES), TIMES)
    changes = np.stack([hbo, hbr], axis=1)
    density = np.log(10) * 6e-7 * MILLIMETRES[:, None, None] * (EXTINCTION @ changes)
    density += rng.normal(0, 0.001, density.shape)  # the detector's own noise
    if trouble == "loose optodes":  # they see no tissue, and only drift
        loose = np.flatnonzero(rng.random(N_LONG) < 0.1)
        density[loose] = 0.003 * rng.standard_normal(density[loose].shape).cumsum(axis=2)
    fields = {
        "data1/dataTimeSeries": np.exp(-density).reshape(-1, len(TIMES)).T,
        "data1/time": TIMES,
        "probe/wavelengths": [760.0, 850.0],
        "probe/sourcePos2D": [[0.0, 0.0]],
        "probe/detectorPos2D": (MILLIMETRES * [np.cos(ANGLES), np.sin(ANGLES)]).T,
        "metaDataTags/LengthUnit": "mm",
        "metaDataTags/TimeUnit": "s",
        "stim1/name": "task",
        "stim1/data": [(at, 30.0, 1.0) for at in ONSETS],
    }
    for column, (detector, wave) in enumerate(np.ndindex(len(ANGLES), 2), start=1):
        entry = {"sourceIndex": 1, "detectorIndex": detector + 1, "wavelengthIndex": wave + 1}
        for key, value in (entry | {"dataType": 1}).items():
            fields[f"data1/measurementList{column}/{key}"] = value
    with h5py.File(path, "w") as file:
        for key, value in fields.items():
            file[f"nirs/{key}"] = value


def studies(brains, trouble, preset):
    """Yield the study of one cohort under each step."""
    rng = np.random.default_rng(1)
    with TemporaryDirectory() as folder:
        rows = [(f"s{n}", f"{n}.snirf", "ab"[n % 2]) for n in range(len(brains))]
        for (_, name, _), brain in zip(rows, brains, strict=True):
            write(Path(folder, name), rng, brain, trouble)
        table = Path(folder, "participants.csv")
        pd.DataFrame(rows, columns=["subject", "file", "label"]).to_csv(table, index=False)
        for step, options in STEPS.items():
            if (preset, step) == ("rest", "high-pass"):  # the preset has it
                step, options = "no high-pass", {"highpass": 0}
            plain = {"short_channels": "drop", "min_coupling": 0}
            yield step, load_study(table, Preprocessing(preset, **plain | options))


def task(trouble):
    rng = np.random.default_rng(0)
    sizes = np.resize([0.3, 0.5], N_SUBJECTS) + rng.normal(0, 0.07, N_SUBJECTS)
    blocks = sum(response(TIMES - at, 30, np.zeros(1)) for at in ONSETS)
    for step, study in studies([size * blocks for size in sizes], trouble, "block"):
        plateau = study.X[..., (study.times > 15) & (study.times < 30)].mean(axis=2)
        found = pd.DataFrame(plateau).mean(axis=1)
        auc = roc_auc_score(study.y, found.fillna(found.mean()).fillna(0))
        yield step, f"{auc:.2f}, {found.mean() / sizes.mean():.0%}" + lost(study)


def rest(trouble):
    rng = np.random.default_rng(0)
    mixing = [np.eye(N_LONG) + rng.normal(0, 0.4, (N_LONG, N_LONG)) for _ in range(N_SUBJECTS // 2)]
    brains = [0.1 * each @ slow_waves(rng, N_LONG, 0.08) for each in mixing]
    for step, study in studies(brains, trouble, "rest"):
        errors = [
            (pd.DataFrame(found.T).corr() - np.corrcoef(truth)).to_numpy()[
                np.triu_indices(N_LONG, 1)
            ]
            for found, truth in zip(study.X, brains, strict=True)
        ]
        yield step, f"{pd.Series(np.ravel(errors) ** 2).mean() ** 0.5:.2f}" + lost(study)


def lost(study):
    share = np.isnan(study.X).all(axis=2).mean()
    return f" ({share:.0%} of channels lost)" if share else ""


if __name__ == "__main__":
    for kind in (task, rest):
        table = pd.DataFrame({trouble: dict(kind(trouble)) for trouble in TROUBLES})
        print(f"{kind.__name__}\n{table.to_string()}\n", flush=True)
