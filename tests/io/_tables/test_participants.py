import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sklearn_fnirs.io import load_study

CLEAN = """subject,file,label,age,site
001,data/0.txt,patient,30.5,Köln
002,data/1.txt,contrôle,41,Köln
003,data/2.txt,patient,,7
004,data/3.txt,contrôle,28,7
"""
SAVED_AS = {
    "semicolons": CLEAN.replace(",", ";").replace("30.5", "30,5").encode("cp1252"),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte-order mark": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "title and empty rows": ("Study, 2020\n\n" + CLEAN.replace("\n", ",,\n,,,\n")).encode(),
    "case and spaces": CLEAN.replace("patient,30", "Patient ,30")
    .replace("subject", " Subject")
    .encode(),
    "decomposed accent": CLEAN.replace("ô", "o\u0302", 1).encode(),
    "backslashes": CLEAN.replace("/", "\\").encode(),
    "copied path": CLEAN.replace("data/0.txt", '"""data\\0.txt"""').encode(),
    "other titles": CLEAN.replace("subject,file,label", "ID,Path,Diagnosis").encode(),
    "pattern": CLEAN.replace("0.txt", "0.*").replace(",,", ",n/a,").encode(),
}


@pytest.fixture
def table(files):
    for number in range(6):
        files.homer(f"data/{number}.txt", files.noise(2, 20), range(20))
    files.path("table.csv").write_text(CLEAN, encoding="utf-8")
    return files.path("table.csv")


def assert_same(study, clean):
    assert_array_equal(study.X, clean.X)
    assert study.y.tolist() == ["patient", "contrôle"] * 2
    assert study.groups.tolist() == ["001", "002", "003", "004"]
    expected = {"age": [30.5, 41, float("nan"), 28], "site": ["Köln", "Köln", "7", "7"]}
    pd.testing.assert_frame_equal(study.covariates, pd.DataFrame(expected))


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_tables_as_people_save_them_read_like_clean_ones(table, content):
    clean = load_study(table)
    table.write_bytes(content)
    assert_same(load_study(table), clean)


def test_workbook_and_folder_read_like_the_table(table):
    clean, book = load_study(table), openpyxl.Workbook()
    assert_same(load_study(table.parent), clean)
    sheet = book.create_sheet()
    for line in ["A title", *CLEAN.splitlines()]:
        sheet.append([{"30.5": 30.5, "7": 7}.get(cell, cell or None) for cell in line.split(",")])
    book.save(table.with_suffix(".xlsx"))
    assert_same(load_study(table.with_suffix(".xlsx")), clean)
    with pytest.raises(ValueError, match="several tables"):
        load_study(table.parent)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("patient,30.5", ",30.5", "line 2: no label"),
        ("30.5", "30,5", "line 2: the cells do not fit"),
        ("002", "", "line 3: no subject"),
        ("age", "Label", "two columns are named 'label'"),
        ("data/1.txt", "", "Subject 002: .*names no file"),
        ("data/1.txt", "data/0.txt", "Subject 002: .*same signals as .* subject 001"),
        ("file", "recording", "needs a row with the column names"),
        ("28,7", "28,7\n005,data/4.txt,patient\n005,data/5.txt,contrôle", "005 has several"),
    ],
)
def test_ambiguous_tables_get_a_message(table, old, new, message):
    table.write_text(CLEAN.replace(old, new), encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        load_study(table)


def test_columns_that_identify_people_are_left_out(files, table):
    header = (
        "subject",
        "file",
        "Last name",
        "DateOfBirth",
        "who",
        "birth weight",
        "sex",
        "Case no",
    )
    rows = [(n, f"data/{n}.txt", "Z", 1961, f"Z{n}", 3000 + n, "FM"[n % 2], n) for n in range(6)]
    study = load_study(files.text("t.csv", [header, *rows]))
    assert list(study.covariates) == ["birth_weight", "sex"]
    assert study.quality["ignored_columns"][:4] == ["last_name", "dateofbirth", "who", "case_no"]
    assert study.y is None


def test_labels_within_subjects_keep_their_rows_apart(files, table):
    rows = [(f"s{n // 2}", f"data/{n}.txt", ["before", "after"][n % 2]) for n in range(4)]
    study = load_study(files.text("t.csv", [("subject", "file", "visit"), *rows]), label="Visit")
    assert study.groups.tolist() == ["s0", "s0", "s1", "s1"]
    assert study.y.tolist() == ["before", "after"] * 2
    with pytest.raises(ValueError, match="no column 'outcome'"):
        load_study(table, label="outcome")


def test_new_subjects_take_the_models_spelling_and_need_no_label(files, table):
    recipe = load_study(table).recipe
    assert (
        load_study(files.table([files.path("data/5.txt")], ["PATIENT"]), recipe=recipe).y
        == "patient"
    )
    assert load_study(files.table([files.path("data/5.txt")], [""]), recipe=recipe).y is None


def test_files_of_different_tasks_are_not_averaged_together(files, table):
    rows = [
        (f"s{n // 2}", f"data/{n}.txt", "ab"[n // 2], ["easy", "hard"][n % 2]) for n in range(4)
    ]
    study = load_study(files.text("t.csv", [("subject", "file", "label", "task"), *rows]))
    assert study.condition.tolist() == ["easy/2", "hard/2"] * 2
    assert_array_equal(study.X, load_study(table).X)


@pytest.mark.parametrize("names", [["Ann O'Zyxwv", "Zyxwv, Jörg"], ["山田 太郎", "Ann-Li Zyxwv"]])
def test_subjects_listed_by_name_are_refused_without_repeating_it(files, table, names):
    rows = [(name, f"data/{n}.txt") for n, name in enumerate(names)]
    np.savez(files.path("a.npz"), X=np.ones((2, 1, 3)), sfreq=1, groups=names)
    for path in files.text("t.csv", [("subject", "file"), *rows], ";"), files.path("a.npz"):
        with pytest.raises(ValueError, match="people's names") as error:
            load_study(path)
        assert "Zyxwv" not in str(error.value)
    rows = [("Control A", "data/0.txt"), ("patient 2", "data/1.txt"), ("sub-ab", "data/2.txt")]
    assert len(load_study(files.text("t.csv", [("subject", "file"), *rows])).X) == 3
