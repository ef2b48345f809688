import numpy as np
import pytest
from scipy.stats import false_discovery_control
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB

from sklearn_fnirs.model_selection import LeavePairOut, channel_accuracy_map, permutation_test

pytestmark = pytest.mark.filterwarnings("error")

Y = np.arange(30) % 2
X = np.random.default_rng(1).normal(size=(30, 4, 5))
X[Y == 1, 1] += 2
OPTIONS = {"cv": 2, "random_state": 0}


@pytest.fixture(scope="module")
def result():
    names = list("abcd")
    return channel_accuracy_map(GaussianNB(), X, Y, n_permutations=99, ch_names=names, **OPTIONS)


def test_finds_the_planted_channel_and_masks_the_others(result):
    np.testing.assert_allclose(result.pvalue_corrected, false_discovery_control(result.pvalue))
    assert result.to_frame().query("significant").index.tolist() == ["b"]
    assert result.masked_accuracy.tolist() == [0, result.accuracy[1], 0, 0]
    assert "1 significant" in repr(result)


def test_every_channel_gets_the_same_permutations(result):
    for channel in (0, 3):
        alone = permutation_test(GaussianNB(), X[:, channel], Y, n_permutations=19, **OPTIONS)
        np.testing.assert_array_equal(result.null_accuracy[:19, channel], alone.null_scores)
        np.testing.assert_array_equal(result.proba[:, channel], alone.proba)


def test_max_statistic_compares_with_each_permutations_best_channel():
    result = channel_accuracy_map(
        GaussianNB(), X, Y, n_permutations=19, correction="max", **OPTIONS
    )
    reached = result.null_accuracy.max(axis=1)[:, None] >= result.accuracy - 1e-9
    np.testing.assert_allclose(result.pvalue_corrected, (reached.sum(axis=0) + 1) / 20)


def test_region_is_tested_against_the_permuted_maps(result):
    def difference(maps):
        return maps[..., 1] - np.median(maps[..., [0, 2, 3]], axis=-1)

    for region in (["b"], [1], [False, True, False, False]):
        comparison = result.compare_region(region)
        assert comparison.difference == pytest.approx(difference(result.accuracy))
        np.testing.assert_allclose(comparison.null_differences, difference(result.null_accuracy))
        assert comparison.pvalue == 0.01
    assert result.compare_region(["a", "c"]).pvalue > 0.5
    for region in (["e"], [4], [True], list("abcd"), []):
        with pytest.raises(ValueError, match="region"):
            result.compare_region(region)


def test_a_bad_channel_has_no_result_and_costs_the_others_nothing():
    holed = X.copy()
    holed[[1, 3, 5], 1] = holed[:, 2] = np.nan
    result = channel_accuracy_map(GaussianNB(), holed, Y, n_permutations=0)
    expected = cross_val_predict(GaussianNB(), X[:, 0], Y, cv=LeavePairOut())
    assert result.accuracy[0] == pytest.approx(np.mean(expected == Y))
    assert result.accuracy[1] == 1 and np.isnan(result.accuracy[2])
    assert result.n_samples.tolist() == [30, 27, 0, 30]
    assert np.isnan(result.proba[[1, 3, 5], 1]).all()


def test_a_dead_channel_is_left_out_of_the_correction():
    holed = np.stack([X[:, 1], np.full((30, 5), np.nan)], axis=1)
    result = channel_accuracy_map(GaussianNB(), holed, Y, n_permutations=19, **OPTIONS)
    np.testing.assert_array_equal(result.pvalue_corrected, [0.05, np.nan])
    assert result.significant.tolist() == [True, False]


def test_flat_input_needs_its_shape(result):
    flat = X.reshape(30, -1)
    same = channel_accuracy_map(GaussianNB(), flat, Y, epoch_shape=(4, 5), n_permutations=0, cv=2)
    np.testing.assert_array_equal(same.proba, result.proba)
    for shape in (None, (4, 4)):
        with pytest.raises(ValueError, match="epoch_shape"):
            channel_accuracy_map(GaussianNB(), flat, Y, epoch_shape=shape)


def test_epochs_bring_their_names_and_bad_channels():
    mne = pytest.importorskip("mne")
    epochs = mne.EpochsArray(X, mne.create_info(list("abcd"), 10.0, "hbo"), verbose="error")
    epochs.info["bads"] = ["c"]
    result = channel_accuracy_map(GaussianNB(), epochs, Y, n_permutations=0, cv=2)
    assert result.to_frame()["n_samples"].to_dict() == {"a": 30, "b": 30, "c": 0, "d": 30}


def test_says_when_a_lone_channel_cannot_pass():
    with pytest.warns(UserWarning, match="lone channel.*n_permutations=79"):
        result = channel_accuracy_map(GaussianNB(), X, Y, n_permutations=5, **OPTIONS)
    assert "lone channel" in repr(result)


@pytest.mark.parametrize(("n_channels", "expected"), [(4, 1000), (52, 2080)])
def test_auto_takes_enough_permutations_for_a_lone_channel(n_channels, expected):
    def stop(_, total):
        raise KeyboardInterrupt(total)

    with pytest.raises(KeyboardInterrupt, match=str(expected)):
        channel_accuracy_map(GaussianNB(), X[:, [0] * n_channels], Y, progress=stop, **OPTIONS)


def test_a_channel_that_one_class_lacks_keeps_its_class_sizes_under_permutation(epochs):
    X, y = epochs(effect=0)
    X[np.flatnonzero(y)[:12], 1] = np.nan
    X[:4, 2] = np.nan  # evenly, so it shares the others' permutations

    def patients(_, X, y):
        return y.sum()

    options = {"scoring": patients, "cv": 2, "n_permutations": 30, "correction": "max"}
    counts = channel_accuracy_map(GaussianNB(), X, y, random_state=0, **options).null_accuracy
    assert set(counts[:, 1]) == {8} and len(set(counts[:, 2])) > 1


def test_a_region_of_numbered_channels_is_read_by_name(epochs):
    result = channel_accuracy_map(
        GaussianNB(), *epochs(effect=2), ch_names=[1, 2, 3, 4], cv=2, n_permutations=0
    )
    assert result.compare_region([1]).median_inside == result.accuracy[0] > result.accuracy[1]
