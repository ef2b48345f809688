"""Studies that are already cut into epochs: an MNE epochs file, or our ``.npz``."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sklearn_fnirs.io import _mne
from sklearn_fnirs.io._cohort import bad_channels, positions_of
from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._participants import (
    FROM_EVENTS,
    SUBJECT_COLUMNS,
    choose_label,
    covariate_frame,
    merge_spellings,
    split_covariates,
)
from sklearn_fnirs.io._recipe import SOURCES, Recipe
from sklearn_fnirs.io._recording import UNSTATED, listing
from sklearn_fnirs.io._signal import filter_for, sample_at, too_large
from sklearn_fnirs.io._study import NPZ_VERSION, Study
from sklearn_fnirs.io._table import column_key, first_of
from sklearn_fnirs.io._text import MISSING, clean
from sklearn_fnirs.preprocessing._time import observed_mean, subtract_baseline, within

Columns = dict[str, list[str]]
_NOT_COLUMNS = ("X", "ch_names", "positions", "informative", "times")


def _texts(values: Any) -> list[str]:
    cells = [v.decode(errors="replace") if isinstance(v, bytes) else v for v in np.ravel(values)]
    return [clean("" if cell is None else str(cell)) for cell in cells]


def _read_npz(path: Path) -> tuple[dict[str, Any], Columns]:
    try:
        with path.open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise ValueError(
            f"{path} is damaged, or holds Python objects, which are unsafe to load. Save it again "
            "with numpy.savez, with text as arrays of str."
        ) from error
    if absent := [name for name in ("X", "sfreq") if name not in arrays]:
        raise ValueError(f"{path} has no array {absent[0]!r}. Found: {listing(list(arrays))}.")
    X = np.asarray(arrays["X"])
    if X.ndim != 3 or not X.size or X.dtype.kind not in "iuf" or np.isinf(X).any():
        raise ValueError(
            f"{path}: X must be numbers or NaN of shape (n_samples, n_channels, n_times); it is "
            f"{X.dtype} of shape {X.shape}, or holds infinity."
        )
    numbers = {}
    for name, default in {"sfreq": 0, "tmin": 0, "format_version": 1}.items():
        value = np.ravel(arrays.pop(name, default))
        if value.shape != (1,) or value.dtype.kind not in "iuf" or not np.isfinite(value[0]):
            raise ValueError(f"{path}: {name} must be one number.")
        numbers[name] = float(value[0])
    if numbers.pop("format_version") > NPZ_VERSION:
        raise ValueError(f"{path} was written by a later release. Update sklearn-fnirs.")
    names = _texts(arrays.get("ch_names", [f"CH{number + 1}" for number in range(X.shape[1])]))
    if not len(set(names)) == len(names) == X.shape[1] or numbers["sfreq"] <= 0:
        raise ValueError(f"{path}: it needs {X.shape[1]} different ch_names and a positive sfreq.")
    positions = arrays.get("positions")
    if positions is not None and (positions.shape, positions.dtype.kind in "iuf") != (
        (len(names), 2),
        True,
    ):
        raise ValueError(f"{path}: positions must be numbers of shape ({len(names)}, 2).")
    unit = str(arrays.pop("unit", UNSTATED))
    columns = {}
    for name, values in arrays.items():
        if name not in _NOT_COLUMNS and np.shape(values) in [(len(X),), (len(X), 1)]:
            columns[{"y": "label", "groups": "subject"}.get(name, column_key(name))] = _texts(
                values
            )
        elif name in ("y", "groups", "condition"):
            raise ValueError(f"{path}: {name} has shape {values.shape}; X has {len(X)} samples.")
    fields = {"X": X.astype(np.float64), "ch_names": names, "positions": positions, **numbers}
    return fields | {"acquisition": {"unit": unit, "filters": {}}}, columns


def _read_fif(path: Path) -> tuple[dict[str, Any], Columns]:
    epochs, metadata = _mne.read_epochs(path)
    first, X = epochs[0], np.array([epoch.data for epoch in epochs])
    X[np.isinf(X) | np.isin(first.names, list(first.bads))[:, None]] = np.nan
    columns = {} if metadata is None else {column_key(k): _texts(v) for k, v in metadata.items()}
    columns.setdefault("condition", [str(epoch.condition) for epoch in epochs])
    fields = {"X": X, "ch_names": first.names, "sfreq": first.sfreq, "tmin": first.start}
    fields["positions"] = positions_of([first], first.names)
    return fields | {"acquisition": {"unit": first.unit, "filters": first.filters}}, columns


def _plan(fields: dict[str, Any], times: Any, options: Preprocessing, label: str | None) -> Recipe:
    options.require_no_continuous_step(SOURCES["epochs"])
    kinds = {None: [""], "both": ["hbo", "hbr"]}.get(options.chromophore, [options.chromophore])
    names = [n for n in fields["ch_names"] if any(str(kind) in n.lower() for kind in kinds)]
    if not names:
        raise ValueError(f"No channel's name says {options.chromophore}. Leave chromophore out.")
    times = times[within(times, options.window)] if options.window else times
    options = replace(
        options, baseline=options.baseline or (), mean_correction=bool(options.mean_correction)
    )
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
    fields, columns = _read_npz(path) if from_npz else _read_fif(path)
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
