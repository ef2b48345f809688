"""From a roster to its study, with one subject's recordings in memory at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_fnirs._utils.layouts import flatten_positions
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._recipe import Recipe
from sklearn_fnirs.io._recording import Recording, listing, pair_of
from sklearn_fnirs.io._signals.marks import blocks_of
from sklearn_fnirs.io._signals.notes import alignment_notes, block_notes
from sklearn_fnirs.io._signals.signal import cut_epochs
from sklearn_fnirs.io._signals.survey import survey
from sklearn_fnirs.io._study import Study
from sklearn_fnirs.io._tables.participants import FROM_EVENTS, Entry, Roster, covariate_frame
from sklearn_fnirs.preprocessing._time import observed_mean

Progress = Callable[[int, int], None]


def _average(entry: Entry, recipe: Recipe) -> tuple[dict[str, Floats], list[dict[str, Any]]]:
    """Return an entry's mean epoch of each condition, and the record of its blocks."""
    options, blocks = recipe.preprocessing, []
    shape = (len(recipe.ch_names), recipe.n_times)
    sums = {name: np.zeros(shape) for name in options.conditions or ()}
    counts = {name: np.zeros((shape[0], 1)) for name in sums}
    for run in entry.read():
        run = replace(run, events=blocks_of(run, options.marks, recipe.paired_marks))
        for block, epoch in cut_epochs(run, recipe):
            blocks.append({k: v for k, v in block._asdict().items() if k != "baseline"})
            if epoch is not None:
                sums[block.condition] += np.nan_to_num(epoch)
                counts[block.condition] += ~np.isnan(epoch[:, :1])
    present = {block["condition"] for block in blocks}
    with np.errstate(invalid="ignore"):
        means = {n: sums[n] / counts[n] for n in sums if recipe.every_condition or n in present}
    if options.mean_correction:
        means = {name: mean - observed_mean(mean) for name, mean in means.items()}
    return means, blocks


def load_cohort(
    roster: Roster, options: Preprocessing, recipe: Recipe | None, progress: Progress | None
) -> Study:
    """Return the study of a roster."""
    done = iter(range(1, 2 * len(roster.entries) + 1))

    def step() -> None:
        if progress:
            progress(next(done), 2 * len(roster.entries))

    outlines, recipe = survey(roster, options, recipe, step)
    by_event = roster.label == FROM_EVENTS and roster.entries[0].label is None
    rows: list[tuple[Entry, str, Floats]] = []
    subjects: dict[str, dict[str, Any]] = {}
    rejections: dict[str, dict[str, int]] = {}
    for outline in outlines:
        entry = outline.entry
        try:
            means, blocks = _average(entry, recipe)
        except ValueError as error:
            raise ValueError(f"Subject {entry.subject}: {error}") from error
        rows += [(entry, name, mean) for name, mean in means.items()]
        record = subjects.setdefault(entry.subject, {"sfreq": outline.runs[0].sfreq, "blocks": []})
        record["blocks"] += blocks
        record["bad_channels"] = bad_channels(
            [mean for own, _, mean in rows if own.subject == entry.subject], recipe.ch_names
        )
        for block in blocks:
            name = block["condition"] if by_event else entry.label or "all"
            tally = rejections.setdefault(name, {"blocks": 0, "rejected": 0})
            tally["blocks"] += 1
            tally["rejected"] += block["rejected"] is not None
        step()
    notes = roster.notes + alignment_notes(outlines, recipe) + block_notes(subjects)
    if empty := [f"{e.subject} ({name})" for e, name, mean in rows if np.isnan(mean).all()]:
        notes.append(f"No usable block or channel, so the epoch is missing: {listing(empty)}.")
    covariates = covariate_frame([entry.covariates for entry, *_ in rows], notes)
    runs = [run for outline in outlines for run in outline.runs]
    ignored = roster.ignored_columns + [name for run in runs for name in run.ignored_columns]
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
        covariates=covariates,
        recipe=recipe.to_dict(),
        quality={
            "notes": list(dict.fromkeys(notes)),
            "subjects_named": True,
            "ignored_columns": list(dict.fromkeys(ignored)),
            "rejections": rejections,
            "subjects": subjects,
        },
    )


def bad_channels(epochs: Any, ch_names: Sequence[str]) -> list[str]:
    """Return the channels that have no value in any of a subject's epochs."""
    return np.array(ch_names)[np.isnan(epochs).all(axis=(0, 2))].tolist()


def positions_of(runs: Sequence[Recording], ch_names: Sequence[str]) -> Floats | None:
    """Return where to draw each channel, as the first recording that has it says."""
    middles: dict[str, Floats] = {}
    for run in reversed(runs):
        if run.optodes is not None:
            middles.update(zip(map(pair_of, run.names), run.optodes.mean(axis=1), strict=True))
    unknown = np.full(3, np.nan)
    return flatten_positions(np.array([middles.get(pair_of(name), unknown) for name in ch_names]))
