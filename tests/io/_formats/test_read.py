import pytest

from sklearn_fnirs.io import load_study, read_recording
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
