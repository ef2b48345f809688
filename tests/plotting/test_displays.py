import io

import mne
import numpy as np
import pytest
from matplotlib import pyplot as plt
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from sklearn_fnirs import AnovaTimeSelector, OptodeMultiKernelGPC, PriorShiftCalibrator, TemporalGPC
from sklearn_fnirs.metrics import decision_curve, diagnostic_report
from sklearn_fnirs.model_selection import (
    channel_accuracy_map,
    compare_models,
    subject_learning_curve,
)
from sklearn_fnirs.plotting import (
    ChannelMapDisplay,
    ComparisonDisplay,
    ConnectionDisplay,
    DecisionCurveDisplay,
    LearningCurveDisplay,
    PermutationDisplay,
    PrevalenceDisplay,
    RankingDisplay,
    ReliabilityDisplay,
    RocDisplay,
    ScoreDisplay,
    SubjectDisplay,
    TemporalMapDisplay,
    TimeCourseDisplay,
)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def data():
    X, y = np.random.default_rng(0).standard_normal((20, 4, 10)), np.repeat(["ADHD", "ctrl"], 10)
    X[:10, 2, 5:] += 3
    return X, y


@pytest.fixture
def predictions():
    rng = np.random.default_rng(0)
    proba = rng.random(200)
    return np.where(rng.random(200) < proba, "ADHD", "ctrl"), proba


@pytest.mark.parametrize(
    ("probe", "row_ends"), [("3x5", [4, 9, 13, 18, 22]), ("3x11", [10, 21, 31, 42, 52])]
)
def test_channels_lie_row_by_row_as_on_the_device(probe, row_ends):
    display = ChannelMapDisplay(np.ones(row_ends[-1]), layout=probe).plot()
    x, y = np.transpose([text.get_position() for text in display.ax_.texts])
    assert (np.flatnonzero(np.diff(y) < 0) + 1).tolist() == row_ends[:-1]
    assert (np.diff(x)[np.diff(y) == 0] > 0).all()
    with pytest.raises(ValueError, match="Name every probe"):
        ChannelMapDisplay(np.ones(44), layout=probe)


def test_mne_positions_are_used_and_chromophores_do_not_hide_each_other():
    mne = pytest.importorskip("mne")
    optodes = {"S1": [0, 0, 0], "D1": [0.03, 0, 0], "D2": [0, 0.03, 0]}
    names = ["S1_D1 hbo", "S1_D1 hbr", "S1_D2 hbo", "S1_D2 hbr"]
    expected = [[0.015, 0]] * 2 + [[0, 0.015]] * 2
    display = ChannelMapDisplay(
        [1, 2, 3, 4], layout=mne.channels.make_dig_montage(optodes), ch_names=names
    )
    np.testing.assert_allclose(display.positions, expected)
    assert len({text.get_position() for text in display.plot().ax_.texts}) == 4
    info = mne.create_info(names, 10, ["hbo", "hbr"] * 2)
    assert ChannelMapDisplay([1, 2, 3, 4], layout=info).positions is None
    for channel, position in zip(info["chs"], expected, strict=True):
        channel["loc"][:3] = [*position, 0]
    np.testing.assert_allclose(ChannelMapDisplay([1, 2, 3, 4], layout=info).positions, expected)


def test_without_positions_accuracies_are_bars_from_chance(data):
    result = channel_accuracy_map(TemporalGPC(), *data, n_permutations=19, correction="max")
    bars = ChannelMapDisplay.from_result(result).ax_.patches
    np.testing.assert_allclose([bar.get_height() + 0.5 for bar in bars], result.accuracy)
    assert [bar.get_linewidth() > 1 for bar in bars] == [False, False, True, False]


def test_maps_of_a_wrapped_classifier_point_at_the_planted_effect(data):
    model = PriorShiftCalibrator(make_pipeline(AnovaTimeSelector(), OptodeMultiKernelGPC()))
    model.fit(*data)
    assert ChannelMapDisplay.from_estimator(model).values.argmax() == 2
    for kind in "gw":
        display = TemporalMapDisplay.from_estimator(model, data[0], kind=kind, pos_label="ADHD")
        image = display.image_.get_array()
        assert image[2, 5:].mean() > 3 * abs(image[:, :5]).mean()
        assert sum(display.image_.get_clim()) == 0


