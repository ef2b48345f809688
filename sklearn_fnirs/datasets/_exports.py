"""A simulated cohort, written out as a device would export it."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.layouts import (
    OPTODE_SPACING,
    channel_optodes,
    optode_numbers,
    optode_positions,
)
from sklearn_fnirs._utils.validation import Floats, check_option
from sklearn_fnirs.datasets import _clinical
from sklearn_fnirs.datasets._fnirs import (
    BLOCK_SECONDS,
    NBACK_LOADS,
    NBACK_PROBES,
    SFREQ,
    NbackCohort,
    draw_labels,
    subject_names,
)
from sklearn_fnirs.datasets._signals import jolts, make_generator, noise

_PATH_MM = 1000 * OPTODE_SPACING * 6
# Extinction of HbO and HbR in 1/(cm·M), from the Oregon Medical Laser Center's table.
_EXTINCTION = {695: (280.6, 1923.3), 830: (974.0, 693.04)}
NOTICE = "SIMULATED.txt"


class _Protocol(NamedTuple):
    """What all recordings of a cohort share."""

    probes: Sequence[str]
    blocks: Sequence[tuple[float, int]] = ()  # the onset and code of each
    length: float = 0.0  # of a block, in seconds
    jolts_per_minute: float = 0.0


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
    rng = make_generator(random_state)
    cohort = NbackCohort.draw(rng, n_patients, n_controls, effect_size)
    times, loads = np.arange(375 * SFREQ) / SFREQ, list(NBACK_LOADS)
    blocks = [(15 + 2 * BLOCK_SECONDS * number, 1 + number % 2) for number in range(6)]
    activities = (
        np.sum([cohort.activity(index, times - at, loads[code - 1]) for at, code in blocks], axis=0)
        for index in range(len(cohort.labels))
    )
    protocol = _Protocol(NBACK_PROBES, blocks, BLOCK_SECONDS)
    return _write_cohort(
        folder, rng, cohort.labels, cohort.noise_level, activities, protocol, file_format, signal
    )


def write_verbal_fluency_exports(
    folder: str | Path,
    n_patients: int = 40,
    n_controls: int = 40,
    *,
    file_format: str = "hitachi",
    signal: str = "haemoglobin",
    effect_size: float = 1.0,
    random_state: Any = None,
) -> Path:
    """Write a cohort like that of :func:`make_verbal_fluency` as recordings, with their table.

    A recording lasts 130 s, and holds one block of 60 s (mark ``1``) that starts after 10 s.

    Parameters
    ----------
    folder : path
        As in :func:`write_nback_exports`, like the other parameters.
    n_patients, n_controls : int, default=40
        Size of each group.
    file_format : {"hitachi", "snirf"}, default="hitachi"
        The format of the recordings.
    signal : {"haemoglobin", "intensity"}, default="haemoglobin"
        HbO alone, or raw light intensity at two wavelengths.
    effect_size : float, default=1.0
        Multiplies the difference between the groups.
    random_state : int, RandomState instance or None, default=None
        Seed.

    Returns
    -------
    pathlib.Path
        The participants table.
    """
    labels, rng = draw_labels(n_patients, n_controls, effect_size), make_generator(random_state)
    activities = _clinical.fluency_activity(rng, labels, effect_size)
    protocol = _Protocol(_clinical.PROBES, [(_clinical.BEFORE, 1)], _clinical.TASK)
    levels = rng.lognormal(0, 0.2, len(labels))
    return _write_cohort(folder, rng, labels, levels, activities, protocol, file_format, signal)


def write_rest_exports(
    folder: str | Path,
    n_patients: int = 40,
    n_controls: int = 40,
    *,
    minutes: float = 10.0,
    file_format: str = "hitachi",
    signal: str = "haemoglobin",
    effect_size: float = 1.0,
    random_state: Any = None,
) -> Path:
    """Write a cohort like that of :func:`make_rest` as recordings, with their table.

    The recordings have no marks, and are sampled at 10 Hz. Each is stopped up to a tenth early,
    and the head moves about every second minute. Neither depends on the label.

    Parameters
    ----------
    folder : path
        As in :func:`write_nback_exports`, like the other parameters.
    n_patients, n_controls : int, default=40
        Size of each group.
    minutes : float, default=10.0
        Length of the longest recording.
    file_format : {"hitachi", "snirf"}, default="hitachi"
        The format of the recordings.
    signal : {"haemoglobin", "intensity"}, default="haemoglobin"
        HbO alone, or raw light intensity at two wavelengths.
    effect_size : float, default=1.0
        Multiplies the difference between the groups.
    random_state : int, RandomState instance or None, default=None
        Seed.

    Returns
    -------
    pathlib.Path
        The participants table.
    """
    labels, rng = draw_labels(n_patients, n_controls, effect_size), make_generator(random_state)
    times = _clinical.rest_times(minutes, SFREQ)
    activities = (
        activity[:, : round(len(times) * rng.uniform(0.9, 1))]
        for activity in _clinical.resting_activity(rng, labels, effect_size, times)
    )
    protocol = _Protocol(_clinical.PROBES, jolts_per_minute=0.5)
    levels = rng.lognormal(0, 0.2, len(labels))
    return _write_cohort(folder, rng, labels, levels, activities, protocol, file_format, signal)


def _write_cohort(
    folder: str | Path,
    rng: np.random.Generator,
    labels: Any,
    noise_levels: Floats,
    activities: Iterable[Floats],
    protocol: _Protocol,
    file_format: str,
    signal: str,
) -> Path:
    """Add noise to each subject's activity, and write it. Return the participants table."""
    check_option("file_format", file_format, ["hitachi", "snirf"])
    check_option("signal", signal, ["haemoglobin", "intensity"])
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()) and not (folder / NOTICE).exists():
        raise FileExistsError(f"{folder} already holds other files. Choose an empty folder.")
    (folder / NOTICE).write_text("These recordings were simulated by sklearn-fnirs.\n")
    write = _write_hitachi if file_format == "hitachi" else _write_snirf
    rows = [("subject", "file", "label", "age", "sex", "site")]
    for index, (name, activity) in enumerate(
        zip(subject_names(len(labels)), activities, strict=True)
    ):
        times = np.arange(activity.shape[1]) / SFREQ
        hbo, hbr = noise(rng, noise_levels[index] * np.array([1, 0.3]), len(activity), times)
        hbo += activity + rng.normal(0, 0.002, (len(activity), 1)) * times
        if protocol.jolts_per_minute:
            hbo += jolts(rng, protocol.jolts_per_minute, len(activity), times)
        data = hbo[:, None] if signal == "haemoglobin" else _intensity(hbo, hbr - 0.3 * activity)
        (folder / name).mkdir(exist_ok=True)
        for pattern in ("_HBA_Probe?_Oxy.csv", "_MES_Probe?.csv", ".snirf"):
            for earlier in (folder / name).glob(name + pattern):
                earlier.unlink()
        write(folder / name / name, data, protocol)
        age, sex = str(rng.integers(20, 65)), rng.choice(["F", "M"])
        rows.append((name, name, labels[index], age, sex, "AB"[index % 2]))
    with (folder / "participants.csv").open("w", newline="") as table:
        csv.writer(table).writerows(rows)
    return folder / "participants.csv"


