"""Which figures an evaluation has."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from sklearn_fnirs.io._recording import UNSTATED
from sklearn_fnirs.report._render import figures
from sklearn_fnirs.report._render.answer import MEASURE_NAMES
from sklearn_fnirs.report._render.figures import Picture
from sklearn_fnirs.report._render.nouns import target
from sklearn_fnirs.report._workflow.analysis import Analysis
from sklearn_fnirs.report._workflow.associations import Associations
from sklearn_fnirs.report._workflow.options import ALPHA

Pictures = dict[str, Picture]


def make_pictures(analysis: Analysis) -> Pictures:
    """Return the figures that apply, by the name of their files."""
    pictures = figures.performance_figures(analysis.performance)
    if analysis.n_permutations:
        pictures["permutations"] = figures.permutations(analysis.test)
    baselines = analysis.comparisons["baselines"]
    label, chance = MEASURE_NAMES[baselines.measure], 0.0 if analysis.design.score else 0.5
    table = pd.DataFrame(map(asdict, baselines.models)).set_index("name")
    pictures["baselines"] = figures.comparison(table, label=label, chance=chance)
    if (curve := analysis.learning_curve) is not None:
        pictures["learning_curve"] = figures.learning_curve(curve, label=label, chance=chance)
    return pictures | _locations(analysis) | _time(analysis)


def _locations(analysis: Analysis) -> Pictures:
    study, locations, pictures = analysis.study, analysis.locations, {}
    channels, names, regions = locations.channels, study.ch_names, study.regions
    values, marked = channels[locations.measure], channels["significant"].to_numpy()
    label, floor = f"Rank correlation with {target(analysis)}", 0.0
    if len(analysis.design.classes) == 2:
        label = f"Rank correlation with {analysis.design.focus}"
    if study.kind == "features":
        pictures["features"] = figures.ranking(values, label=label, significant=marked)
        if study.positions is None:
            return pictures
        values, label = values.abs(), "Size of the rank correlation"
    elif isinstance(found := locations.result, Associations):
        pictures["connections"] = figures.connections(
            found.correlation,
            names,
            study.positions,
            label=label,
            significant=found.pvalue_corrected <= ALPHA,
            regions=regions,
        )
        label = "Root mean square correlation"
    elif analysis.design.score:
        label = "Correlation, predicted with observed"
    else:
        label, floor = "Balanced accuracy", analysis.guessing
    pictures["channels"] = figures.channel_map(
        values,
        names,
        study.positions,
        label=label,
        floor=floor,
        significant=marked,
        regions=regions,
    )
    if study.kind != "features":
        pictures["weights"] = figures.channel_map(
            channels["weight"], names, study.positions, label="Share of the weight", regions=regions
        )
    return pictures


def _time(analysis: Analysis) -> Pictures:
    """Return the best channel's time courses and the classifier's maps, for each condition."""
    study, samples, design, pictures = analysis.study, analysis.samples, analysis.design, {}
    if study.kind != "responses" or design.score:
        return {}
    best, times = analysis.locations.ranking.index[0], study.times
    unit = study.recipe["acquisition"].get("unit", UNSTATED)
    label = f"{best} ({'unit not stated' if unit == UNSTATED else unit})"
    for index in range(len(design.conditions) or 1):
        own = np.s_[..., index * len(times) : (index + 1) * len(times)]
        course = samples.X[:, study.ch_names.index(best)][own]
        pictures[f"time_course_{index + 1}"] = figures.time_course(
            course, samples.y, samples.subjects, design.classes, times, label=label
        )
        if whole := analysis.maps:
            part = replace(whole, w_map=whole.w_map[own], g_map=whole.g_map[own])
            for kind in "gw":
                picture = figures.temporal_map(part, kind, times, study.ch_names, unit)
                pictures[f"{kind}_map_{index + 1}"] = picture
    return pictures