def test_time_courses_skip_missing_values_and_mark_the_channels_selection(data):
    X, y = data
    X[0, 2] = np.nan
    support = AnovaTimeSelector(1e-3).fit(X, y).get_support()
    display = TimeCourseDisplay.from_data(
        X, y, channel=2, times=np.arange(10) / 2, selected=support
    )
    patients, _, ticks = display.ax_.lines
    np.testing.assert_allclose(patients.get_ydata(), X[1:10, 2].mean(axis=0))
    np.testing.assert_allclose(display.errors["ADHD"], X[1:10, 2].std(axis=0, ddof=1) / 3)
    assert ticks.get_xdata().tolist() == [2.5, 3, 3.5, 4, 4.5]


def test_roc_and_reliability_agree_with_scikit_learn(predictions):
    y, proba = predictions
    padded = np.append(y, "ADHD"), np.append(proba, np.nan)  # no result
    roc = RocDisplay.from_predictions(*padded, pos_label="ADHD")
    assert roc.roc_auc == pytest.approx(roc_auc_score(y == "ADHD", proba))
    display = ReliabilityDisplay.from_predictions(*padded, pos_label="ADHD")
    expected = calibration_curve(y, proba, pos_label="ADHD", strategy="quantile")
    np.testing.assert_allclose([display.prob_true, display.prob_pred], expected)
    rare = ReliabilityDisplay.from_predictions(*padded, pos_label="ADHD", prevalence=0.05, n_bins=1)
    assert rare.prob_true == pytest.approx([0.05])


@pytest.mark.parametrize("display", [RocDisplay, ReliabilityDisplay, SubjectDisplay])
def test_the_positive_class_is_never_guessed(display, predictions):
    with pytest.raises(ValueError, match="pos_label"):
        display.from_predictions(*predictions)


def test_a_dot_is_a_subjects_mean_and_any_label_can_be_drawn():
    y, proba = [r"$\no$"] * 3 + ["b"], [0.2, 0.4, np.nan, 0.9]
    display = SubjectDisplay.from_predictions(y, proba, pos_label="b", groups=[1, 1, 2, 3])
    dots = [x for row in display.ax_.collections for x, _ in row.get_offsets()]
    assert dots == pytest.approx([0.3, 0.9])
    assert "1 no result" in display.ax_.get_yticklabels()[0].get_text()
    display.figure_.savefig(io.BytesIO(), format="svg")


def test_predictive_values_follow_bayes_and_come_with_the_sensitivity():
    calls = [1, 1, 1, 1, 0, 1, 0, 0, 0, 0]
    display = PrevalenceDisplay.from_report(
        diagnostic_report([1] * 5 + [0] * 5, calls, prevalence=0.05)
    )
    assert display.ppv[display.prevalences == 0.05] == pytest.approx([4 / 23])
    assert "Sensitivity 80%" in display.ax_.get_title()


@pytest.mark.parametrize("null", [[0.5] * 5, np.arange(40) % 7 / 12, np.linspace(0, 1, 99) ** 2])
def test_every_permutation_is_in_the_histogram(null):
    display = PermutationDisplay(0.8, null, pvalue=0.01).plot()
    assert sum(bar.get_height() for bar in display.ax_.patches) == len(null)
    with pytest.raises(ValueError, match="no permutations"):
        PermutationDisplay(0.8, [], pvalue=np.nan)


def test_a_map_of_four_classes_starts_at_their_chance_level(epochs):
    X, y = epochs(n_classes=4)
    result = channel_accuracy_map(TemporalGPC(), X, y, cv=2, n_permutations=0)
    assert ChannelMapDisplay.from_result(result).baseline == 0.25


def test_a_temporal_map_of_epochs_shows_their_seconds_and_names(epochs):
    X, y = epochs()
    data = mne.EpochsArray(X, mne.create_info(list("abcd"), 10.0, "hbo"), tmin=-1, verbose="error")
    ax = TemporalMapDisplay.from_estimator(TemporalGPC().fit(data, y), data).ax_
    assert ax.get_xlim() == pytest.approx((-1.05, 0.95))
    assert [label.get_text() for label in ax.get_yticklabels()] == list("abcd")


