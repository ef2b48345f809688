from functools import partial

import numpy as np

from sklearn_fnirs import report
from sklearn_fnirs.io import load_study

evaluate = partial(report.evaluate, permutations=0, n_jobs=1)


def test_missingness_is_flagged_only_if_it_depends_on_the_class(cohort, save):
    even, uneven = cohort(), cohort()
    even["X"][::2, 2] = uneven["X"][13:, 2] = np.nan
    assert "Missing data differ" not in str(evaluate(save(even)))
    assert "above all in CH3" in " ".join(str(evaluate(save(uneven))).split())


def test_classes_that_were_recorded_differently_get_a_caution(cohort, save):
    study = load_study(save(cohort(6)))
    for record, label in zip(study.quality["subjects"].values(), study.y, strict=True):
        length = 60.0 if label == "patient" else 30.0
        record["blocks"] = [{"condition": "1", "onset": 9.0, "duration": length, "rejected": None}]
    evaluation = evaluate(study, permutations=0)
    assert evaluation.results["protocol_differences"] == {
        "length of a block in seconds": {"control": 30, "patient": 60}
    }
    assert "30 in control and 60 in patient" in evaluation.to_html().partition("</header>")[0]


def test_amplitude_or_motion_that_gives_the_class_away_gets_a_caution(cohort, save):
    data = cohort(effect=0)
    study = load_study(save(data))
    assert evaluate(study).results["cautions"] == []
    for index, record in enumerate(study.quality["subjects"].values()):
        record["motion"] = index / 100
    (caution,) = evaluate(study).results["cautions"]
    assert "from the recordings' motion alone" in caution
    data["X"][12:] *= 2
    (caution,) = evaluate(save(data)).results["cautions"]
    assert "overall amplitude alone" in caution
