import numpy as np
import pytest

from sklearn_fnirs.datasets import write_nback_exports
from sklearn_fnirs.io import Preprocessing, load_study
from sklearn_fnirs.report import evaluate


def test_epochs_without_subjects_are_never_called_subjects(cohort, save, tmp_path):
    load_study(save(cohort(6), groups=None)).save(tmp_path / "again.npz")
    evaluation = evaluate(tmp_path / "again.npz", permutations=0)
    page = evaluation.to_html()
    for text in (str(evaluation), page.partition("</header>")[0]):
        assert "names no subjects" in " ".join(text.split())
        assert "12 epochs" in text
    assert "Subject-wise" not in str(evaluation)
    assert "kept whole" not in page
    assert "names no subjects" not in str(evaluate(save(cohort(6)), permutations=0))


def test_a_perfect_ppv_from_few_subjects_comes_with_its_interval(cohort, save):
    evaluation = evaluate(save(cohort(8, effect=5)), permutations=0, prevalence=0.05)
    row = evaluation.tables["decisions"].iloc[0]
    assert row["ppv"] == 1
    assert row["ppv_lower"] < 0.2
    opening, limits = evaluation.to_html().partition("</header>")[0], f"{row.ppv_lower:.0%} to 100%"
    assert f"100% of the time (PPV; 95% interval {limits})" in opening
    assert f"{limits}, at a prevalence of 5%" in opening


def test_numbers_as_labels_do_not_run_into_their_counts(cohort, save):
    study = save(cohort(4), y=np.repeat([0, 1], 4))
    assert "(4 in class 0, 4 in class 1)" in str(evaluate(study, permutations=0))


def test_hitachi_channels_carry_the_devices_numbers(tmp_path):
    evaluation = evaluate(write_nback_exports(tmp_path, 3, 3, random_state=0), permutations=0)
    table = evaluation.tables["channels"]
    assert table["device_channel"].tolist() == [
        f"Probe{probe} CH{number}" for probe in (1, 2) for number in range(1, 23)
    ]
    assert f"{table['channel'][26]} (Probe2 CH5)" in evaluation.to_html()


def test_rejected_blocks_are_not_blamed_on_the_labels(cohort, save):
    with pytest.raises(ValueError, match="The other 4 have only bad channels or rejected blocks"):
        evaluate(save(cohort(4)), preprocessing=Preprocessing(reject_amplitude=1e-3))