def tick_names(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_bars_keep_their_channel_when_they_are_grouped_by_region():
    regions = ["left", "right", "", "left"]
    ax = ChannelMapDisplay([1, 2, 3, 4], ch_names=list("abcd"), regions=regions).plot().ax_
    height_at = {round(bar.get_center()[0]): bar.get_height() for bar in ax.containers[0]}
    assert tick_names(ax.xaxis) == list("adbc")
    assert [height_at[place] for place in ax.get_xticks()] == [1, 4, 2, 3]
    assert [text.get_text() for text in ax.texts] == ["left", "right"]
    on_probe = ChannelMapDisplay([1, 2, 3, 4], layout=np.eye(4, 2), regions=regions).plot().ax_
    assert [text.get_text() for text in on_probe.get_legend().texts] == ["left", "right"]
    with pytest.raises(ValueError, match="3 regions"):
        ChannelMapDisplay([1, 2, 3, 4], regions=regions[:3])


def test_the_strongest_connections_join_their_channels():
    values, places = np.full((4, 4), 0.1), np.array([[0, 0], [1, 0], [0, 1], [1, 1.0]])
    values[0, 3] = values[3, 0] = -0.9
    np.fill_diagonal(values, 1)
    lines = ConnectionDisplay(values, layout=places, n_shown=1).plot().ax_.collections[-1]
    (curve,), (ink,) = lines.get_segments(), lines.get_colors()
    np.testing.assert_allclose(curve[[0, -1]], places[[0, 3]], atol=1e-12)
    assert ink[2] > ink[0]  # blue
    ax = ConnectionDisplay(values, regions=["a", "b", "b", "a"]).plot().ax_
    assert ax.images[0].get_array()[0, 1] == -0.9
    assert tick_names(ax.xaxis) == ["a", "b"]


def test_a_ranking_shows_the_largest_of_either_sign():
    values = {"small": 0.1, "absent": np.nan, "negative": -0.8, "positive": 0.5}
    ax = RankingDisplay(values, marked=[0, 0, 0, 1], n_shown=2).plot().ax_
    assert tick_names(ax.yaxis) == ["negative", "positive"]
    assert [(bar.get_width(), bar.get_lw() > 0) for bar in ax.patches] == [(-0.8, 0), (0.5, 1)]
    assert "absent" not in tick_names(RankingDisplay(values).plot().ax_.yaxis)


def test_a_predicted_score_stands_above_the_observed_one_with_its_interval():
    ax = ScoreDisplay([10, 20], [12, 15], std=[1, 2], name="HAM-D").plot().ax_
    intervals, dots = ax.collections
    np.testing.assert_array_equal(dots.get_offsets(), [[10, 12], [20, 15]])
    np.testing.assert_allclose(intervals.get_segments()[1], [[20, 11.08], [20, 18.92]], atol=1e-3)
    assert ax.get_xlabel() == "Observed HAM-D"


def test_terms_comparisons_and_curves_show_their_results(data):
    X, y = data
    model = OptodeMultiKernelGPC(kernel="auto").fit(X, y)
    ax = RankingDisplay.from_estimator(model).ax_
    widths = [bar.get_width() for bar in ax.patches]
    assert dict(zip(tick_names(ax.yaxis), widths, strict=True)) == model.term_weights_

    models = {"all": OptodeMultiKernelGPC(), "noise": OptodeMultiKernelGPC()}
    result = compare_models(models, {"all": X, "noise": X[:, :2]}, y, pos_label="ADHD")
    ax, row = ComparisonDisplay.from_result(result).ax_, result.differences.loc["noise", "auc"]
    assert ax.lines[0].get_xdata().tolist() == [row["estimate"]]
    assert ax.collections[0].get_segments()[0][:, 0].tolist() == [row["lower"], row["upper"]]

    curve = decision_curve(y, model.predict_proba(X)[:, 0], pos_label="ADHD")
    line = DecisionCurveDisplay(curve).plot().ax_.lines[0]
    np.testing.assert_array_equal(line.get_xydata(), curve["model"].reset_index())

    curve = subject_learning_curve(models["all"], X, y, cv=5)
    ax = LearningCurveDisplay(curve).plot().ax_
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), curve["estimate"].reset_index())
    assert ax.get_ylabel() == "AUC"
