from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from sklearn_fnirs.model_selection._engine.cohort import read_cohort
from sklearn_fnirs.model_selection._engine.design import PermutationDesign, permutation_pvalue


def design_of(y, groups=None, strata=None):
    y, groups, strata = (None if text is None else list(text) for text in (y, groups, strata))
    return PermutationDesign(read_cohort(np.zeros((len(y), 1)), y, groups, strata, None))


@pytest.mark.parametrize(
    ("arguments", "scheme", "labellings"),
    [
        (["001"], "samples", "001 010 100"),
        (["0011", "abcc"], "whole subjects", "0011 0100 1000"),
        (["0101", "aabb"], "within subjects", "0101 0110 1001 1010"),
        (["011", "aab"], "within subjects", "011 101"),
        (["0011", None, "xyxy"], "samples, within strata", "0011 0110 1001 1100"),
        (["0011", "aabc", "xxxy"], "whole subjects, within strata", "0011 1101"),
        (["0100", "aaaa", "xxyy"], "within subjects, within strata", "0100 1000"),
    ],
)
def test_draws_are_uniform_over_exactly_the_exchangeable_labellings(arguments, scheme, labellings):
    design = design_of(*arguments)
    drawn = Counter("".join(map(str, design.draw(0, index))) for index in range(400))
    assert design.scheme == scheme
    assert sorted(drawn) == labellings.split()
    assert design.n_labellings == len(drawn)
    assert chisquare(list(drawn.values())).pvalue > 0.001


def test_says_when_the_level_is_out_of_reach():
    # 20 labellings, but each has a mirror image with the same score.
    assert "(20, permuting samples)" in design_of("000111").shortcomings(1000, 0.05, "it")[0]
    assert design_of("00001111").shortcomings(19, 0.05, "it") == []
    assert "n_permutations=19" in design_of("00001111").shortcomings(18, 0.05, "it")[0]


def test_a_whole_subject_cannot_be_in_two_strata():
    with pytest.raises(ValueError, match="several strata"):
        design_of("0011", "aabb", "xyxx")


def test_ties_and_undefined_scores_count_against_significance():
    null = np.array([0.3, np.nan, 0.2, 0.1])
    assert permutation_pvalue(np.float64(0.1 + 0.2), null) == 3 / 5
    assert np.isnan(permutation_pvalue(np.float64(np.nan), null))


def test_one_subject_with_two_diagnoses_is_named_as_the_cause():
    y, groups = np.arange(40) % 2, np.r_[0, np.arange(39)]
    cohort = read_cohort(np.zeros((40, 1)), y, groups, None, None)
    (note,) = PermutationDesign(cohort).shortcomings(1000, 0.05, "a significant result")
    assert "Only 1 of 39 subjects" in note


def test_samples_without_data_trade_labels_only_with_each_other():
    X, y = np.zeros((7, 1)), np.array([0, 0, 1, 1, 1, 1, 0])
    X[3:] = np.nan
    design = PermutationDesign(read_cohort(X, y, None, None, None))
    drawn = {tuple(design.draw(0, index)[:3]) for index in range(50)}
    assert drawn == {(0, 0, 1), (0, 1, 0), (1, 0, 0)} and design.n_labellings == 3
