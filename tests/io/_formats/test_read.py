import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_fnirs.io import Preprocessing, load_study, read_recording
from sklearn_fnirs.io._formats.read import is_recording, read_runs
from sklearn_fnirs.io._formats.units import factor_to, haemoglobin_unit
from sklearn_fnirs.io._text import read_lines


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.oxy4", b"\0\1", "an OxySoft measurement"),
        ("a.mat", b"MATLAB", "a MATLAB file"),
        ("a.edf", bytes(range(256)) * 9, "not known"),
        ("a.csv", b"Maker X,Zyxwv\n1,2\n3,4\n", "not known"),
        ("a.txt", b"", "empty"),
    ],
)
def test_other_makers_files_are_told_what_is_read(files, name, content, cause):
    files.path(name).write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_recording(files.path(name))
    for source in (files.path(name), files.folder):
        with pytest.raises(ValueError, match=r"SNIRF, Homer \.nirs, .*OxySoft exports") as error:
            load_study(source)
        assert "Zyxwv" not in str(error.value).replace(str(files.folder), "")


@pytest.mark.parametrize("kind", ["shimadzu", "oxysoft", "plain"])
def test_a_cohort_in_any_format_equals_its_snirf_and_names_nobody(files, kind):
    data = [files.noise(2).round(6) for _ in range(4)]
    events = {"1": [(10, 0, 1), (70, 0, 1)]}
    paths = [files.snirf(f"{at}.snirf", x, events=events) for at, x in enumerate(data)]
    expected = load_study(files.table(paths), Preprocessing(marks="onsets"))
    paths = [files.export(kind, f"Zyxwv{at}.txt", x) for at, x in enumerate(data)]
    study = load_study(files.table(paths), Preprocessing(marks="onsets", unit="uM"))
    assert study.ch_names == expected.ch_names
    assert_allclose(study.X, expected.X, atol=1e-9)
    assert not any(secret.encode() in pickle.dumps(study) for secret in files.secrets)
    assert_allclose(load_study(paths[0], recipe=study.recipe).X, study.X[:1])


def test_each_subjects_events_from_a_column_of_the_table(files):
    rows = [("subject", "file", "events", "label")]
    for at, onset in enumerate([15, 40]):
        plateau = np.abs(np.arange(1300) / 10 - onset - 9.95) < 10
        files.text(f"{at}.csv", [["HbO_1"], *((at + 1) * plateau[:, None] + 5)])
        files.text(f"log{at}.csv", [("onset", "duration"), (onset, 20)])
        rows.append((at, f"{at}.csv", f"log{at}.csv", "ab"[at]))
    study = load_study(files.text("participants.csv", rows), Preprocessing(sfreq=10))
    assert_allclose(study.X[:, 0], np.outer([1, 2], study.times < 19.95), atol=1e-9)


def test_a_folder_gives_one_format_and_its_own_events(files):
    files.snirf("a.snirf")
    files.text("a_export.csv", [("time", "HbO_1"), (0.5, 1), (1, 2)])
    files.text("b_events.tsv", [["onset"], [3]])
    (run,) = read_runs([files.folder])
    assert (run.path.name, len(run.events)) == ("a.snirf", 2)


def test_a_spreadsheet_of_features_is_no_recording(files):
    assert not is_recording(files.text("a.csv", [("ID", "HbO_1"), ("a", 1), ("b", 2)]))
    assert is_recording(files.text("a.csv", [("ID", "time", "HbO_1"), ("a", 1, 1), ("a", 2, 2)]))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ("uM|µM|μmol/L|umol.L^-1|micromolar|micromole / liter|Micromol per litre|um", ("µM", 1)),
        ("M|mol/l|molar|mol/dm^3|Mol/L", ("µM", 1e6)),
        ("mM|mol/m^3|millimolar", ("µM", 1e3)),
        ("mM*mm|mM·mm|(mmol/L).mm|millimolar * millimeter|mM x mm|mMmm", ("mM·mm", 1)),
        ("mM cm|mmol/L*cm", ("mM·mm", 10)),
        ("M mm|Molar*mm", ("mM·mm", 1e3)),
        ("V|a.u.|%||mg/L", None),
    ],
)
def test_units_of_haemoglobin(texts, expected):
    for text in texts.split("|"):
        unit = haemoglobin_unit(text)
        assert (unit and (unit[0], round(unit[1], 9))) == expected, text


def test_units_of_length_and_time():
    lengths = {"m": 1, "Meters": 1, "centimetre": 0.01, "MM": 1e-3, "unknown": None, "": None}
    assert {text: factor_to("m", text) for text in lengths} == lengths
    times = {"s": 1, "sec": 1, "seconds": 1, "msec": 1e-3, "millisecond": 1e-3, "samples": None}
    assert {text: factor_to("s", text) for text in times} == times


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *((word, "cp1252") for word in ("Würzburg", "niño", "Århus", "sévère", "a–b", "µM")),
        *(("Würzburg", encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le")),
        *(("うつ病患者", "cp932"), ("抑郁症患者", "gbk"), ("Москва", "cp1251")),
    ],
)
def test_text_is_decoded_as_windows_saved_it(files, word, encoding):
    lines = ["subject,file,label", f"1,a.txt,{word}", "2,b.txt,control"]
    files.path("a.csv").write_bytes("\r\n".join(lines).encode(encoding))
    assert read_lines(files.path("a.csv")) == lines
