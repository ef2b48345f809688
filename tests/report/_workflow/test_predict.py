import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, r2_score, roc_auc_score

from sklearn_fnirs import OptodeMultiKernelGPC
from sklearn_fnirs.datasets import write_rest_exports, write_verbal_fluency_exports
from sklearn_fnirs.io import Preprocessing
from sklearn_fnirs.report import evaluate, predict


@pytest.fixture(scope="module")
def training(cohort):
    return cohort(30, effect=0.7)


@pytest.fixture(scope="module")
def model(training, save):
    return evaluate(save(training), permutations=0).model


@pytest.fixture
def new(cohort):
    return cohort(10, effect=0.7, seed=1, prefix="new")


def test_prevalence_moves_the_probability_and_not_the_result(model, training, new, save, tmp_path):
    classifier = OptodeMultiKernelGPC(kernel="auto").fit(training["X"], training["y"])
    proba = classifier.predict_proba(new["X"])[:, 1]
    predict(model, save(new), tmp_path, prevalence=0.05)
    table = pd.read_csv(tmp_path / "predictions.csv")
    np.testing.assert_allclose(
        table["probability[patient]"], proba / (proba + 19 * (1 - proba)), 1e-4
    )
    assert (table["result"] == "patient").tolist() == (proba > 0.5).tolist()
    assert table["flags"].isna().all()
    score = json.loads((tmp_path / "predictions.json").read_text())["measures"]["balanced_accuracy"]
    assert score["estimate"] == pytest.approx(balanced_accuracy_score(new["y"], table["result"]))
    np.testing.assert_allclose(predict(model, save(new)).table["probability[patient]"], proba, 1e-4)


def test_no_usable_channel_is_no_result_never_a_negative(training, new, save):
    X = training["X"].copy()
    X[:, 2] = new["X"][0] = new["X"][1, :2] = np.nan  # the second has only what training lacked
    prediction = predict(evaluate(save(training, X=X), permutations=0).model, save(new))
    assert prediction.table["result"][:2].tolist() == ["no result"] * 2
    assert prediction.table["probability[control]"][:2].isna().all()
    assert prediction.results["n_scored"] == 18
    assert "not a negative result" in str(prediction)


def test_training_subjects_are_flagged_under_any_name_and_not_scored(model, training, new, save):
    new["X"][0] = training["X"][5].astype(np.float32)
    new["groups"][1] = "S007"
    prediction = predict(model, save(new))
    assert prediction.table["flags"][:3].tolist() == ["seen in training", "ID used in training", ""]
    assert prediction.results["n_scored"] == 19
    assert predict(model, save(training)).results["measures"] is None


def test_another_unit_is_flagged(model, new, save):
    new["X"][:2] *= np.array([1e3, 1e-6])[:, None, None]
    flagged = predict(model, save(new)).table["flags"].str.contains("amplitude")
    assert flagged.tolist() == [True] * 2 + [False] * 18


def test_channels_are_matched_by_name(model, new, save):
    expected = predict(model, save(new)).table
    turned = save(new, X=new["X"][:, ::-1], ch_names=["CH3", "CH2", "CH1"])
    pd.testing.assert_frame_equal(predict(model, turned).table, expected)
    with pytest.raises(ValueError, match="CH3"):
        predict(model, save(new, ch_names=["CH1", "CH2", "CH9"]))


def test_prevalence_of_an_unlabelled_cohort_is_recovered(model, cohort, save):
    big = cohort(240, effect=0.7, seed=2, prefix="new")
    path = save(big, X=big["X"][:300], groups=big["groups"][:300], y=None)
    share = predict(model, path, estimate_prevalence=True).results["estimated_prevalence"][
        "patient"
    ]
    assert share["lower"] < 0.2 < share["upper"]
    assert share["estimate"] == pytest.approx(0.2, abs=0.1)


def test_one_labelled_subject_can_be_scored(model, new, save):
    prediction = predict(model, save(new | {key: new[key][-1:] for key in ("X", "y", "groups")}))
    assert prediction.results["measures"]["specificity"]["estimate"] is None
    assert "specificity undefined" in " ".join(str(prediction).split())


