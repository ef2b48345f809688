"""A simulated cohort, written out as a device would export it."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.layouts import OPTODE_SPACING, optode_numbers, optode_positions
from sklearn_fnirs._utils.validation import Floats, check_option
from sklearn_fnirs.datasets._fnirs import (
    BLOCK_SECONDS,
    NBACK_LOADS,
    NBACK_PROBES,
    SFREQ,
    NbackCohort,
    subject_names,
)
from sklearn_fnirs.datasets._signals import make_generator, noise

_TIMES = np.arange(375 * SFREQ) / SFREQ
_ONSETS = 15 + 2 * BLOCK_SECONDS * np.arange(6)
_CODES = np.tile([1, 2], 3)  # 1-back and 2-back alternate
_PATH_MM = 1000 * OPTODE_SPACING * 6
# Extinction of HbO and HbR in 1/(cm·M), from the Oregon Medical Laser Center's table.
_EXTINCTION = {695: (280.6, 1923.3), 830: (974.0, 693.04)}
NOTICE = "SIMULATED.txt"


def write_nback_exports(
    folder: str | Path,
    n_patients: int = 40,
    n_controls: int = 40,
    *,
    file_format: str = "hitachi",
    signal: str = "haemoglobin",
    effect_size: float = 1.0,
    random_state: Any = None,
) -> Path:
    """Write the cohort of :func:`make_nback` as continuous recordings, with a participants table.

    Each subject gets a folder. A recording lasts 375 s and holds three 1-back blocks (mark ``1``)
    and three 2-back blocks (mark ``2``), each followed by 30 s of rest. Age, sex and site are
    unrelated to the signals and to the label.

    Parameters
    ----------
    folder : path
        Created if need be. Of the folders that are not empty, only an earlier simulation is
        written to.
    n_patients, n_controls : int, default=40
        Size of each group.
    file_format : {"hitachi", "snirf"}, default="hitachi"
        Hitachi ETG exports, one for each of two 3x5 probes, or one SNIRF file.
    signal : {"haemoglobin", "intensity"}, default="haemoglobin"
        HbO alone, or raw light intensity at two wavelengths.
    effect_size : float, default=1.0
        Multiplies the difference between the groups.
    random_state : int, RandomState instance or None, default=None
        Seed.

    Returns
    -------
    pathlib.Path
        The participants table, ready for :func:`sklearn_fnirs.io.load_study`.
    """
    check_option("file_format", file_format, ["hitachi", "snirf"])
    check_option("signal", signal, ["haemoglobin", "intensity"])
    rng = make_generator(random_state)
    cohort = NbackCohort.draw(rng, n_patients, n_controls, effect_size)
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()) and not (folder / NOTICE).exists():
        raise FileExistsError(f"{folder} already holds other files. Choose an empty folder.")
    (folder / NOTICE).write_text("These recordings were simulated by sklearn-fnirs.\n")
    write = _write_hitachi if file_format == "hitachi" else _write_snirf
    rows = [("subject", "file", "label", "age", "sex", "site")]
    for index, name in enumerate(subject_names(len(cohort.labels))):
        activity = sum(
            cohort.activity(index, _TIMES - onset, list(NBACK_LOADS)[code - 1])
            for onset, code in zip(_ONSETS, _CODES, strict=True)
        )
        hbo, hbr = noise(rng, cohort.noise_level[index] * np.array([1, 0.3]), 44, _TIMES)
        hbo += activity + rng.normal(0, 0.002, (44, 1)) * _TIMES
        data = hbo[:, None] if signal == "haemoglobin" else _intensity(hbo, hbr - 0.3 * activity)
        (folder / name).mkdir(exist_ok=True)
        for pattern in ("_HBA_Probe?_Oxy.csv", "_MES_Probe?.csv", ".snirf"):
            for earlier in (folder / name).glob(name + pattern):
                earlier.unlink()
        write(folder / name / name, data)
        age, sex = str(rng.integers(20, 65)), rng.choice(["F", "M"])
        rows.append((name, name, cohort.labels[index], age, sex, "AB"[index % 2]))
    with (folder / "participants.csv").open("w", newline="") as table:
        csv.writer(table).writerows(rows)
    return folder / "participants.csv"


def _intensity(hbo: Floats, hbr: Floats) -> Floats:
    """Return light intensity, (n_channels, n_wavelengths, n_times), for changes in µM."""
    absorbance = np.array(list(_EXTINCTION.values())) @ np.stack([hbo, hbr], axis=1)
    return 2 * 10 ** (-absorbance * 1e-6 * _PATH_MM / 10)


def _write_hitachi(stem: Path, data: Floats) -> None:
    raw = data.shape[1] == 2
    marks = np.zeros(len(_TIMES))
    for edge in (_ONSETS, _ONSETS + BLOCK_SECONDS):
        marks[np.round(edge * SFREQ).astype(int)] = _CODES
    waves = [f"CH{channel}({nm:.1f})" for channel in range(1, 23) for nm in _EXTINCTION]
    names = waves if raw else [f"CH{channel}" for channel in range(1, 23)]
    row = "%d," + "%.8f," * len(names) + "%d,10:%02d:%05.2f,0,0,0"
    for number, probe in enumerate(np.split(data, 2), start=1):
        header = [
            *("Header", "File Version,1.18", "Patient Information", f"ID,{stem.name}"),
            *("Name,Simulated", "Comment,Simulated data", "Analyze Information"),
            *("AnalyzeMode,Continuous", "HPF[Hz],No Filter", "LPF[Hz],No Filter"),
            *("Moving Average[s],0.1", "Measure Information", "Date,2000/01/01 10:00", "Mode,3x5"),
            *("Wave[nm],695,830", ",".join(["Wave Length", *waves])),
            *(f"Sampling Period[s],{1 / SFREQ}", "StimType,STIM", "Stim Time[s]", "A,30,B,30"),
            *("Repeat Count,3", "Exception Ch" + ",0" * 22, "", "Data"),
            ",".join([f"Probe{number}" + ("" if raw else "(Oxy)"), *names])
            + ",Mark,Time,BodyMovement,RemovalMark,PreScan",
        ]
        values = probe.reshape(len(names), -1) * (1 if raw else 1e-3 * _PATH_MM)
        table = np.vstack([np.arange(len(_TIMES)) + 1, values, marks, *np.divmod(_TIMES, 60)])
        lines = header + [row % tuple(cells) for cells in table.T.tolist()]
        suffix = f"MES_Probe{number}" if raw else f"HBA_Probe{number}_Oxy"
        Path(f"{stem}_{suffix}.csv").write_text("\n".join(lines) + "\n")


def _write_snirf(stem: Path, data: Floats) -> None:
    numbers, positions = optode_numbers(NBACK_PROBES), optode_positions(NBACK_PROBES)
    fields: dict[str, Any] = {
        "data1/dataTimeSeries": data.reshape(-1, len(_TIMES)).T,
        "data1/time": _TIMES,
        "probe/wavelengths": np.array(list(_EXTINCTION), dtype=float),
    }
    tags = {"SubjectID": stem.name, "MeasurementDate": "unknown", "MeasurementTime": "unknown"}
    tags |= {"LengthUnit": "m", "TimeUnit": "s", "FrequencyUnit": "Hz"}
    fields |= {f"metaDataTags/{name}": value for name, value in tags.items()}
    for end, name in enumerate(["source", "detector"]):
        first = np.unique(numbers[:, end], return_index=True)[1]
        fields[f"probe/{name}Pos2D"] = positions[first, end]
    hbo = {"dataType": 99999, "dataTypeLabel": "HbO", "dataUnit": "umol/L"}
    for column, (channel, wavelength) in enumerate(np.ndindex(data.shape[:2]), start=1):
        entry = {"sourceIndex": numbers[channel, 0], "detectorIndex": numbers[channel, 1]}
        entry |= {"wavelengthIndex": wavelength + 1, "dataTypeIndex": 1}
        entry |= {"dataType": 1} if data.shape[1] == 2 else hbo
        fields |= {f"data1/measurementList{column}/{key}": value for key, value in entry.items()}
    for code in (1, 2):
        fields[f"stim{code}/name"] = str(code)
        fields[f"stim{code}/data"] = [(at, BLOCK_SECONDS, 1.0) for at in _ONSETS[code == _CODES]]
    with import_optional("h5py", "recordings").File(f"{stem}.snirf", "w") as file:
        file["formatVersion"] = "1.1"
        for name, value in fields.items():
            file[f"nirs/{name}"] = value
