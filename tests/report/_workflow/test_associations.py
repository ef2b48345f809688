import numpy as np
import pytest
from scipy.stats import spearmanr

from sklearn_fnirs.report._workflow.associations import associate


def run(values, y, **changes):
    options = {"groups": None, "strata": None, "pos_label": None, "numeric": False}
    options |= {"n_permutations": 99, "random_state": 0, "progress": lambda *_: None}
    return associate(values, y, **options | changes)


@pytest.mark.parametrize("numeric", [False, True])
def test_correlations_are_spearmans(numeric):
    rng = np.random.default_rng(0)
    values, y = rng.standard_normal((30, 4, 2)), rng.integers(0, 6 if numeric else 2, 30)
    values[:, 3] = 1
    found = run(values, y * 1.0 if numeric else y, numeric=numeric, pos_label=0)
    expected = [[spearmanr(column, y).statistic for column in own] for own in values[:, :3].T]
    sign = 1 if numeric else -1
    np.testing.assert_allclose(found.correlation[:3], sign * np.transpose(expected), atol=1e-12)
    assert np.isnan([*found.correlation[3], *found.pvalue_corrected[3], found.strength[3]]).all()


def test_a_site_effect_passes_no_more_often_than_the_level_but_a_real_one_does():
    y, site = np.repeat([0, 1, 0, 1], [15, 5, 5, 15]), np.repeat(["A", "B"], 20)
    n_false = 0
    for seed in range(100):
        values = np.random.default_rng(seed).standard_normal((40, 20, 1))
        values += 3 * (site == "B")[:, None, None]
        n_false += run(values, y, strata=site, pos_label=1).pvalue_corrected.min() <= 0.05
    assert n_false <= 10
    values[:, 7, 0] += 2.5 * y
    assert run(values, y, strata=site, pos_label=1).pvalue_corrected[7, 0] <= 0.05