def _intensity(hbo: Floats, hbr: Floats) -> Floats:
    """Return light intensity, (n_channels, n_wavelengths, n_times), for changes in µM."""
    absorbance = np.array(list(_EXTINCTION.values())) @ np.stack([hbo, hbr], axis=1)
    return 2 * 10 ** (-absorbance * 1e-6 * _PATH_MM / 10)


def _write_hitachi(stem: Path, data: Floats, protocol: _Protocol) -> None:
    raw, times, grid = data.shape[1] == 2, np.arange(data.shape[2]) / SFREQ, protocol.probes[0]
    marks = np.zeros(len(times))
    for onset, code in protocol.blocks:
        marks[[round(onset * SFREQ), round((onset + protocol.length) * SFREQ)]] = code
    channels = range(1, len(channel_optodes(grid)) + 1)
    waves = [f"CH{channel}({nm:.1f})" for channel in channels for nm in _EXTINCTION]
    names = waves if raw else [f"CH{channel}" for channel in channels]
    row = "%d," + "%.8f," * len(names) + "%d,10:%02d:%05.2f,0,0,0"
    for number, probe in enumerate(np.split(data, len(protocol.probes)), start=1):
        header = [
            *("Header", "File Version,1.18", "Patient Information", f"ID,{stem.name}"),
            *("Name,Simulated", "Comment,Simulated data", "Analyze Information"),
            *("AnalyzeMode,Continuous", "HPF[Hz],No Filter", "LPF[Hz],No Filter"),
            *(
                "Moving Average[s],0.1",
                "Measure Information",
                "Date,2000/01/01 10:00",
                f"Mode,{grid}",
            ),
            *("Wave[nm],695,830", ",".join(["Wave Length", *waves])),
            *(f"Sampling Period[s],{1 / SFREQ}", "StimType,STIM", "Stim Time[s]"),
            f"A,{protocol.length:g},B,{protocol.length:g}",
            *("Repeat Count,3", "Exception Ch" + ",0" * len(channels), "", "Data"),
            ",".join([f"Probe{number}" + ("" if raw else "(Oxy)"), *names])
            + ",Mark,Time,BodyMovement,RemovalMark,PreScan",
        ]
        values = probe.reshape(len(names), -1) * (1 if raw else 1e-3 * _PATH_MM)
        table = np.vstack([np.arange(len(times)) + 1, values, marks, *np.divmod(times, 60)])
        lines = header + [row % tuple(cells) for cells in table.T.tolist()]
        suffix = f"MES_Probe{number}" if raw else f"HBA_Probe{number}_Oxy"
        Path(f"{stem}_{suffix}.csv").write_text("\n".join(lines) + "\n")


def _write_snirf(stem: Path, data: Floats, protocol: _Protocol) -> None:
    numbers, positions = optode_numbers(protocol.probes), optode_positions(protocol.probes)
    times = np.arange(data.shape[2]) / SFREQ
    fields: dict[str, Any] = {
        "data1/dataTimeSeries": data.reshape(-1, len(times)).T,
        "data1/time": times,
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
    for code in sorted({code for _, code in protocol.blocks}):
        fields[f"stim{code}/name"] = str(code)
        fields[f"stim{code}/data"] = [
            (at, protocol.length, 1.0) for at, own in protocol.blocks if own == code
        ]
    with import_optional("h5py", "recordings").File(f"{stem}.snirf", "w") as file:
        file["formatVersion"] = "1.1"
        for name, value in fields.items():
            file[f"nirs/{name}"] = value


def is_simulated(study: Path) -> bool:
    """Whether a folder, or the folder of a table, was written by this module."""
    return ((study if study.is_dir() else study.parent) / NOTICE).exists()