def test_the_operating_point_and_the_confounds_travel_with_the_model(training, new, save):
    age = np.linspace(20, 60, 60)[np.random.default_rng(0).permutation(60)]
    options = {"specificity": 0.99, "confounds": "age", "permutations": 0}
    model = evaluate(save(training, age=age), **options).model
    table = predict(model, save(new, age=age[:20])).table
    positive = table["probability[patient]"] >= model.threshold
    assert (table["result"] == "patient").equals(positive)
    assert not positive.equals(table["probability[patient]"] > 0.5)
    with pytest.raises(ValueError, match="columns subject, file, age"):
        predict(model, save(new))


def test_a_model_of_averages_never_averages_unknown_classes_together(cohort, save):
    data, new = (cohort(6, ("easy", "hard"), rows=3, seed=seed) for seed in (0, 1))
    model = evaluate(save(data), average=True, permutations=0).model
    table = predict(model, save(new, y=None, condition=new["y"])).table
    assert table["result"].tolist() == table["condition"].tolist() == ["easy", "hard"] * 6
    with pytest.raises(ValueError, match="which epochs belong together"):
        predict(model, save(new, y=None))
    with pytest.raises(ValueError, match="--classes"):
        predict(model, save(new), prevalence=0.1)


def test_the_model_fixes_what_shapes_the_signal(model, new, save):
    with pytest.raises(ValueError, match="fixes lowpass"):
        predict(model, save(new), lowpass=0.5)
    new["X"][0, 0, 0] = 100
    assert predict(model, save(new), reject_amplitude=50).table["result"][0] == "no result"


def test_a_result_that_is_probably_wrong_at_the_prevalence_says_so(model, new, save):
    rare, even = (predict(model, save(new), prevalence=share) for share in (0.001, 0.5))
    rare, even = (" ".join(str(each).split()) for each in (rare, even))
    assert "probability of patient at 0.1% prevalence" in rare
    assert "“patient” is more likely a false alarm than right" in rare
    assert "more likely" not in even


def test_a_confound_that_cannot_be_removed_is_flagged(training, new, save):
    study = save(training, age=np.arange(60.0), site=np.array(["A", "B"] * 30))
    model = evaluate(study, permutations=0, confounds=["age", "site"]).model
    age, site = np.r_[np.nan, np.arange(19.0)], np.array(["A", "C", *"AB" * 9])
    flags = predict(model, save(new, age=age, site=site)).table["flags"]
    assert np.flatnonzero(flags == "confound missing or new").tolist() == [0, 1]


def test_row_numbers_are_not_taken_for_ids(training, new, save):
    model = evaluate(save(training, groups=None), permutations=0).model
    assert not any(predict(model, save(new, groups=None)).table["flags"])


def test_new_subjects_are_scored_when_the_patients_sort_first(cohort, save):
    classes = ("control", "ADHD")
    model = evaluate(save(cohort(classes=classes, effect=0.4)), permutations=0).model
    prediction = predict(model, save(cohort(20, classes, effect=0.4, seed=1, prefix="new")))
    table, measures = prediction.table, prediction.results["measures"]
    patient = table["label"] == "ADHD"
    auc = roc_auc_score(patient, table["probability[ADHD]"])
    assert measures["auc"]["estimate"] == pytest.approx(auc)
    found = (table["result"][patient] == "ADHD").mean()
    assert measures["sensitivity"]["estimate"] == pytest.approx(found)


@pytest.fixture(scope="module")
def focal():
    """Return a maker of studies with 12 channels, of which CH3 and CH4 are higher in ADHD."""

    def make(n, seed):
        rng, y = np.random.default_rng(seed), np.repeat(["ADHD", "control"], n)
        X = rng.standard_normal((2 * n, 12, 16))
        X[:n, 2:4] += 1
        return {"X": X, "y": y, "groups": [f"c{seed}n{i:02}" for i in range(2 * n)], "sfreq": 2.0}

    return make


@pytest.fixture(scope="module")
def focal_model(focal, save):
    return evaluate(save(focal(20, 0)), permutations=0, folds=2).model


def test_an_artefact_is_flagged_by_its_channel_and_can_be_excluded(focal_model, focal, save):
    new = focal(5, 1)
    new["X"][7, 8, 8:] += 15
    prediction = predict(focal_model, save(new))
    assert prediction.table["flags"].tolist() == [""] * 7 + ["outlying channel: CH9", "", ""]
    assert "Caution: outlying channel (1 of 10)" in str(prediction)
    excluded = predict(focal_model, save(new), exclude_channels=["CH9"]).table
    new["X"][:, 8] = np.nan
    pd.testing.assert_frame_equal(excluded, predict(focal_model, save(new)).table)


