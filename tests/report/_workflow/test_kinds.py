"""Rest, spreadsheets, scores and clinical variables, from the data to the words of the report."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error

from sklearn_fnirs import report
from sklearn_fnirs.datasets import write_nback_exports
from sklearn_fnirs.io import Preprocessing

evaluate = partial(report.evaluate, permutations=19, folds=4, n_jobs=1)
REST = Preprocessing(preset="rest")


def text_of(evaluation):
    page = re.sub(r"<style>.*?</style>|<[^>]*>", " ", evaluation.to_html(), flags=re.DOTALL)
    return " ".join(f"{page} {evaluation}".split())


@pytest.fixture
def rest(cohort):
    """In patients, the first two channels move together. Recordings differ in length."""
    rng, data = np.random.default_rng(0), cohort()
    data["X"] = rng.standard_normal((24, 6, 120))
    data["X"][12:, 1] = 0.8 * data["X"][12:, 0] + 0.6 * data["X"][12:, 1]
    data["X"][::3, :, 90:] = np.nan
    return data


def test_rest_shows_the_connection_that_differs(rest, save, tmp_path):
    regions = pd.DataFrame({"channel": [f"CH{n}" for n in range(1, 7)], "region": [*"ffppoo"]})
    regions.to_csv(tmp_path / "regions.csv", index=False)
    evaluation = evaluate(save(rest), preprocessing=REST, regions=tmp_path / "regions.csv")
    results, best = evaluation.results, evaluation.tables["connections"].iloc[0]
    assert (results["options"]["kernel"], results["above_chance"]) == ("connectivity", True)
    assert (best["channel"], best["other_channel"], best["pvalue_corrected"]) == (
        "CH1",
        "CH2",
        0.05,
    )
    assert best["correlation"] > 0.8
    assert results["map"]["significant"] == ["CH1", "CH2"]
    assert evaluation.tables["regions"].set_index("region")["difference"].idxmax() == "f"
    text = text_of(evaluation)
    assert "CH1 (f) – CH2 (f)" in text
    assert "connections above chance after correction: CH1 – CH2" in text
    assert not re.search(r"epoch|block|ANOVA|g-map", text, re.IGNORECASE)


def test_a_confound_is_taken_out_of_the_connections(rest, save):
    wired = rest["y"] == "patient"
    path = save(rest, helmet=np.where(wired, "new", "old"))
    assert evaluate(path, preprocessing=REST, permutations=0).results["auc"] > 0.9
    cleaned = evaluate(path, preprocessing=REST, permutations=0, confounds=["helmet"])
    assert cleaned.results["auc"] < 0.75
    assert cleaned.tables["connections"]["correlation"].abs().max() < 0.4


def test_a_subjects_resting_runs_are_joined_and_not_averaged(rest, save):
    halves = {name: np.concatenate([rest[name]] * 2) for name in ("y", "groups")}
    halves["X"] = np.concatenate(np.split(rest["X"][..., :90], 2, axis=2))
    evaluation = evaluate(save(rest | halves), preprocessing=REST, permutations=0)
    assert evaluation.analysis.samples.X.shape == (24, 6, 90)
    assert evaluation.results["auc"] > 0.9


def test_a_spreadsheet_ranks_its_features_and_speaks_of_no_epochs(cohort, tmp_path):
    data = cohort()
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((24, 30))).add_prefix("beta_")
    table["beta_7"] -= 3 * (data["y"] == "patient")
    table.assign(subject=data["groups"], label=data["y"]).to_csv(tmp_path / "t.csv", index=False)
    evaluation = evaluate(tmp_path / "t.csv", preprocessing=Preprocessing(features=["beta_*"]))
    best = evaluation.tables["features"].iloc[0]
    assert (best["feature"], best["significant"]) == ("beta_7", True)
    assert best["correlation"] < -0.7
    assert not re.search(r"epoch|block|channel|recording|time point|Hz", text_of(evaluation))


def test_a_score_gets_errors_and_no_word_of_classes(cohort, save):
    data = cohort(15, effect=0)
    hamd = np.random.default_rng(1).normal(15, 5, 30)
    data["X"][:, 0] += hamd[:, None] / 5
    evaluation = evaluate(save(data, hamd=hamd), score="hamd")
    results, table = evaluation.results, evaluation.tables["subjects"]
    np.testing.assert_allclose(table["observed"], hamd)
    assert results["mae"] == pytest.approx(mean_absolute_error(hamd, table["predicted"]))
    assert results["measures"]["r2"]["lower"] < results["r2"] > 0.5
    assert results["above_chance"]
    assert results["map"]["significant"] == ["CH1"]
    assert table["observed"].between(table["lower"], table["upper"]).mean() > 0.8
    text = text_of(evaluation)
    assert "predict hamd better than chance" in text
    assert not re.search(r"accuracy|classif|AUC|prevalence|STARD", text)
    with pytest.raises(ValueError, match="--prevalence is for classes"):
        evaluate(save(data, hamd=hamd), score="hamd", prevalence=0.1)


@pytest.mark.parametrize(("effect", "adds"), [(0, False), (1, True)])
def test_signals_that_only_repeat_a_clinical_variable_add_nothing(cohort, save, effect, adds):
    data = cohort(25, effect=0)
    sick = data["y"] == "patient"
    age = np.random.default_rng(1).normal(40, 5, 50) + 7 * sick
    data["X"][:, 0] += 0.2 * age[:, None]
    data["X"][:, 1] += effect * sick[:, None]
    evaluation = evaluate(path := save(data, age=age), predictors=["Age"], permutations=39)
    assert evaluation.results["above_chance"]
    assert (evaluation.results["added_value"]["pvalue"] <= 0.05) == adds
    assert ("not shown to add" not in text_of(evaluation)) == adds
    assert "from age alone" not in " ".join(evaluation.results["cautions"])
    assert len(report.predict(evaluation.model, path).table) == 50
    with pytest.raises(ValueError, match="age"):
        report.predict(evaluation.model, save(data))


def test_baselines_and_chromophores_are_compared_by_default(cohort, save):
    data = cohort(20)
    data["X"] = np.hstack([data["X"][:, :2], cohort(20, effect=0, seed=1)["X"][:, :2]])
    names = ["S1_D1 hbo", "S1_D2 hbo", "S1_D1 hbr", "S1_D2 hbr"]
    evaluation = evaluate(save(data, ch_names=names), permutations=0)
    chosen, *simple = evaluation.analysis.comparisons["baselines"].models
    assert chosen.estimate == pytest.approx(evaluation.results["auc"])
    assert len(simple) >= 2
    assert "did as well" in text_of(evaluation)
    hbo, hbr = evaluation.analysis.comparisons["chromophores"].models
    assert (hbo.name, hbr.name, hbr.is_worse) == ("HbO", "HbR", True)


def test_the_cohort_and_its_flow_are_counted(cohort, save):
    data = cohort(6, ("control", "other", "patient"))
    data["X"][0] = np.nan
    age, sex = [*range(20, 37), np.nan], ["F", "F", "M"] * 6
    tables = evaluate(save(data, age=age, sex=sex), classes=("control", "patient")).tables
    assert tables["flow"]["n_subjects"].tolist() == [18, 6, 1, 11]
    cells = tables["cohort"].set_index("characteristic")
    assert cells.loc["age, mean (SD)", "control"] == "22.5 (1.87)"
    assert cells.loc["age, missing"].tolist() == ["0", "1", "1"]
    assert cells.loc["sex: F"].tolist() == ["4 (67%)", "4 (67%)", "8 (67%)"]


def test_a_score_without_its_confound_gives_new_subjects_an_interval(cohort, save):
    def study(n, seed):
        data, age = cohort(n, effect=0, seed=seed), np.tile([20.0, 60.0], n)
        hamd = np.random.default_rng(seed + 1).normal(15, 5, 2 * n)
        data["X"][:, 0] += (hamd / 2 + age)[:, None]
        return save(data, hamd=hamd, age=age), hamd

    model = evaluate(study(12, 0)[0], score="hamd", confounds=["age"], permutations=0).model
    path, hamd = study(50, 5)
    table = report.predict(model, path).table
    assert ((table["lower"] < hamd) & (hamd < table["upper"])).mean() > 0.8
    assert (table["upper"] - table["lower"]).max() < 15


def test_files_of_light_are_read_again_to_compare_hbo_with_hbr(tmp_path):
    table = write_nback_exports(tmp_path, 4, 4, signal="intensity", random_state=0)
    evaluation = evaluate(table, permutations=0, kernel="linear")
    hbo, hbr = evaluation.analysis.comparisons["chromophores"].models
    assert (hbo.name, hbr.name) == ("HbO", "HbR")
    assert hbo.estimate == pytest.approx(evaluation.results["auc"])
    held_out = evaluation.analysis.comparisons["chromophores"].result.predictions
    assert not np.allclose(held_out["HbO"], held_out["HbR"])
