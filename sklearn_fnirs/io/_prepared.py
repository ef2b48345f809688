"""From epochs that are already cut to their study."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sklearn_fnirs.io._cohort import bad_channels
from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._recipe import SOURCES, Recipe
from sklearn_fnirs.io._recording import listing
from sklearn_fnirs.io._signals.filters import sample_at
from sklearn_fnirs.io._signals.signal import filter_for, too_large
from sklearn_fnirs.io._study import Study
from sklearn_fnirs.io._tables.epoch_files import read_fif, read_npz
from sklearn_fnirs.io._tables.participants import (
    FROM_EVENTS,
    SUBJECT_COLUMNS,
    choose_label,
    covariate_frame,
    merge_spellings,
    refuse_names,
    split_covariates,
)
from sklearn_fnirs.io._tables.table import first_of
from sklearn_fnirs.io._text import MISSING
from sklearn_fnirs.preprocessing._time import observed_mean, subtract_baseline, within


def _plan(fields: dict[str, Any], times: Any, options: Preprocessing, label: str | None) -> Recipe:
    options = options.for_prepared(SOURCES["epochs"])
    kinds = {None: [""], "both": ["hbo", "hbr"]}.get(options.chromophore, [options.chromophore])
    names = options.kept_channels(fields["ch_names"])
    names = [n for n in names if any(str(kind) in n.lower() for kind in kinds)]
    if not names:
        raise ValueError(f"No channel's name says {options.chromophore}. Leave chromophore out.")
    times = times[within(times, options.window)] if options.window else times
    grid = fields["sfreq"], float(times[0]), len(times)
    return Recipe("epochs", options, label, [], names, *grid, fields["acquisition"])


def _apply(fields: dict[str, Any], times: Any, recipe: Recipe, path: Path, notes: list[str]) -> Any:
    """Return the epochs on the recipe's channels and times."""
    names, sfreq, targets = fields["ch_names"], fields["sfreq"], recipe.times
    if recipe.source != "epochs":
        raise ValueError(
            f"{path} holds prepared epochs, but the study was made from {SOURCES[recipe.source]}. "
            "Pass those, so that they are preprocessed in the same way."
        )
    shared = [name for name in names if name in recipe.ch_names]
    compared = shared if len(shared) == len(recipe.ch_names) else names
    cause = recipe.montage_mismatch(compared) or recipe.mismatch(fields["acquisition"], sfreq)
    if not cause and max(times[0] - targets[0], targets[-1] - times[-1]) > 1 / sfreq:
        cause = f"its epochs do not cover the study's {targets[0]:g} to {targets[-1]:g} s."
    if cause:
        raise ValueError(f"{path}: {cause}")
    if names != recipe.ch_names:
        notes.append("Channels were chosen and ordered by name.")
    if abs(sfreq / recipe.sfreq - 1) > 1e-3:
        notes.append(f"Resampled from {sfreq:.4g} to {recipe.sfreq:.4g} Hz.")
    X = fields["X"][:, [names.index(name) for name in recipe.ch_names]]
    rows = filter_for(X.reshape(-1, len(times)), sfreq, recipe)
    rows = subtract_baseline(rows, times, recipe.preprocessing.baseline or ())
    return sample_at(rows, times, targets).reshape(*X.shape[:2], -1)


def load_prepared(
    path: Path, options: Preprocessing, label: str | None, recipe: Recipe | None
) -> Study:
    """Return the study in one file. Rows are kept as they are: nothing is averaged."""
    from_npz = path.suffix.lower() == ".npz"
    notes: list[str] = []
    fields, columns = read_npz(path) if from_npz else read_fif(path)
    column = choose_label(columns, label, optional=recipe is not None)
    if column is None and not from_npz and recipe is None:
        column = FROM_EVENTS
    if column == FROM_EVENTS and column not in columns:
        raise ValueError(f"{path} names no conditions to take labels from.")
    n_samples, subject = len(fields["X"]), first_of(columns, SUBJECT_COLUMNS)
    for name in filter(None, (column, subject)):
        if empty := [row for row, cell in enumerate(columns[name]) if cell.lower() in MISSING]:
            raise ValueError(f"{path}: no {name} in rows {listing(empty)}. Fill in every row.")
    groups = np.array(columns.pop(subject) if subject else range(1, n_samples + 1)).astype(str)
    refuse_names(groups, path)
    condition = np.array(columns.get("condition", [""] * n_samples))
    spelling = merge_spellings(columns[column] if column else [], recipe.classes if recipe else ())
    y = np.array([spelling[cell] for cell in columns[column]]) if column else None
    keep = np.ones(n_samples, dtype=bool)
    if options.conditions and (condition.any() or y is not None):
        named = condition if condition.any() or y is None else y
        keep = np.isin(named, options.conditions)
        if not keep.any() or (recipe is None and set(options.conditions) - set(named)):
            found = listing(np.unique(named))
            raise ValueError(f"{path} lacks one of {list(options.conditions)}; found: {found}.")
    times = fields["tmin"] + np.arange(fields["X"].shape[2]) / fields["sfreq"]
    classes = [] if y is None else np.unique(y[keep]).tolist()
    recipe = recipe or replace(_plan(fields, times, options, column), classes=classes)
    X = _apply(fields | {"X": fields["X"][keep]}, times, recipe, path, notes)
    rejected = too_large(X, options.reject_amplitude)
    X[rejected] = np.nan
    if options.mean_correction:
        X -= observed_mean(X)
    others = {c: cells for c, cells in columns.items() if c not in (column, "label", "condition")}
    kept, personal = split_covariates(others, len(set(groups)))
    covariates = [{name: columns[name][row] for name in kept} for row in np.flatnonzero(keep)]
    groups, y = groups[keep], None if y is None else y[keep]
    tallied = np.full(len(X), "all") if y is None else y
    order = [fields["ch_names"].index(name) for name in recipe.ch_names]
    return Study(
        X=X,
        y=y,
        groups=groups,
        condition=condition[keep],
        ch_names=list(recipe.ch_names),
        positions=None if fields["positions"] is None else fields["positions"][order],
        sfreq=recipe.sfreq,
        tmin=recipe.tmin,
        covariates=covariate_frame(covariates, notes),
        recipe=recipe.to_dict(),
        quality={
            "notes": notes,
            "subjects_named": subject is not None,
            "ignored_columns": personal,
            "rejections": {
                name: {
                    "blocks": int((tallied == name).sum()),
                    "rejected": int(rejected[tallied == name].sum()),
                }
                for name in np.unique(tallied).tolist()
            },
            "subjects": {
                name: {
                    "sfreq": fields["sfreq"],
                    "bad_channels": bad_channels(X[groups == name], recipe.ch_names),
                    "blocks": [],
                }
                for name in dict.fromkeys(groups.tolist())
            },
        },
    )
