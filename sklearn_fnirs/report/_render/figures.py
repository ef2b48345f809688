"""The report's figures, as images that a page can embed."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sklearn_fnirs import plotting
from sklearn_fnirs.feature_selection import AnovaTimeSelector
from sklearn_fnirs.io._recording import UNSTATED
from sklearn_fnirs.plotting._display import colour, plain
from sklearn_fnirs.report._workflow.analysis import Analysis

_STYLE = {
    "font.size": 10,
    "legend.fontsize": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "svg.fonttype": "none",  # the browser's fonts have every script that a label may be in
    "svg.hashsalt": "sklearn-fnirs",
}
_SIZE = (4.6, 3.2)
Draw = Callable[..., Any]


def make_figures(analysis: Analysis) -> dict[str, Any]:
    """Return each figure as a data URL; under ``courses`` and ``maps``, a list of them."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figures: dict[str, Any] = {
            name: _render(draw) for name, draw in _performance(analysis).items()
        }
        return figures | _channels(analysis) | _time(analysis)


def _render(draw: Draw, size: tuple[float, float] = _SIZE) -> str:
    figure, file = Figure(figsize=size, layout="constrained"), io.BytesIO()
    draw(ax=figure.subplots())
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"


def _performance(analysis: Analysis) -> dict[str, Draw]:
    test, design = analysis.test, analysis.plan.design
    y, binary = test.y_true, len(design.classes) == 2

    def each_class(display: Any, ax: Axes, **options: Any) -> None:
        for name in [design.focus] if binary else design.classes:
            proba = test.class_proba[:, test.classes.tolist().index(name)]
            ink = colour(design.classes.index(name))
            display.from_predictions(y, proba, pos_label=name, ax=ax, color=ink, **options)

    def subjects(ax: Axes) -> None:
        own = test.class_proba[np.arange(len(y)), test.classes.searchsorted(y)]
        plotting.SubjectDisplay.from_predictions(
            y,
            test.proba if binary else own,
            pos_label=design.focus,
            groups=test.subjects,
            labels=design.classes,
            threshold=1 / len(design.classes),
            ax=ax,
        )
        if not binary:
            ax.set_xlabel("Probability of the true class")

    draws: dict[str, Draw] = {
        "subjects": subjects,
        "roc": partial(each_class, plotting.RocDisplay),
        "reliability": partial(
            each_class, plotting.ReliabilityDisplay, prevalence=1 / len(design.classes)
        ),
    }
    if analysis.plan.permutations:
        draws["permutations"] = partial(plotting.PermutationDisplay.from_result, test)
    if design.positive is not None:
        report = test.report(prevalence=analysis.plan.options.prevalence or 0.5, confidence=None)
        draws["prevalence"] = partial(plotting.PrevalenceDisplay.from_report, report)
    return draws


def _channels(analysis: Analysis) -> dict[str, str]:
    study, display = analysis.study, plotting.ChannelMapDisplay
    size = (4.6, 3.2)
    if study.positions is not None:
        width, height = np.ptp(study.positions, axis=0)
        size = (4.6, float(np.clip(1.2 + 4.2 * height / (width or 1e-9), 2, 4.6)))
    chance = 1 / len(analysis.plan.design.classes)
    draws = {
        "accuracy": partial(display.from_result, analysis.accuracy_map, chance=chance),
        "weights": partial(display.from_estimator, analysis.fitted, ch_names=study.ch_names),
    }
    return {
        name: _render(partial(draw, layout=study.positions), size) for name, draw in draws.items()
    }


def _time(analysis: Analysis) -> dict[str, list[dict[str, str]]]:
    """Return the best channel's time courses and the classifier's maps, for each condition."""
    study, samples, design = analysis.study, analysis.samples, analysis.plan.design
    best = int(np.nan_to_num(analysis.accuracy_map.accuracy).argmax())
    unit = study.recipe["acquisition"].get("unit", UNSTATED)
    courses, maps = [], []

    def course(X: Any, ax: Axes) -> None:
        plotting.TimeCourseDisplay.from_data(
            X,
            samples.y,
            groups=samples.subjects,
            labels=design.classes,
            times=study.times,
            selected=AnovaTimeSelector(min_features=0).fit(X, samples.y).get_support(),
            ax=ax,
        )
        ax.set_ylabel(plain(study.ch_names[best] + ("" if unit == UNSTATED else f" ({unit})")))

    for index, name in enumerate(design.conditions or [""]):
        own = np.s_[..., index * len(study.times) : (index + 1) * len(study.times)]
        about = {"condition": name, "channel": study.ch_names[best]}
        courses.append(about | {"image": _render(partial(course, samples.X[:, best][own]))})
        if (whole := analysis.maps) is not None:
            part = replace(whole, w_map=whole.w_map[own], g_map=whole.g_map[own])
            for kind in "gw":
                display = plotting.TemporalMapDisplay(
                    part, kind=kind, times=study.times, ch_names=study.ch_names
                )
                maps.append(about | {"kind": kind, "image": _render(display.plot, (4.6, 3.6))})
    return {"courses": courses, "maps": maps}
