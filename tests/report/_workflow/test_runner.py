import numpy as np
import pandas as pd
import pytest

from sklearn_fnirs.report import evaluate


@pytest.fixture(scope="module")
def one_deal_of_the_folds():
    """Leave the repeats as users have them."""


def test_neither_ids_nor_the_order_of_rows_change_a_result(cohort, save):
    parts = [cohort(8, effect=0.4, seed=seed) for seed in (0, 1)]
    data = {name: np.concatenate([part[name] for part in parts]) for name in ("X", "y", "groups")}
    data |= {"condition": np.repeat(["b", "a"], 16), "age": np.tile(np.arange(16) % 7, 2)}
    data["X"][[3, 19]] = np.nan
    order = np.random.default_rng(0).permutation(32)
    names = dict(zip(parts[0]["groups"], np.random.default_rng(1).permutation(16), strict=True))
    other = {name: values[order] for name, values in data.items()}
    other["groups"] = np.array([f"p{names[name]}" for name in other["groups"]])
    first, second = (
        evaluate(save(each, sfreq=2), permutations=9, repeats=2, folds=3, n_jobs=1)
        for each in (data, other)
    )
    for name in first.tables.keys() - {"subjects", "quality"}:
        pd.testing.assert_frame_equal(first.tables[name], second.tables[name], obj=name)
    np.testing.assert_allclose(first.analysis.test.null_scores, second.analysis.test.null_scores)
    before, after = (each.tables["subjects"].set_index("subject") for each in (first, second))
    renamed = [f"p{names[name]}" for name in before.index]
    np.testing.assert_allclose(
        before["probability[patient]"], after.loc[renamed, "probability[patient]"]
    )
    assert before.index.tolist() == parts[0]["groups"].tolist()


def test_repeats_take_the_luck_of_the_folds_out_of_a_small_study(cohort, save):
    data = cohort(28, effect=0.8)
    path = save(data | {name: data[name][:37] for name in ("X", "y", "groups")})

    def disagreement(**options):
        runs = [
            evaluate(path, permutations=0, seed=seed, folds=3, n_jobs=1, **options)
            for seed in range(4)
        ]
        return np.std([run.analysis.test.proba for run in runs], axis=0).mean()

    assert disagreement() < 0.6 * disagreement(repeats=1)
