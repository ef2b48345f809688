from functools import partial

import numpy as np
import pytest
from sklearn.metrics import recall_score

from sklearn_fnirs import report

evaluate = partial(report.evaluate, permutations=0, n_jobs=1)


@pytest.mark.parametrize(
    ("classes", "asked", "positive"),
    [
        (("HC", "ADHD"), None, "ADHD"),
        (("Healthy controls", "case"), None, "case"),
        (("0", "1"), None, "1"),
        (("remitted", "acute"), ("Remitted", "acute"), "acute"),
        (("remitted", "acute"), None, None),
    ],
)
def test_positive_class_never_follows_sort_order(cohort, save, classes, asked, positive):
    evaluation = evaluate(save(cohort(classes=classes, effect=0.4)), classes=asked)
    results, table = evaluation.results, evaluation.tables["subjects"]
    assert results["positive_class"] == positive
    recall = recall_score(table["label"], table["result"], pos_label=classes[1])
    name = "sensitivity" if positive else f"sensitivity[{classes[1]}]"
    assert results["measures"][name]["estimate"] == pytest.approx(recall)
    assert ("ppv" in results["measures"]) == ("PPV" in str(evaluation)) == bool(positive)


def test_conditions_are_used_together_and_each_alone(cohort, save):
    task, rest = cohort(24), cohort(24, effect=0, seed=1)
    both = {name: np.concatenate([task[name], rest[name]]) for name in ("X", "y", "groups")}
    condition = np.repeat(["task", "easy"], 48)
    condition[-1] = "patients only"
    evaluation = evaluate(save(task | both, condition=condition), permutations=19)
    assert evaluation.analysis.samples.X.shape == (48, 3, 24)
    assert evaluation.results["design"]["rows_left_out"] == 1
    table = evaluation.tables["conditions"].set_index("condition")
    assert table.loc["task", "balanced_accuracy"] > 0.9
    together, *alone = evaluation.analysis.comparisons["conditions"].models
    assert together.estimate == pytest.approx(evaluation.results["auc"])
    assert [(model.name, model.is_worse) for model in alone] == [
        ("easy alone", True),
        ("task alone", False),
    ]
    assert table.loc["task", "pvalue_corrected"] == 0.05 < table.loc["easy", "pvalue_corrected"]
    assert (table["pvalue_corrected"] >= table["pvalue"]).all()


def test_a_subjects_several_rows_are_combined_as_the_report_says(cohort, save):
    path = save(cohort(8, ("easy", "hard"), rows=3))
    single = evaluate(path)
    rows, subjects = single.tables["samples"], single.tables["subjects"]
    assert single.results["design"]["kind"] == "within subjects"
    assert (len(rows), len(subjects)) == (48, 16)
    assert subjects["probability[hard]"][0] == pytest.approx(rows["probability[hard]"][:3].mean())
    assert "mean of those epochs" in single.to_html()
    averaged = evaluate(path, average=True)
    first = np.load(path)["X"][:3].mean(axis=0)
    np.testing.assert_allclose(averaged.analysis.samples.X[0], first)
    assert "averaged beforehand" in averaged.to_html()


def test_a_misspelt_label_is_refused_by_name(cohort, save):
    data = cohort()
    data["y"][-1] = "pateint"
    with pytest.raises(ValueError, match="'pateint' has usable data from 1 subject"):
        evaluate(save(data))
