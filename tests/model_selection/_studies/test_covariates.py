import numpy as np
import pandas as pd
import pytest

from sklearn_fnirs.model_selection import covariate_test

pytestmark = pytest.mark.filterwarnings("error")


def test_names_the_covariate_that_predicts_a_rare_label():
    rng = np.random.default_rng(0)
    y = np.arange(100) < 15
    table = pd.DataFrame(
        {
            "age": np.where(np.arange(100) % 9, rng.normal(40, 8, 100) + 14 * y, np.nan),
            "sex": rng.choice(["f", "m", None], 100),
            "code": [f"s{number}" for number in range(100)],
            "device": 4000,
            "empty": np.nan,
        }
    )
    result = covariate_test(table, y, n_permutations=199, random_state=0)
    assert result.predictive == ("age",) and result.pvalue < 0.05
    assert result.to_frame().loc["device", "balanced_accuracy"] == 0.5
    assert covariate_test(table[["sex"]], y, n_permutations=199, random_state=0).predictive == ()


def test_needs_a_row_for_each_label():
    with pytest.raises(ValueError, match="a row for each label"):
        covariate_test({"age": [1, 2, 3]}, [0, 1, 0, 1])


def test_patients_scanned_later_than_controls_are_noticed():
    table = pd.DataFrame({"scanned": pd.date_range("2020", periods=30)})
    assert covariate_test(table, np.arange(30) > 14, n_permutations=99).predictive == ("scanned",)


def test_ages_that_became_text_are_refused_and_not_cleared():
    with pytest.raises(ValueError, match="'age' holds numbers or dates as text"):
        covariate_test({"age": [*map(str, range(20, 49)), "unknown"]}, np.arange(30) > 14)
