import pickle

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose

from sklearn_fnirs.io import read_recording
from sklearn_fnirs.io._formats.read import read_runs

VALUES = np.random.default_rng(0).normal(size=(50, 5)).round(5)
TRACES = [
    f"{pair} {kind} (Zyxwv)" for pair in ("Rx1 - Tx2", "Rx3-Tx1a") for kind in ("O2Hb", "HHb")
]
TSI = "Rx1 - Tx1,Tx2,Tx3 TSI% (Zyxwv)"


def rows(traces=TRACES, rate="Export sample rate:", empty=()):
    head = [["OxySoft export of:", "Zyxwv.oxy4"], ["Start of measurement:", "1961-02-03 10:00"]]
    head += [["Datafile sample rate:", 50.0, "Hz"], ["Datafile total number of samples:", 7]]
    head += [["Optode distance (mm):", 30.0, 10.0], [rate, 10.0, "Hz"], [], ["Legend:"]]
    legend = ["(Sample number)", *traces, TSI, "(Event)"]
    head += [
        ["Column", "Trace (Measurement)"],
        *map(list, enumerate(legend, 1)),
        [],
        [*range(1, 8)],
    ]
    marks = {10: ["A1 ", "Zyxwv starts"], 20: ["A2 B1"], 30: ["L1", "LSL 7"]}
    return head + [
        [100 + 5 * at, *row, *marks.get(at, empty)] for at, row in enumerate(VALUES.tolist())
    ]


def workbook(files, content):
    book = openpyxl.Workbook()
    for row in content:
        book.active.append(row)
    book.save(files.path("a.xlsx"))
    return files.path("a.xlsx")


SAVED_AS = {
    "text": lambda files: files.text("a.txt", rows(empty=[0]), "\t"),
    "other keys": lambda files: files.text("a.txt", rows(rate="export Samplerate"), "\t"),
    "workbook": lambda files: workbook(files, rows()),
    "quoted": lambda files: files.text("a.csv", [[f'"{c}"' for c in row] for row in rows()]),
    "decimal commas": lambda files: files.text(
        "a.csv", [[str(c).replace(".", ",") for c in row] for row in rows(empty=[""])], ";"
    ),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_every_kind_of_export_reads_alike(files, save):
    (run,) = read_runs([save(files)])
    assert run.names == ["S2_D1 hbo", "S2_D1 hbr", "S1a_D3 hbo", "S1a_D3 hbr"]
    assert (run.sfreq, run.unit, run.short) == (10, "µM", {"S1a_D3"})
    assert_allclose(run.data, VALUES.T[:4])
    assert run.events == ((1, 0, "A"), (2, 0, "A"), (2, 0, "B"), (3, 0, "LSL 7"))
    assert b"Zyxwv" not in pickle.dumps(run)


@pytest.mark.parametrize(
    ("traces", "pairs"),
    [
        (TRACES[:2] * 2, ["S2_D1", "S2_D1.2"]),
        ([f"Zyxwv {side} {kind}" for side in "LR" for kind in ("O2Hb", "HHb")], ["CH1", "CH2"]),
    ],
)
def test_two_devices_and_renamed_traces(files, traces, pairs):
    raw = read_recording(files.text("a.txt", rows(traces), "\t"))
    assert raw.ch_names == [f"{pair} {kind}" for pair in pairs for kind in ("hbo", "hbr")]


def test_an_export_of_light_is_refused_with_the_way_out(files):
    with pytest.raises(ValueError, match="Export the concentrations, or a SNIRF"):
        read_recording(files.text("a.txt", rows(["Rx1 Tx1 760 nm"] * 4), "\t"))