def test_lacking_the_channels_that_matter_is_flagged_and_lacking_others_is_not(
    focal_model, focal, save
):
    new = focal(2, 1)
    new["X"][0, 2:4] = new["X"][1, 8:10] = np.nan
    flags = predict(focal_model, save(new)).table["flags"].tolist()
    assert flags == ["lacks the channels that carry the weight", "", "", ""]


def test_the_planted_channels_drive_each_result_toward_its_own_class(focal_model, focal, save):
    prediction = predict(focal_model, save(focal(5, 1)))
    channels = prediction.drivers.query("kind == 'channel'").groupby("row").first()
    assert set(channels["name"]) == {"CH3", "CH4"}
    assert (channels["share"] > 0).tolist() == [True] * 5 + [False] * 5
    signals = prediction.drivers.query("kind == 'signal'")
    np.testing.assert_allclose(signals["share"].abs().groupby(signals["row"]).sum(), 1)
    one = {key: value[:1] for key, value in focal(5, 1).items() if key != "sfreq"}
    text = " ".join(str(predict(focal_model, save(one, sfreq=2.0))).split())
    assert re.search(r"By channel, CH[34] \(\d+%\)[^;]* pointed to ADHD", text)


def test_a_labelled_cohort_gets_a_validation_report(focal_model, focal, save, tmp_path):
    new = focal(15, 1)
    new["X"][0], new["X"][1], new["y"][2] = focal(20, 0)["X"][0], np.nan, "<b>"
    new["y"][3:9] = "control"
    flawless = replace(focal_model, performance=focal_model.performance | {"balanced_accuracy": 1})
    prediction = predict(flawless, save(new, age=np.arange(30.0)), tmp_path, prevalence=0.1)
    page = (tmp_path / "validation.html").read_text(encoding="utf-8")
    assert "In 27 new subjects, the model tells control and ADHD apart better than" in page
    assert "1 seen in training, 1 without a usable channel and 1 without a label" in page
    assert "the model does worse here" in page
    assert f"{np.arange(9, 15).mean():.3g} (" in page  # patients' age
    assert "<b></" not in page and "&lt;b&gt;" in page
    assert page.count("pointed to") >= 29
    assert (tmp_path / "validation-figures" / "decision_curve.pdf").exists()
    assert len(pd.read_csv(tmp_path / "drivers.csv")) == len(prediction.results["drivers"])
    predict(focal_model, save(new, y=None), tmp_path)
    assert not list(tmp_path.glob("validation*"))


def test_a_cohort_of_one_class_is_reported_as_no_validation(focal_model, focal, save, tmp_path):
    predict(focal_model, save(focal(3, 1), y=["ADHD"] * 6), tmp_path)
    assert "too much alike" in (tmp_path / "validation.html").read_text(encoding="utf-8")


def test_a_score_is_predicted_with_intervals_that_hold(save, tmp_path):
    def sheet(n, seed):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.standard_normal((n, 8))).add_prefix("beta_")
        table["subject"] = [f"c{seed}n{i:03}" for i in range(n)]
        table["hamd"] = 15 + 5 * table["beta_2"] + rng.normal(0, 2, n)
        return table

    sheet(60, 0).to_csv(tmp_path / "old.csv", index=False)
    steps = Preprocessing(features="beta_*")
    options = {"score": "hamd", "permutations": 0, "folds": 2}
    model = evaluate(tmp_path / "old.csv", preprocessing=steps, **options).model
    (tmp_path / "model.npz").write_bytes(model.to_bytes())
    new = sheet(200, 1)
    new.loc[0, "hamd"] = new.loc[1, new.filter(like="beta").columns] = np.nan
    new.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    prediction = predict(tmp_path, tmp_path / "new.csv", tmp_path)
    table = prediction.table[2:]
    assert 0.9 <= table["observed"].between(table["lower"], table["upper"]).mean() <= 0.99
    assert prediction.results["n_scored"] == 198
    r2 = r2_score(table["observed"], table["predicted"])
    assert prediction.results["measures"]["r2"]["estimate"] == pytest.approx(r2)
    assert r2 > 0.7
    assert prediction.table["predicted"][:2].isna().tolist() == [False, True]
    first = prediction.drivers.query("kind == 'feature'").groupby("row")["name"].first()
    assert first.mode()[0] == "beta_2"
    assert "predicts hamd better" in (tmp_path / "validation.html").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="no prevalence"):
        predict(model, tmp_path / "new.csv", prevalence=0.1)


