import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_fnirs.io import Preprocessing, load_study

NAMES = [f"HbO ch{number}" for number in range(1, 11)]
BETAS = Preprocessing(features="hbo*")


@pytest.fixture
def sheet():
    values = np.random.default_rng(0).normal(size=(12, 10)).round(4)
    values[2, 3] = np.nan
    people = {"ID": range(1, 13), "Group": ["patient", "control"] * 6, "dx": [1, 0] * 6}
    people |= {"Name": "Zyxwv", "age": np.arange(12) + 30.5, "sex": list("FFM") * 4}
    return pd.DataFrame(people).join(pd.DataFrame(values, columns=NAMES))


@pytest.fixture
def save(tmp_path):
    def write(table, name="a.csv", **how):
        writer = table.to_excel if name.endswith("xlsx") else table.to_csv
        writer(tmp_path / name, **{"index": False} | how)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"sep": ";", "decimal": ",", "na_rep": "n/a"},
        {"decimal": ","},
        {"index": True, "float_format": "%.4E"},
        {"name": "a.xlsx", "startrow": 2, "startcol": 1},
        {"name": "a.xlsx", "na_rep": "NA"},
    ],
    ids=str,
)
def test_only_the_named_columns_are_features(sheet, save, how):
    study = load_study(save(sheet, **how), BETAS)
    assert (study.kind, study.ch_names) == ("features", NAMES)
    assert_allclose(study.X[:, :, 0], sheet[NAMES])
    assert study.groups.tolist() == [str(number) for number in range(1, 13)]
    assert study.y.tolist() == sheet["Group"].tolist()
    assert list(study.covariates) == ["dx", "age", "sex"]
    assert_allclose(study.covariates["age"], sheet["age"])


def test_without_the_option_the_candidates_are_listed(sheet, save):
    with pytest.raises(
        ValueError, match=r"--features.*: 'dx', 'age', 'HbO ch\*' \(10 columns\)\.$"
    ):
        load_study(save(sheet))
    with pytest.raises(ValueError, match="matches 'hbr"):
        load_study(save(sheet), Preprocessing(features=["hbo*", "hbr*"]))
    with pytest.raises(ValueError, match="lowpass is for signals"):
        load_study(save(sheet), Preprocessing(features="hbo*", lowpass=0.1))


def test_no_pattern_makes_a_feature_of_the_answer(sheet, save):
    sheet = sheet.assign(
        centre=[1, 1, 2] * 4, recoded=[2, 7] * 5 + [np.nan, 7], months=sheet["age"] * 12
    )
    sheet["no"] = range(12)
    everything = Preprocessing(features="*")
    assert load_study(save(sheet), everything).ch_names == ["age", *NAMES, "months"]
    assert load_study(save(sheet), everything, score="age").ch_names == ["dx", *NAMES, "recoded"]


def test_new_subjects_are_matched_by_name(sheet, save):
    study = load_study(save(sheet), BETAS)
    new = sheet.iloc[:1, :2:-1].rename(columns=str.upper).assign(hbo_other=1.0)
    assert_array_equal(load_study(save(new, "b.xlsx"), recipe=study.recipe).X, study.X[:1])
    with pytest.raises(ValueError, match="lacks 1 of the model's 10 features: HbO ch2"):
        load_study(save(new.drop(columns="HBO CH2")), recipe=study.recipe)


@pytest.mark.parametrize("cell", ["about 3", "inf", "1_2", "<0.1"])
def test_a_cell_that_is_no_number_is_named(sheet, save, cell):
    sheet = sheet.astype(object)
    sheet.loc[4, "HbO ch7"] = cell
    with pytest.raises(ValueError, match=r"line 6, column 'HbO ch7': .* is not a number"):
        load_study(save(sheet), BETAS)


@pytest.mark.parametrize("cell", ["#DIV/0!", "-", "NA", " "])
def test_what_stands_for_no_value_is_missing(sheet, save, cell):
    expected, sheet = sheet.copy(), sheet.astype(object)
    sheet.loc[4, ["age", "HbO ch7"]], expected.loc[4, ["age", "HbO ch7"]] = cell, np.nan
    study = load_study(save(sheet), BETAS)
    assert_allclose(study.X[:, :, 0], expected[NAMES])
    assert_allclose(study.covariates["age"], expected["age"])


def test_a_row_of_means_is_no_subject(sheet, save):
    means = sheet[["age", *NAMES]].mean().to_frame().T.assign(ID="Mean")
    study = load_study(save(pd.concat([sheet, means])), BETAS, score="age")
    assert_array_equal(study.y, sheet["age"])


def test_visits_need_subjects(sheet, save):
    sheet = sheet.assign(ID=np.arange(12) % 6, visit=[1] * 6 + [2] * 6)
    with pytest.raises(ValueError, match="several visits"):
        load_study(save(sheet.rename(columns={"ID": "Patient"})), BETAS)
    with pytest.raises(ValueError, match="not whose they are"):
        load_study(save(sheet.drop(columns="ID")), BETAS)


