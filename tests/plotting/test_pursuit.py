import matplotlib.pyplot as plt
import nibabel
import numpy as np
import pytest

from sklearn_fnirs import ProjectionPursuitClassifier
from sklearn_fnirs.model_selection import pursuit_comparison, pursuit_control_draws, pursuit_sweep
from sklearn_fnirs.plotting import EndPointDisplay, PursuitRatesDisplay

MODEL, OPTIONS = ProjectionPursuitClassifier(cv=3), {"n_components": [2, 10], "cv": 3}


@pytest.fixture
def cohort():
    X, y = np.random.default_rng(0).normal(size=(45, 4, 5, 6)), np.arange(45) % 3 == 0
    X[y, :, :, 4] += 0.8
    yield X.reshape(45, -1), y
    plt.close("all")


def test_lines_are_the_rates_of_the_sweep(cohort):
    sweep = pursuit_sweep(MODEL, *cohort, **OPTIONS)
    axes = PursuitRatesDisplay.from_result(sweep).axes_
    for ax, rates in zip(axes, [sweep.detection, sweep.false_alarm, sweep.overall], strict=True):
        assert [list(bars[0].get_ydata()) for bars in ax.containers] == rates.T.tolist()
    with pytest.raises(ValueError, match="must be one of"):
        PursuitRatesDisplay.from_result(sweep, false_alarm_rate=0.15)


def test_names_stay_text(cohort):
    X, y = cohort
    result = pursuit_comparison(MODEL, {r"$\bad$": X, "_other": -X}, y, **OPTIONS)
    display = PursuitRatesDisplay.from_result(result)
    display.figure_.canvas.draw()
    assert len(display.axes_[2].get_legend().get_texts()) == 3


def test_draws_are_one_line_with_error_bars(cohort):
    draws = pursuit_control_draws(MODEL, *cohort, n_draws=3, **OPTIONS)
    (bars,) = PursuitRatesDisplay.from_result(draws, false_alarm_rate=0.2).axes_[0].containers
    expected = np.mean([sweep.detection[:, 1] for sweep in draws.values()], axis=0)
    np.testing.assert_allclose(bars[0].get_ydata().astype(float), expected)
    assert bars.has_yerr


def test_patients_end_point_is_on_top_in_the_slice_that_differs(cohort):
    X, y = cohort
    model = ProjectionPursuitClassifier(pos_label="ADHD").fit(X, np.where(y, "ADHD", "control"))
    display = EndPointDisplay.from_estimator(
        model, nibabel.Nifti1Image(np.ones((4, 5, 6)), np.eye(4))
    )
    top, middle, bottom = (
        ax.images[0].get_array().mean() for ax in display.axes_[:, display.slices.index(4)]
    )
    assert top > middle > bottom
    assert display.axes_[0, 0].get_ylabel() == "ADHD (positive)"
