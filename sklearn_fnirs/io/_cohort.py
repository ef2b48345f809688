"""From a roster to its study, with one subject's recordings in memory at a time."""

from collections.abc import Callable, Sequence
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np

from sklearn_fnirs._utils.layouts import flatten_positions
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._recipe import Recipe
from sklearn_fnirs.io._recording import Recording, listing, pair_of
from sklearn_fnirs.io._signals.notes import alignment_notes, block_notes
from sklearn_fnirs.io._signals.plan import Outline
from sklearn_fnirs.io._signals.rest import REST, SHORTEST_REST
from sklearn_fnirs.io._signals.shelf import Shelf
from sklearn_fnirs.io._signals.signal import available_channels, clean, cut
from sklearn_fnirs.io._signals.survey import place, survey
from sklearn_fnirs.io._study import Study
from sklearn_fnirs.io._tables.participants import Roster
from sklearn_fnirs.io._tables.people import FROM_EVENTS
from sklearn_fnirs.preprocessing._time import observed_mean

Progress = Callable[[int, int], None]


class _Processed(NamedTuple):
    """An entry's row for each condition, and the record of its blocks and of each run's quality."""

    rows: dict[str, Floats]
    blocks: list[dict[str, Any]]
    measures: list[dict[str, float | None]]


def _process(outline: Outline, recipe: Recipe, shelf: Shelf) -> _Processed:
    options, blocks, measures = recipe.preprocessing, [], []
    epochs: dict[str, list[Floats]] = {name: [] for name in options.conditions or [REST]}
    for run in outline.runs:
        if not (placed := place(run, recipe)):
            continue
        data, measured = clean(shelf.take(run), recipe)
        measures.append(measured)
        for block, epoch in cut(data, run, placed, recipe):
            blocks.append({k: v for k, v in block._asdict().items() if k != "baseline"})
            if epoch is not None:
                epochs[block.condition].append(epoch)
    present = {block["condition"] for block in blocks}
    combine = _joined if recipe.kind == "continuous" else _averaged
    missing = np.full((len(recipe.ch_names), recipe.n_times), np.nan)
    rows = {
        name: combine(own, recipe) if own else missing
        for name, own in epochs.items()
        if recipe.every_condition or name in present
    }
    if options.mean_correction:
        rows = {name: row - observed_mean(row) for name, row in rows.items()}
    return _Processed(rows, blocks, measures)


def _averaged(epochs: list[Floats], _: Recipe) -> Floats:
    return observed_mean(np.array(epochs), axis=0)[0]


def _joined(stretches: list[Floats], recipe: Recipe) -> Floats:
    """Return stretches of rest end to end, cut or padded to the study's length."""
    row = np.hstack(stretches)[:, max(0, round(recipe.tmin * recipe.sfreq)) :][:, : recipe.n_times]
    row = np.pad(row, [(0, 0), (0, recipe.n_times - row.shape[1])], constant_values=np.nan)
    too_little = _seconds(row, recipe) < min(SHORTEST_REST, recipe.n_times / recipe.sfreq) / 2
    return row * np.nan if too_little else row


def _seconds(row: Floats, recipe: Recipe) -> float:
    return float((~np.isnan(row).all(axis=0)).sum() / recipe.sfreq)


def _records(
    processed: Sequence[tuple[Outline, _Processed]], recipe: Recipe
) -> dict[str, dict[str, Any]]:
    """Return what there is to say about the quality of each subject's recordings."""
    by_subject: dict[str, list[tuple[Outline, _Processed]]] = {}
    for outline, result in processed:
        by_subject.setdefault(outline.entry.subject, []).append((outline, result))
    records = {}
    for subject, own in by_subject.items():
        rows = [row for _, result in own for row in result.rows.values()]
        runs = [measured for _, result in own for measured in result.measures]
        records[subject] = record = {
            "sfreq": own[0][0].runs[0].sfreq,
            "blocks": [block for _, result in own for block in result.blocks],
        }
        for name in runs[0]:
            values = [value for run in runs if (value := run[name]) is not None]
            record[name] = float(np.mean(values)) if values else None
        if recipe.kind == "continuous":
            record["seconds"] = sum(_seconds(row, recipe) for row in rows)
            in_task = any(outline.holds_task(recipe.preprocessing) for outline, _ in own)
            record["task_marks"] = in_task and not recipe.during_task
    return records


def load_cohort(
    roster: Roster, options: Preprocessing, recipe: Recipe | None, progress: Progress | None
) -> Study:
    """Return the study of a roster."""
    done = iter(range(1, 2 * len(roster.entries) + 1))

    def step() -> None:
        if progress:
            progress(next(done), 2 * len(roster.entries))

    processed = []
    with TemporaryFile() as file:
        outlines, recipe = survey(roster, options, recipe, shelf := Shelf(file), step)
        for outline in outlines:
            try:
                processed.append((outline, _process(outline, recipe, shelf)))
            except ValueError as error:
                raise ValueError(f"Subject {outline.entry.subject}: {error}") from error
            step()
    by_event = roster.label == FROM_EVENTS and roster.entries[0].label is None
    rows = [(own.entry, *row) for own, result in processed for row in result.rows.items()]
    subjects = _records(processed, recipe)
    rejections: dict[str, dict[str, int]] = {}
    for outline, result in processed:
        for block in result.blocks:
            name = block["condition"] if by_event else outline.entry.label or "all"
            tally = rejections.setdefault(name, {"blocks": 0, "rejected": 0})
            tally["blocks"] += 1
            tally["rejected"] += block["rejected"] is not None
    notes = roster.notes + alignment_notes(outlines, recipe) + block_notes(subjects)
    if empty := [f"{e.subject} ({name})" for e, name, mean in rows if np.isnan(mean).all()]:
        notes.append(f"No usable block or channel, so the epoch is missing: {listing(empty)}.")
    runs = [run for outline in outlines for run in outline.runs]
    ignored = [name for run in runs for name in run.ignored_columns]
    labels = [name if by_event else entry.label for entry, name, _ in rows]
    return Study(
        X=np.array([mean for *_, mean in rows]),
        y=np.array(labels) if roster.label else None,
        groups=np.array([entry.subject for entry, *_ in rows]),
        condition=np.array([name for _, name, _ in rows]),
        ch_names=list(recipe.ch_names),
        positions=positions_of(runs, recipe.ch_names),
        sfreq=recipe.sfreq,
        tmin=recipe.tmin,
        recipe=recipe.to_dict(),
        quality={
            "notes": list(dict.fromkeys(notes)),
            "ignored_columns": list(dict.fromkeys(ignored)),
            "rejections": rejections,
            "has_hbr": all(
                any(available_channels(run, "hbr") for run in own.runs) for own in outlines
            ),
            "subjects": subjects,
        },
    )


def positions_of(runs: Sequence[Recording], ch_names: Sequence[str]) -> Floats | None:
    """Return where to draw each channel, as the first recording that has it says."""
    middles: dict[str, Floats] = {}
    for run in reversed(runs):
        if run.optodes is not None:
            middles.update(zip(map(pair_of, run.names), run.optodes.mean(axis=1), strict=True))
    unknown = np.full(3, np.nan)
    return flatten_positions(np.array([middles.get(pair_of(name), unknown) for name in ch_names]))
