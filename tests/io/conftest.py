"""Small files in every format, written without the package's own writers."""

import h5py
import numpy as np
import pytest


class Files:
    """Writes into one folder. Haemoglobin is given in µM, as (n_channels, n_times)."""

    secrets = ("Zyxwv", "1961", "case-4711")

    def __init__(self, folder):
        self.folder = folder
        self.rng = np.random.default_rng(0)

    def noise(self, n_channels=4, n_times=1300):
        return self.rng.normal(0, 0.1, (n_channels, n_times))

    def path(self, name):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def text(self, name, rows, separator=","):
        lines = [separator.join(map(str, row)) + "\n" for row in rows]
        self.path(name).write_text("".join(lines), encoding="utf-8")
        return self.path(name)

    def table(self, paths, labels=None, name="participants.csv"):
        labels = labels or ["patient", "control"] * len(paths)
        rows = [(f"s{i}", p.relative_to(self.folder), labels[i]) for i, p in enumerate(paths)]
        return self.text(name, [("subject", "file", "label"), *rows])

    def hitachi(
        self, name, data=None, *, kind="Oxy", marks=None, moved=(), clock="10:00", **header
    ):
        """A 2x2 probe at 10 Hz; by default two 30 s blocks, at 10 s and 70 s."""
        data = self.noise() if data is None else data
        marks = {100: 1, 400: 1, 700: 1, 1000: 1} if marks is None else marks
        fields = {"ID": ["case-4711"], "Name": ["Zyxwv"], "Birth Date": ["1961/02/03"]}
        fields |= {"Comment": ["Zyxwv"], "AnalyzeMode": ["Continuous"], "Mode": ["2x2"]}
        fields |= {"LPF[Hz]": [header.pop("lowpass", "No Filter")], "Sampling Period[s]": [0.1]}
        fields |= {"StimType": ["STIM"], "Exception Ch": header.pop("excepted", [0] * 4)} | header
        titles = [f"Probe1({kind})", "CH1", "CH2", "CH3", "CH4", "Mark", "Time", "BodyMovement"]
        rows = [
            (at + 1, *(f"{0.18 * v:.8f}" for v in row), marks.get(at, 0), clock, int(at in moved))
            for at, row in enumerate(data.T)
        ]
        head = [["Header"], *([key, *cells] for key, cells in fields.items()), [], ["Data"], titles]
        return self.text(name, head + rows)

    def snirf(self, name, data=None, *, sfreq=10, events=None, unit="uM", detectors=None, **fields):
        """HbO of one source and several detectors. ``fields`` replace datasets under /nirs."""
        data = self.noise(4, int(130 * sfreq)) if data is None else data
        events = {"task": [(10, 30, 1), (70, 30, 1)]} if events is None else events
        content = {
            "metaDataTags/SubjectID": "case-4711",
            "metaDataTags/lastName": "Zyxwv",
            "metaDataTags/DateOfBirth": "1961-02-03",
            "metaDataTags/LengthUnit": "mm",
            "metaDataTags/TimeUnit": "s",
            "data1/dataTimeSeries": data.T,
            "data1/time": np.arange(data.shape[1]) / sfreq,
            "probe/wavelengths": [760.0, 850.0],
            "probe/sourcePos2D": [[0.0, 0.0]],
            "probe/detectorPos2D": 30 * np.column_stack([np.cos(range(20)), np.sin(range(20))]),
        }
        for column, detector in enumerate(detectors or range(1, len(data) + 1), start=1):
            entry = {"sourceIndex": 1, "detectorIndex": detector, "wavelengthIndex": 1}
            entry |= {"dataType": 99999, "dataTypeLabel": "HbO", "dataUnit": unit}
            content |= {f"data1/measurementList{column}/{k}": v for k, v in entry.items()}
        for number, (condition, rows) in enumerate(events.items(), start=1):
            content |= {f"stim{number}/name": condition, f"stim{number}/data": rows}
        with h5py.File(self.path(name), "w") as file:
            for key, value in (content | fields).items():
                if value is not None:
                    file[f"nirs/{key}"] = value
        return self.path(name)

    def export(self, kind, name, data):
        """Two channels of HbO at 10 Hz as text, with the mark 1 at 10 s and 70 s."""
        rows = [(at, *row, int(at in (100, 700))) for at, row in enumerate(data.T)]
        head = [("Name", "Zyxwv"), ("Date", "1961/02/03"), ("Export sample rate:", 10)]
        if kind == "shimadzu":
            head += [["(1,1)(1,2)"], [], ("Time(sec)", "Task", "Mark", "Count", "oxyHb", "oxyHb")]
            rows = [(at / 10, "01", mark, 0, one, two) for at, one, two, mark in rows]
        elif kind == "oxysoft":
            legend = ["(Sample number)", "Rx1-Tx1 O2Hb (Zyxwv)", "Rx2-Tx1 O2Hb (Zyxwv)", "(Event)"]
            head += [("Column", "Trace (Measurement)"), *enumerate(legend, 1), (1, 2, 3, 4)]
        else:
            head += [("time (s)", "S1_D1_HbO", "S1_D2_HbO", "marker")]
            rows = [(at / 10, *rest) for at, *rest in rows]
        return self.text(name, head + rows, "\t")

    def homer(self, name, data, times, condition="2"):
        titles = [f"{condition}HRF HbO_1_{detector + 1}" for detector in range(len(data))]
        rows = [(time, *row, 1) for time, row in zip(times, data.T, strict=True)]
        return self.text(name, [("time", *titles, "diagnosis"), *rows], "\t")


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


@pytest.fixture(scope="module")
def module_files(tmp_path_factory):
    return Files(tmp_path_factory.mktemp("files"))