def test_clinical_predictors_travel_with_the_model(cohort, save, tmp_path):
    def study(seed):
        data = cohort(20, effect=0.2, seed=seed, prefix=f"c{seed}n")
        hamd = np.random.default_rng(seed).normal(8 + 12 * (data["y"] == "patient"), 3)
        return data | {"hamd": hamd, "sex": np.array(["F", "M"] * 20)}

    model = evaluate(save(study(0)), predictors=["hamd", "sex"], permutations=0, folds=2).model
    (tmp_path / "model.npz").write_bytes(model.to_bytes())
    new = study(1)
    new["hamd"][0], new["sex"][1] = np.nan, "X"
    prediction = predict(tmp_path, save(new), prevalence=0.3)
    flagged = prediction.table["flags"].str.contains("predictor missing or new")
    assert np.flatnonzero(flagged).tolist() == [0, 1]
    assert prediction.results["measures"]["auc"]["estimate"] > 0.95
    sources = prediction.drivers.query("kind == 'source' and row > 30").groupby("row").first()
    assert sources["name"].mode()[0] == "hamd"
    assert sources["share"].median() > 0.5
    assert "The fNIRS part alone was not tested" in " ".join(str(prediction).split())
    with pytest.raises(ValueError, match="uses the predictor 'hamd'"):
        predict(tmp_path, save(new, hamd=None))


def test_a_model_of_one_visit_is_not_given_a_change(model, new, save):
    with pytest.raises(ValueError, match="one visit, not a change"):
        predict(model, save(new), change="pre:post")


def test_predictions_keep_every_key_of_format_1(model, new, save):
    keys = {
        *("format", "format_version", "simulated_model", "classes", "positive_class", "prevalence"),
        *("threshold", "model_performance", "n_subjects", "estimated_prevalence", "n_scored"),
        *("unknown_labels", "measures", "notes", "predictions"),
    }
    results = predict(model, save(new)).results
    assert keys <= results.keys()
    assert results["format_version"] == 1
    assert list(results["predictions"][0]) == [
        *("subject", "label", "result", "probability[control]", "probability[patient]", "flags")
    ]


@pytest.mark.parametrize("confounds", [[], ["age"]])
def test_rest_is_predicted_from_fewer_runs_than_training_had(save, tmp_path, confounds):
    def runs(n, n_runs, seed):
        rng, y = np.random.default_rng(seed), np.repeat(["control", "patient"], n * n_runs)
        X = rng.standard_normal((len(y), 5, 120))
        X[y == "patient", 1] += X[y == "patient", 3]
        groups = np.repeat([f"c{seed}n{i:02}" for i in range(2 * n)], n_runs)
        return {"X": X, "y": y, "groups": groups, "age": rng.permutation(2 * n).repeat(n_runs)}

    options = {"confounds": confounds, "permutations": 0, "folds": 2}
    rest = Preprocessing(preset="rest")
    model = evaluate(save(runs(15, 2, 0), sfreq=1), preprocessing=rest, **options).model
    (tmp_path / "model.npz").write_bytes(model.to_bytes())
    for n_runs in (1, 3):
        prediction = predict(tmp_path, save(runs(5, n_runs, 1), sfreq=1))
        assert prediction.results["measures"]["auc"]["estimate"] == 1
        first = prediction.drivers.query("kind == 'channel'").groupby("row")["name"].first()
        assert set(first) <= {"CH2", "CH4"}


def test_a_model_of_rest_flags_the_recording_of_a_task(tmp_path):
    table = write_rest_exports(tmp_path / "rest", 3, 3, minutes=2, random_state=0)
    options = {"preprocessing": Preprocessing(preset="rest"), "site": "none", "permutations": 0}
    model = evaluate(table, **options).model
    write_verbal_fluency_exports(tmp_path / "task", 1, 0, random_state=1)
    prediction = predict(model, tmp_path / "task" / "sub-01")
    assert "marks of a task" in prediction.table["flags"][0]
    assert re.search(r"hbo\s+\(Probe1\s+CH\d+,", str(prediction))
    assert "task" not in predict(model, tmp_path / "rest" / "sub-01").table["flags"][0]
