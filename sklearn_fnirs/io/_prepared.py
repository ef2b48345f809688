"""From epochs that are already cut, or a table of features, to their study."""

from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._formats.units import haemoglobin_unit
from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._recipe import SOURCES, Recipe
from sklearn_fnirs.io._recording import UNSTATED, listing
from sklearn_fnirs.io._signals.filters import sample_at
from sklearn_fnirs.io._signals.rest import common_length
from sklearn_fnirs.io._signals.signal import filter_for, too_large
from sklearn_fnirs.io._study import Study
from sklearn_fnirs.io._tables.epoch_files import Prepared
from sklearn_fnirs.io._tables.features import (
    copies_of_target,
    find_features,
    match_features,
    row_counters,
)
from sklearn_fnirs.io._tables.people import FROM_EVENTS, People, Request, read_people
from sklearn_fnirs.io._tables.table import first_of
from sklearn_fnirs.preprocessing._time import observed_mean, subtract_baseline, within

_FOR_FEATURES = {"features", "session", "change", "conditions", "exclude_channels", "unit", "paper"}


def load_prepared(data: Prepared, request: Request) -> tuple[Study, People]:
    """Return the study in one file, and whose its rows are. Nothing is averaged."""
    path, recipe = data.path, request.recipe
    if request.options.unit and data.unit == UNSTATED:
        unit, factor = haemoglobin_unit(request.options.unit) or (request.options.unit, 1)
        data = replace(data, unit=unit, X=data.X * factor)
    # The first release took a table for epochs of one point, and its models still do.
    is_table = data.X.shape[2] == 1 and (
        recipe is None or recipe.source != "epochs" or recipe.n_times > 1
    )
    source = "features" if is_table else "epochs"
    if recipe and recipe.source != source:
        raise ValueError(
            f"{path} holds {SOURCES[source]}, but the study was made from "
            f"{SOURCES[recipe.source]}. Pass those, so that they are preprocessed in the same way."
        )
    people, condition = _choose_rows(data, request, is_table)
    data = replace(data, X=data.X[data.cells.index.get_indexer(people.rows.index)])
    if is_table:
        recipe = recipe or _plan_features(data, people, request)
        order = find_features(path, data.ch_names, recipe.ch_names)
        X, condition = data.X[:, order], np.full(len(condition), "")
    else:
        recipe = recipe or _plan_epochs(data, request.options)
        _check_epochs(data, recipe, people.notes)
        order = [data.ch_names.index(name) for name in recipe.ch_names]
        X = _resample(data.X[:, order], data, recipe)
    rejected = too_large(X, request.options.reject_amplitude)
    X[rejected] = np.nan
    if recipe.preprocessing.mean_correction:
        X -= observed_mean(X)
    labels, subjects = (people.rows[name].to_numpy(dtype=str) for name in ("label", "subject"))
    if request.recipe is None:
        recipe = replace(recipe, classes=sorted(set(labels.tolist()) - {""}))
    tallied = np.where(labels == "", "all", labels)
    study = Study(
        X=X,
        y=labels if labels[0] else None,
        groups=subjects,
        condition=condition,
        ch_names=list(recipe.ch_names),
        positions=None if data.positions is None else data.positions[order],
        sfreq=recipe.sfreq,
        tmin=recipe.tmin,
        recipe=recipe.to_dict(),
        quality={
            "notes": data.notes,
            "rejections": {
                name: {
                    "blocks": int((tallied == name).sum()),
                    "rejected": int(rejected[tallied == name].sum()),
                }
                for name in np.unique(tallied).tolist()
            },
            "subjects": {name: {"sfreq": data.sfreq, "blocks": []} for name in subjects.tolist()},
        },
    )
    if request.recipe is None and (regions := data.saved.get("regions")):
        study.recipe["regions"] = [regions[at] for at in order]
    return study, people


