"""Check every recording of a cohort, before any is processed."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._recipe import SOURCES, Recipe
from sklearn_fnirs.io._recording import Recording, listing, refuse
from sklearn_fnirs.io._signals.blocks import Block, place_blocks, with_flanks_as_rest, with_lengths
from sklearn_fnirs.io._signals.light import SLOWEST_FOR_PULSE, check_light
from sklearn_fnirs.io._signals.marks import blocks_of, mostly_paired, refuse_possible_stops
from sklearn_fnirs.io._signals.plan import Outline, acquisition_of, plan, source_of
from sklearn_fnirs.io._signals.rest import SHORTEST_REST, named_rest, place_rest, recognise_rest
from sklearn_fnirs.io._signals.shelf import Shelf
from sklearn_fnirs.io._signals.signal import available_channels, peak_to_peak
from sklearn_fnirs.io._tables.participants import Entry, Roster
from sklearn_fnirs.io._tables.people import FROM_EVENTS

_FILE = re.compile(r"^.+?(: | (?=does|holds|is|has) )")  # how a message names its file


class _Problems:
    """What is wrong with a cohort. A fault that many subjects share is stated once."""

    def __init__(self) -> None:
        self._of_cohort: list[str] = []
        self._by_cause: dict[str, list[tuple[str, str]]] = {}

    @contextmanager
    def of(self, entry: Entry | None = None) -> Iterator[None]:
        """Record an error as a problem of this entry, or of the cohort."""
        try:
            yield
        except (ValueError, OSError) as error:
            if entry is None:
                self._of_cohort.append(str(error))
            else:
                cause = re.sub(r"[\d.]+", "#", _FILE.sub("", str(error)))
                self._by_cause.setdefault(cause, []).append((entry.subject, str(error)))

    def __iter__(self) -> Iterator[str]:
        for cases in self._by_cause.values():
            sentences = [f"Subject {subject}: {message}" for subject, message in cases]
            if len(cases) > 2:
                others = listing([subject for subject, _ in cases[1:]], limit=200)
                sentences = [f"{sentences[0]} {len(cases) - 1} more have the same fault: {others}."]
            yield from sentences
        yield from self._of_cohort


def survey(
    roster: Roster,
    options: Preprocessing,
    recipe: Recipe | None,
    shelf: Shelf,
    step: Callable[[], None],
) -> tuple[list[Outline], Recipe]:
    """Return the outlines and the recipe, or refuse with everything that is wrong."""
    problems, read, outlines = _Problems(), [], []
    seen: dict[bytes, Entry] = {}
    for entry in roster.entries:
        with problems.of(entry):
            read.append(_outline(entry, options, shelf, seen))
        step()
    # The cohort decides as one: a lost mark must not turn one subject's end marks into onsets.
    runs = [run for outline in read for run in outline.runs if run.condition is None]
    paired = recipe.paired_marks if recipe else mostly_paired(runs)
    if recipe is None and runs:
        try:
            options = _settle_protocol(read, runs, options, roster, paired)
        except ValueError as error:
            refuse([*problems, str(error)])  # any later problem may only follow from this one
    for outline in read:
        with problems.of(outline.entry):
            runs = [_with_blocks(run, options, paired, recipe) for run in outline.runs]
            outlines.append(replace(outline, runs=runs))
    if outlines and recipe is None:
        with problems.of():
            planned = plan(outlines, options, roster.label, roster.notes)
            recipe = replace(planned, paired_marks=paired)
    for outline in outlines:
        with problems.of(outline.entry):
            if recipe:
                _check(outline, recipe)
    refuse([*problems])
    assert recipe is not None
    return outlines, recipe


def place(run: Recording, recipe: Recipe) -> list[Block]:
    """Return the blocks of a task, or the stretches of rest."""
    if recipe.kind == "continuous":
        return place_rest(run, recipe.preprocessing.conditions)
    return place_blocks(run, recipe)


def _settle_protocol(
    outlines: Sequence[Outline],
    runs: Sequence[Recording],
    options: Preprocessing,
    roster: Roster,
    paired: bool,
) -> Preprocessing:
    """Recognise rest, and ask about marks that could mean two things."""
    open_question = options.preset == "auto" and not (options.window and runs[0].events)
    if open_question and recognise_rest(runs):
        roster.notes.append("The rest preset was chosen from the names of the files or marks.")
        options = replace(options, preset="rest")
    if options.marks == "auto" and options.preset != "rest":
        if any(run.marks_pair_up for run in runs):
            roster.notes.append(
                "Two marks of one code were read as the start and end of a block."
                if paired
                else "Most recordings' marks do not pair up, so every mark was read as an onset."
            )
        names = {name for outline in outlines for name in outline.conditions}
        compared = names if roster.label == FROM_EVENTS and len(names) == 2 else ()
        refuse_possible_stops(runs, options.conditions or compared)
    return options


def _with_blocks(
    run: Recording, options: Preprocessing, paired: bool, recipe: Recipe | None
) -> Recording:
    """Return the recording with blocks in place of its marks."""
    if options.preset == "rest":  # a stray mark does no harm
        return replace(run, events=blocks_of(run, options.marks, mostly_paired([run])))
    if run.condition is None and not run.events:
        raise ValueError(f"{run.path}: it has no marks, so no block can be cut from it.")
    run = replace(run, events=blocks_of(run, options.marks, paired))
    if recipe and recipe.as_stored:
        return replace(run, timing=None)
    return with_lengths(with_flanks_as_rest(run, options.conditions or ()))


def _chosen_runs(runs: list[Recording], options: Preprocessing) -> list[Recording]:
    """Return the runs of rest, or those of the task, where a subject has both."""
    if options.preset == "rest":
        chosen = list(filter(named_rest, runs)) or [run for run in runs if not run.events]
    else:
        chosen = [run for run in runs if run.events or not named_rest(run)]
    if not 0 < len(chosen) < len(runs):
        return runs
    note = f"Recordings of {'a task' if options.preset == 'rest' else 'rest'} were left out"
    return [replace(run, notes=(*run.notes, note)) for run in chosen]


def _outline(
    entry: Entry, options: Preprocessing, shelf: Shelf, seen: dict[bytes, Entry]
) -> Outline:
    runs = []
    for run in _chosen_runs(entry.read(), options):
        if run.is_light:
            check_light(run)
        spread, notes = peak_to_peak(run.data), run.notes
        if (varies := spread > 0).any():
            digest = hashlib.sha256(run.data[np.argsort(run.names)].tobytes()).digest()
            if (other := seen.setdefault(digest, entry)) is not entry:
                raise ValueError(
                    f"{run.path} holds the same signals as a recording of subject {other.subject}. "
                    "A copy in both training and test data inflates accuracy: correct the table."
                )
        gaps = ~(run.data > 0) if run.unit == "intensity" else np.isnan(run.data)
        if gaps[varies].any():
            notes += ("Samples are missing; a block lacks the channels that they touch",)
        if run.short_pairs:
            notes += (f"Too short to reach the brain, so left out: {listing(run.short_pairs)}",)
        runs.append(shelf.put(replace(run, notes=notes)))
    return Outline(entry, runs)


def _check(outline: Outline, recipe: Recipe) -> None:
    """Refuse an entry that the recipe cannot be applied to."""
    options, chromophore = recipe.preprocessing, str(recipe.preprocessing.chromophore)
    montages: dict[str, dict[str, None]] = {}
    for run in outline.runs:
        if source_of(run) != recipe.source:
            cause: str | None = f"the study is made of {SOURCES[recipe.source]}, and this is not."
        elif options.min_coupling and (not run.is_light or run.sfreq < SLOWEST_FOR_PULSE):
            cause = "min_coupling needs raw light sampled at 4 Hz or more. Leave the option out."
        elif options.short_channels == "regress" and not run.short:
            cause = (
                "it has no short channel, and the study regresses them out. Export it with its "
                "short channels, or analyse the study with --short-channels drop."
            )
        else:
            cause = recipe.mismatch(acquisition_of(run), run.sfreq)
        if cause:
            raise ValueError(f"{run.path}: {cause}")
        # Averages may come one file per chromophore; continuous runs must each be complete.
        names = montages.setdefault(str(run.path) if run.condition is None else run.condition, {})
        names |= dict.fromkeys(available_channels(run, chromophore))
    path = outline.runs[0].path
    for names in montages.values():
        kinds = {name.split()[-1] for name in names}
        if len(kinds) < (2 if chromophore == "both" else 1):
            wanted = "hbo and hbr" if chromophore == "both" else chromophore
            raise ValueError(f"{path}: it does not give {wanted}. Export that, or set chromophore.")
        if cause := recipe.montage_mismatch(names):
            raise ValueError(f"{path}: {cause}")
    blocks = [block for run in outline.runs for block in place(run, recipe)]
    if not blocks:
        raise ValueError(
            f"{path}: it has no event of the conditions {listing(options.conditions or ())}; "
            f"found: {listing(sorted(outline.conditions))}. Restore its marks, or remove its row."
        )
    if recipe.kind == "continuous" and (total := sum(b.duration for b in blocks)) < SHORTEST_REST:
        raise ValueError(
            f"{path}: it holds {total:.0f} s of rest, and correlations need {SHORTEST_REST:.0f} s "
            "or more. Restore the whole recording, or remove its row."
        )
    if all(block.rejected not in (None, "movement") for block in blocks):
        raise ValueError(
            f"{path}: no block is usable: {listing(sorted({str(b.rejected) for b in blocks}))}. If "
            "the file is complete, choose another preset, window or baseline."
        )