def test_tasks_are_not_averaged(sheet, save):
    path = save(sheet.assign(ID=np.arange(12) % 6, task=["easy"] * 6 + ["hard"] * 6))
    with pytest.raises(ValueError, match="Choose one with --condition"):
        load_study(path, BETAS)
    study = load_study(path, Preprocessing(features="hbo*", conditions="hard"))
    assert_allclose(study.X[:, :, 0], sheet[NAMES][6:])


def test_other_measurements_are_no_covariates(sheet, save):
    others = sheet[NAMES].rename(columns=lambda name: name.replace("HbO", "HbR"))
    assert list(load_study(save(sheet.join(others)), BETAS).covariates) == ["dx", "age", "sex"]


def test_too_many_features_are_refused_before_any_is_read(files):
    titles = ["subject", "label", *(f"f{number}" for number in range(20_001))]
    np.savez(files.path("a.npz"), X=np.zeros((2, 20_001)))
    for path in files.text("a.csv", [titles, ['"never closed']]), files.path("a.npz"):
        with pytest.raises(ValueError, match="20,001 features, and at most 20,000"):
            load_study(path, Preprocessing(features="*"))


def test_a_two_dimensional_npz_is_a_table(sheet, files):
    X = sheet[["dx", *NAMES]].to_numpy()
    np.savez(files.path("a.npz"), X=X, y=sheet["Group"].tolist(), ch_names=["dx", *NAMES])
    study = load_study(files.path("a.npz"))
    assert (study.kind, study.ch_names) == ("features", NAMES)
    assert_array_equal(study.X[:, :, 0], X[:, 1:])


def test_a_score_that_was_measured_at_both_visits_changes_too(sheet, save):
    visits = {"ID": np.arange(12) // 2, "Group": "patient", "session": [1, 2] * 6}
    options = Preprocessing(features="hbo*", change="1:2")
    study = load_study(save(sheet.assign(**visits, hamd=np.arange(12) ** 2)), options, score="hamd")
    assert_array_equal(study.y, [1, 5, 9, 13, 17, 21])
    once = np.where(np.arange(12) % 2, np.arange(12), np.nan)
    study = load_study(save(sheet.assign(**visits, hamd=once)), options, score="hamd")
    assert_array_equal(study.y, once[1::2])


def test_merged_cells_hold_for_all_their_rows(sheet, save):
    path = save(sheet.sort_values("Group").assign(site=["A"] * 6 + ["B"] * 6), "a.xlsx")
    plain, book = load_study(path, BETAS), openpyxl.load_workbook(path)
    for cells in ("B2:B7", "B8:B13", "Q2:Q7", "Q8:Q13"):
        book.active.merge_cells(cells)
    book.save(path)
    merged = load_study(path, BETAS)
    assert_array_equal(merged.y, plain.y)
    assert merged.covariates["site"].tolist() == ["A"] * 6 + ["B"] * 6
    as_csv = save(sheet.assign(site=(["A"] + [""] * 5) + (["B"] + [""] * 5)))
    with pytest.raises(ValueError, match=r"no site\. .*merged"):
        load_study(as_csv, BETAS)


@pytest.mark.parametrize(
    ("doses", "other", "expected"),
    [
        (["1,200", "950"], "30", None),
        (["1.200", "950"], "30,5", None),
        (["1,200", "950"], "30.5", [1200, 950]),
        (["1,200", "950"], "30,5", [1.2, 950]),
        (["1,200", "0,950"], "30", [1.2, 0.95]),
        (["1,200", "1,200,000"], "30", [1200, 1200000]),
        (["1.200,5", "1 200"], "30", [1200.5, 1200]),
        (["1.200", "−3"], "30", [1.2, -3]),
    ],
)
def test_a_comma_is_read_as_the_table_shows_or_asked_about(files, doses, other, expected):
    rows = [(f"s{row}", other, dose, dose) for row, dose in enumerate(doses)]
    path = files.text("a.csv", [("subject", "age", "dose", "hbo"), *rows], ";")
    if expected is None:
        with pytest.raises(ValueError, match=r"line 2, column .* can be 1200 or a decimal"):
            load_study(path, BETAS)
    else:
        study = load_study(path, BETAS)
        assert study.covariates["dose"].tolist() == study.X.ravel().tolist() == expected


def test_cobre_as_a_spreadsheet_equals_its_npz(shared, save):
    stored = load_study(shared / "data/cohorts/cobre_connectivity.npz")
    table = pd.DataFrame(stored.X[:20, :, 0], columns=stored.ch_names)
    study = load_study(
        save(table.assign(subject=stored.groups[:20])), Preprocessing(features="r_*")
    )
    assert (stored.kind, stored.X.shape) == ("features", (146, 13366, 1))
    assert_allclose(study.X, stored.X[:20])