def _choose_rows(data: Prepared, request: Request, is_table: bool) -> tuple[People, Any]:
    """Return the rows of the visits and conditions asked for, and their conditions."""
    cells, asked = data.cells, request.options.conditions
    if request.label == FROM_EVENTS and FROM_EVENTS not in cells:
        raise ValueError(f"{data.path} names no conditions to take labels from.")
    task = first_of(cells, ["condition", "task"] if is_table else ["condition"])
    people = read_people(data.path, cells, request, [task])
    rows = people.rows
    condition = cells.loc[rows.index, task] if task else rows["visit"].str[:0]
    # Labels that are not predicted still tell a subject's rows apart.
    labels = people.covariates.get("label", condition)
    if not condition.any() and labels.groupby(rows["subject"]).nunique().max() > 1:
        condition = cells.loc[rows.index, "label"]
    named = condition if condition.any() else rows["label"]
    if asked and named.any():
        keep = named.isin(asked).to_numpy()
        if not keep.any() or (request.recipe is None and set(asked) - set(named)):
            found = listing(sorted(set(named)))
            raise ValueError(f"{data.path} lacks one of {list(asked)}; found: {found}.")
        people, condition = people.take(keep), condition[keep]
    if is_table and (n := condition.groupby([rows["subject"], rows["label"]]).nunique()).max() > 1:
        raise ValueError(
            f"{data.path}: subject {n.idxmax()[0]} has a row for each of several tasks "  # type: ignore[index]
            f"({listing(condition.unique())}). Choose one with --condition, or give each task its "
            "own columns."
        )
    return people, condition.to_numpy(dtype=str)


def _plan_features(data: Prepared, people: People, request: Request) -> Recipe:
    options = request.options
    if idle := sorted({k for k, v in options.changed().items() if v} - _FOR_FEATURES):
        raise ValueError(f"{idle[0]} is for signals, and {data.path} holds features. Leave it out.")
    # A spreadsheet's reader has already chosen its columns.
    patterns = options.features if data.path.suffix.lower() == ".npz" else None
    names = options.kept_channels(match_features(data.path, data.ch_names, patterns))
    X = data.X[:, find_features(data.path, data.ch_names, names), 0]
    if (copies := copies_of_target(X, people, request.score is not None) | row_counters(X)).any():
        people.notes.append(
            f"Left out of the features, as a copy of {people.target!r} or the row's number: "
            f"{listing(np.array(names)[copies])}."
        )
        names = np.array(names)[~copies].tolist()
    if not names:
        raise ValueError(f"{data.path}: its features only restate {people.target!r}.")
    options = replace(options, baseline=(), mean_correction=False)
    return Recipe("features", options, None, [], names, 1.0, 0.0, 1, data.acquisition)


def _plan_epochs(data: Prepared, options: Preprocessing) -> Recipe:
    if options.features:
        raise ValueError(f"{data.path} holds signals, not a table. Leave --features out.")
    options = options.for_prepared(SOURCES["epochs"])
    kinds = {None: [""], "both": ["hbo", "hbr"]}.get(options.chromophore, [options.chromophore])
    names = options.kept_channels(data.ch_names)
    names = [n for n in names if any(str(kind) in n.lower() for kind in kinds)]
    if not names:
        raise ValueError(f"No channel's name says {options.chromophore}. Leave chromophore out.")
    times = data.times[within(data.times, options.window)] if options.window else data.times
    if options.preset == "rest" and not options.window:  # shorter recordings are padded with NaN
        recorded = np.asarray(~np.isnan(data.X).all(axis=1))
        lengths = len(times) - recorded[:, ::-1].argmax(axis=1)
        times = times[: round(common_length((lengths / data.sfreq).tolist()) * data.sfreq)]
    grid = data.sfreq, float(times[0]), len(times)
    return Recipe("epochs", options, None, [], names, *grid, data.acquisition)


def _check_epochs(data: Prepared, recipe: Recipe, notes: list[str]) -> None:
    """Refuse epochs that cannot be put on the recipe's channels and times."""
    names, sfreq, times, targets = data.ch_names, data.sfreq, data.times, recipe.times
    compared = recipe.ch_names if set(recipe.ch_names) <= set(names) else names
    cause = recipe.montage_mismatch(compared) or recipe.mismatch(data.acquisition, sfreq)
    short = max(times[0] - targets[0], targets[-1] - times[-1]) > 1 / sfreq
    if not cause and short and recipe.kind != "continuous":
        cause = f"its epochs do not cover the study's {targets[0]:g} to {targets[-1]:g} s."
    if cause:
        raise ValueError(f"{data.path}: {cause}")
    if names != recipe.ch_names:
        notes.append("Channels were chosen and ordered by name.")
    if abs(sfreq / recipe.sfreq - 1) > 1e-3:
        notes.append(f"Resampled from {sfreq:.4g} to {recipe.sfreq:.4g} Hz.")


def _resample(X: Floats, data: Prepared, recipe: Recipe) -> Floats:
    rows = filter_for(X.reshape(-1, X.shape[2]), data.sfreq, recipe)
    rows = subtract_baseline(rows, data.times, recipe.preprocessing.baseline or ())
    return sample_at(rows, data.times, recipe.times).reshape(*X.shape[:2], -1)
