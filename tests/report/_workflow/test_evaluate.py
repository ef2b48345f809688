import json
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from sklearn_fnirs import OptodeMultiKernelGPC, report
from sklearn_fnirs.datasets import write_verbal_fluency_exports

evaluate = partial(report.evaluate, permutations=0, n_jobs=1)


def words(evaluation):
    return " ".join(str(evaluation).split())


def test_saved_numbers_are_those_of_plain_cross_validation(cohort, save, tmp_path):
    data = cohort(effect=0.9)
    site = np.array(list("ABCD") * 6)
    evaluate(save(data, site=site), tmp_path, permutations=19, prevalence=0.1, folds="sites")
    results = json.loads((tmp_path / "results.json").read_text())
    table = pd.read_csv(tmp_path / "subjects.csv")
    model, cv = OptodeMultiKernelGPC(kernel="auto"), PredefinedSplit(np.arange(24) % 4)
    proba = cross_val_predict(model, data["X"], data["y"], cv=cv, method="predict_proba")[:, 1]
    sick = data["y"] == "patient"
    np.testing.assert_allclose(table["probability[patient]"], proba, atol=1e-3)
    assert results["auc"] == pytest.approx(roc_auc_score(sick, proba))
    assert results["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(sick, proba > 0.5))
    assert (results["n_subjects"], results["pvalue"]) == (24, 0.05)
    shifted = proba / (proba + 9 * (1 - proba))
    np.testing.assert_allclose(table["probability_at_prevalence"], shifted, atol=1e-3)
    before, after = results["tables"]["decisions"]
    found, alarms = (proba[sick] > 0.5).mean(), (proba[~sick] > 0.5).mean()
    assert before["ppv"] == pytest.approx(0.1 * found / (0.1 * found + 0.9 * alarms))
    assert after["sensitivity"] == pytest.approx((shifted[sick] > 0.5).mean())
    assert results["map"]["significant"] == ["CH1"]
    written = {p.relative_to(tmp_path).as_posix() for p in tmp_path.glob("[!.]*/*")}
    written |= {path.name for path in tmp_path.glob("[!.]*.*")}
    assert written == {*results["files"], "results.json"}
    assert (tmp_path / "figures" / "roc.pdf").read_bytes().startswith(b"%PDF")


def test_only_the_permutation_test_says_above_chance(cohort, save):
    untested = evaluate(save(cohort(effect=3)))
    assert untested.results["balanced_accuracy"] == 1
    assert untested.results["pvalue"] is untested.results["above_chance"] is None
    assert "was not tested" in words(untested)
    noise = evaluate(save(cohort(effect=0)), permutations=19)
    assert noise.results["above_chance"] is False
    assert "does not show" in words(noise)
    assert "too few" in words(evaluate(save(cohort(effect=3)), permutations=5))


def test_subject_without_data_has_no_result_and_enters_no_measure(cohort, save):
    data = cohort(effect=3)
    data["X"][-1] = np.nan
    evaluation = evaluate(save(data))
    last = evaluation.tables["subjects"].iloc[-1]
    assert (last["result"], last["correct"]) == ("no result", None)
    assert np.isnan(last["probability[patient]"])
    assert evaluation.results["measures"]["sensitivity"]["estimate"] == 1
    assert "No result for s023" in words(evaluation)
    assert "No result for s023" in evaluation.to_html()


def test_more_classes_have_their_own_chance_level(cohort, save, tmp_path):
    evaluation = evaluate(save(cohort(8, ("control", "mild", "severe"))), tmp_path, permutations=19)
    results, table = evaluation.results, evaluation.tables["subjects"]
    assert (results["chance"], results["above_chance"]) == (1 / 3, True)
    proba = table.filter(like="probability").to_numpy()
    assert results["auc"] == pytest.approx(roc_auc_score(table["label"], proba, multi_class="ovr"))
    assert "of the severe class" in words(evaluation)


def test_a_confound_is_named_in_the_opening_and_can_be_removed(cohort, save):
    data = cohort(50, effect=0)
    age = np.random.default_rng(1).normal(40, 4, 100) + 10 * (data["y"] == "patient")
    data["X"][:, 0] += 0.5 * age[:, None]
    path = save(data, age=age, shoe=np.arange(100) % 3)
    fooled = evaluate(path, permutations=19, folds=5)
    assert "can be predicted from age alone" in words(fooled)
    assert fooled.results["auc"] > 0.85
    assert evaluate(path, confounds=["Age"]).results["auc"] < 0.7


def test_a_fixed_order_of_blocks_is_found_although_it_is_not_linear(cohort, save):
    path = save(cohort(classes=("easy", "hard"), rows=2), block=[0, 3, 1, 2] * 12)
    assert "from block alone" in words(evaluate(path, permutations=39, folds=3))


def test_classes_that_did_different_tasks_are_flagged(cohort, save):
    assert "recognising the task" in words(
        evaluate(save(cohort(), condition=["u"] * 12 + ["v"] * 12))
    )
    assert "recognising the task" not in words(evaluate(save(cohort(), condition=cohort()["y"])))


def test_the_smallest_study_gets_every_analysis(cohort, save):
    evaluation = evaluate(save(cohort(3)), prevalence=0.1, sensitivity=0.9, audit=True)
    assert len(evaluation.tables["decisions"]) == 3
    assert "Operating point" in evaluation.to_html()


def test_recognising_the_site_does_not_pass_the_test(cohort, save):
    data = cohort(20, effect=0)
    site = np.array(["A"] * 17 + ["B"] * 20 + ["A"] * 3)
    data["X"][site == "B"] += 3
    evaluation = evaluate(save(data, site=site), permutations=39)
    assert evaluation.results["balanced_accuracy"] > 0.75
    assert evaluation.results["above_chance"] is False
    assert evaluation.results["predictive_covariates"] == ["site"]
    assert evaluation.results["chance"] > 0.7
    assert "Knowing only the site would give 85%" in words(evaluation)
    assert evaluation.tables["sites"]["n_subjects"].tolist() == [20, 20]
    assert evaluate(save(data, site=site), folds="sites").results["design"]["n_folds"] == 2


def test_optional_analyses_reach_the_report(cohort, save):
    evaluation = evaluate(
        save(cohort(15, effect=0.5)),
        kernel="linear+rbf",
        class_weight="balanced",
        bands=[(0, 0.1), (0.1, 1)],
        sensitivity=0.9,
        audit=True,
        folds=3,
    )
    tables, classifier = evaluation.tables, evaluation.model.estimator.estimator_
    assert (classifier.kernel, classifier.class_weight) == ("linear+rbf", "balanced")
    assert tables["bands"]["weight"][0] > 0.5  # the planted effect is a constant
    assert set(tables["terms"]["term"]) == {"linear", "rbf"}
    assert tables["bias_audit"]["score"][0] == pytest.approx(
        evaluation.results["balanced_accuracy"]
    )
    before, tuned = tables["decisions"]["sensitivity"]
    assert evaluation.model.performance["sensitivity"] == tuned >= before
    page = evaluation.to_html()
    assert "maps and weights are those of the linear model" in page
    assert all(title in page for title in ("Frequency bands", "Bias audit", "Operating point"))


def test_an_interrupted_run_resumes_to_the_same_result(cohort, save, tmp_path):
    path, steps = save(cohort(effect=0.3)), []

    def interrupt(step, done, total):
        if step == "Channel map" and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate(path, tmp_path, permutations=40, progress=interrupt)
    assert not list(tmp_path.glob("[!.]*"))
    evaluate(path, tmp_path, permutations=0)  # a quick look in between loses nothing
    resumed = evaluate(path, tmp_path, permutations=40, progress=lambda *step: steps.append(step))
    assert not any(done for step, done, _ in steps if step == "Main test")
    assert resumed.results == evaluate(path, permutations=40, n_jobs=2).results
    assert evaluate(path, tmp_path, permutations=40, seed=1).results != resumed.results


def test_real_recordings_separate_easy_from_hard_blocks(shared):
    path = shared / "data" / "tufts_nback" / "epochs.npz"
    results = evaluate(path, classes=("0-back", "2-back")).results
    assert (results["n_subjects"], results["design"]["kind"]) == (68, "within subjects")
    assert results["auc"] > 0.7


def test_a_late_difference_in_verbal_fluency_is_found_without_any_option(tmp_path):
    table = write_verbal_fluency_exports(tmp_path, 15, 15, random_state=0)
    evaluation = evaluate(table, permutations=19, folds=5)
    assert evaluation.results["above_chance"]
    assert evaluation.results["auc"] > 0.85
    assert evaluation.analysis.study.times[-1] > 100


def test_every_printed_row_obeys_bayes_rule(cohort, save):
    tables = evaluate(save(cohort(effect=0.6)), prevalence=0.05, permutations=19).tables
    measures = tables["measures"].set_index("measure")
    own = measures["estimate"].to_frame().T.assign(prevalence=measures.loc["ppv", "prevalence"])
    rows = pd.concat([tables["decisions"], tables["prevalence"], own]).query("sensitivity > 0")
    found = rows["sensitivity"] * rows["prevalence"]
    alarms = (1 - rows["specificity"]) * (1 - rows["prevalence"])
    assert len(rows) > 10
    np.testing.assert_allclose(rows["ppv"], found / (found + alarms))


def test_the_map_of_long_epochs_sees_a_brief_difference_in_one_condition(cohort, save):
    data = {name: np.tile(cohort()[name], 2) for name in ("y", "groups")}
    data["X"] = np.random.default_rng(0).standard_normal((48, 3, 250))
    data["X"][36:, 2, -8:] += 2
    path = save(data, sfreq=10, condition=np.repeat(["a", "b"], 24))
    assert evaluate(path, permutations=19, folds=3).results["map"]["significant"] == ["CH3"]


def test_the_runs_that_did_as_well_are_counted_when_the_test_stops_early(cohort, save):
    evaluation = evaluate(save(cohort(8, effect=0)), folds=2)
    null = np.repeat([0.0, 1.0], [87, 20])
    test = replace(evaluation.analysis.test, null_scores=null, pvalue=20 / 107)
    stopped = replace(evaluation, analysis=replace(evaluation.analysis, test=test))
    assert "Of 107 runs with the labels shuffled, 20 did as well" in words(stopped)
