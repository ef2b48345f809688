"""Read a cohort in two passes: first check every file, then preprocess one subject at a time."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from sklearn_fnirs._layouts import flatten_positions
from sklearn_fnirs._validation import Floats
from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._participants import FROM_EVENTS, Entry, Roster, covariate_frame
from sklearn_fnirs.io._plan import Outline, check, commonest, compare_classes, plan
from sklearn_fnirs.io._read import blocks_of
from sklearn_fnirs.io._recipe import Recipe
from sklearn_fnirs.io._recording import Event, Recording, listing, pair_of, refuse, unpaired_mark
from sklearn_fnirs.io._signal import available_channels, check_light, cut_epochs
from sklearn_fnirs.io._study import Study
from sklearn_fnirs.preprocessing._time import observed_mean

Progress = Callable[[int, int], None]


@contextmanager
def _collect(problems: list[str], entry: Entry) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        problems.append(f"Subject {entry.subject}: {error}")


def _with_blocks(run: Recording, marks: str, paired: bool) -> Recording:
    if run.condition is not None:
        return replace(run, events=(Event(-run.start, 0.0, run.condition),))
    return replace(run, events=blocks_of(run, marks, paired))


def _outline(entry: Entry, seen: dict[bytes, Entry]) -> Outline:
    runs, sizes = [], []
    for run in entry.read():
        if run.is_light:
            check_light(run)
        if run.condition is None and not run.events:
            raise ValueError(f"{run.path}: it has no marks, so no block can be cut from it.")
        spread = np.fmax.reduce(run.data, axis=1) - np.fmin.reduce(run.data, axis=1)
        if (spread > 0).any():
            sizes.append(np.median(spread[spread > 0]))
            digest = hashlib.sha256(run.data[np.argsort(run.names)].tobytes()).digest()
            if (other := seen.setdefault(digest, entry)) is not entry:
                raise ValueError(
                    f"{run.path} holds the same signals as a recording of subject {other.subject}. "
                    "A copy in both training and test data inflates accuracy: correct the table."
                )
        gaps = (~(run.data > 0) if run.unit == "intensity" else np.isnan(run.data))[
            spread > 0
        ].any()
        note = ("Samples are missing; a channel is left out of the blocks they touch",) * bool(gaps)
        shell = np.broadcast_to(np.nan, run.data.shape)  # the shape, in no memory
        runs.append(replace(run, data=shell, notes=run.notes + note))
    return Outline(entry, runs, float(np.median(sizes)) if sizes else 0.0)


def _survey(
    roster: Roster, options: Preprocessing, recipe: Recipe | None, step: Callable[[], None]
) -> tuple[list[Outline], Recipe]:
    """Return the outlines and the recipe, or refuse with everything that is wrong."""
    problems: list[str] = []
    seen: dict[bytes, Entry] = {}
    read, outlines = [], []
    for entry in roster.entries:
        with _collect(problems, entry):
            read.append(_outline(entry, seen))
        step()
    # The cohort decides as one: a lost mark must not turn one subject's end marks into onsets.
    votes = [not unpaired_mark(r.events) for o in read for r in o.runs if r.marks_pair_up]
    paired = recipe.paired_marks if recipe else 2 * sum(votes) >= len(votes)
    if votes and options.marks == "auto":
        roster.notes.append(
            "Two marks of one code were read as the start and end of a block."
            if paired
            else "Most recordings' marks do not pair up, so every mark was read as an onset."
        )
    for outline in read:
        with _collect(problems, outline.entry):
            runs = [_with_blocks(run, options.marks, paired) for run in outline.runs]
            outlines.append(replace(outline, runs=runs))
    if outlines and recipe is None:
        try:
            planned = plan(outlines, options, roster.label, roster.notes)
            recipe = replace(planned, paired_marks=paired)
        except ValueError as error:
            problems.append(str(error))
    for outline in outlines:
        with _collect(problems, outline.entry):
            if recipe:
                check(outline, recipe)
    refuse(problems or compare_classes(outlines))
    assert recipe is not None
    return outlines, recipe


def _average(entry: Entry, recipe: Recipe) -> tuple[dict[str, Floats], list[dict[str, Any]]]:
    """Return an entry's mean epoch of each condition, and the record of its blocks."""
    options, blocks = recipe.preprocessing, []
    shape = (len(recipe.ch_names), recipe.n_times)
    sums = {name: np.zeros(shape) for name in options.conditions or ()}
    counts = {name: np.zeros((shape[0], 1)) for name in sums}
    for run in entry.read():
        run = _with_blocks(run, options.marks, recipe.paired_marks)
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

    outlines, recipe = _survey(roster, options, recipe, step)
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
    notes = roster.notes + _alignment_notes(outlines, recipe) + _block_notes(subjects)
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


def _alignment_notes(outlines: Sequence[Outline], recipe: Recipe) -> list[str]:
    """Return one sentence for each thing that was done, with the subjects it was done to."""
    done: dict[str, list[str]] = {}
    known = set(recipe.ch_names)
    for outline in outlines:
        things = [note for run in outline.runs for note in run.notes]
        chromophore = str(recipe.preprocessing.chromophore)
        names = dict.fromkeys(n for r in outline.runs for n in available_channels(r, chromophore))
        if lacking := [name for name in recipe.ch_names if name not in names]:
            things.append(f"Not recorded, so missing: {listing(lacking)}")
        if extra := [name for name in names if name not in known]:
            things.append(f"Not in the study's montage, so ignored: {listing(extra)}")
        if [n for n in names if n in known] != [n for n in recipe.ch_names if n in names]:
            things.append("Channels were put in the study's order, by name")
        for run in outline.runs:
            if abs(run.sfreq / recipe.sfreq - 1) > 1e-3:
                things.append(f"Resampled from {run.sfreq:.4g} to {recipe.sfreq:.4g} Hz")
            if run.condition is not None and run.duration > 1.05 * recipe.n_times / recipe.sfreq:
                things.append("Cropped to the study's time window")
        ratio = outline.amplitude / (recipe.amplitude or np.inf)
        if ratio and not outline.runs[0].is_light and not 1 / 20 < ratio < 20:
            things.append("Signals over 20 times larger or smaller than usual; check their unit")
        for thing in dict.fromkeys(things):
            done.setdefault(thing, []).append(outline.entry.subject)
    return [
        f"{thing} ({'all subjects' if len(names) == len(outlines) > 1 else listing(names)})."
        for thing, names in done.items()
    ]


def _block_notes(subjects: dict[str, dict[str, Any]]) -> list[str]:
    """Point at recordings that may be cut off, or that have lost marks."""
    counts = {s: Counter(b["condition"] for b in own["blocks"]) for s, own in subjects.items()}
    usual = Counter(dict(commonest(sorted(own.items()) for own in counts.values())))
    odd = [f"{name} ({own.total()})" for name, own in counts.items() if own != usual]
    return [f"Most subjects have {usual.total()} blocks. Others: {listing(odd)}."] if odd else []
