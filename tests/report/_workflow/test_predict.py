import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from sklearn_fnirs import OptodeMultiKernelGPC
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
    proba = OptodeMultiKernelGPC().fit(training["X"], training["y"]).predict_proba(new["X"])[:, 1]
    predict(model, save(new), tmp_path, prevalence=0.05)
    table = pd.read_csv(tmp_path / "predictions.csv")
    np.testing.assert_allclose(table["probability[patient]"], proba / (proba + 19 * (1 - proba)))
    assert (table["result"] == "patient").tolist() == (proba > 0.5).tolist()
    assert table["flags"].isna().all()
    score = json.loads((tmp_path / "predictions.json").read_text())["measures"]["balanced_accuracy"]
    assert score["estimate"] == pytest.approx(balanced_accuracy_score(new["y"], table["result"]))
    np.testing.assert_allclose(predict(model, save(new)).table["probability[patient]"], proba)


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
