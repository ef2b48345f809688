"""Check every recording of a cohort, before any is processed."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._recipe import SOURCES, Recipe
from sklearn_fnirs.io._recording import UNSTATED, listing, refuse
from sklearn_fnirs.io._signals.blocks import place_blocks
from sklearn_fnirs.io._signals.marks import blocks_of, mostly_paired, refuse_possible_stops
from sklearn_fnirs.io._signals.plan import Outline, acquisition_of, plan, source_of
from sklearn_fnirs.io._signals.signal import available_channels, check_light, peak_to_peak
from sklearn_fnirs.io._tables.participants import FROM_EVENTS, Entry, Roster

_UNIT_GAP = 300  # units differ by a thousand or more; subjects do not
_CLASS_GAP = 20  # a path length is 30 mm or more; no illness does that to the median channel


def survey(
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
    runs = [run for outline in read for run in outline.runs]
    paired = recipe.paired_marks if recipe else mostly_paired(runs)
    if options.marks == "auto" and any(run.marks_pair_up for run in runs):
        roster.notes.append(
            "Two marks of one code were read as the start and end of a block."
            if paired
            else "Most recordings' marks do not pair up, so every mark was read as an onset."
        )
    if options.marks == "auto" and recipe is None and runs:
        names = {name for outline in read for name in outline.conditions}
        compared = names if roster.label == FROM_EVENTS and len(names) == 2 else ()
        try:
            refuse_possible_stops(runs, options.conditions or compared)
        except ValueError as error:
            refuse([*problems, str(error)])  # any later problem may only follow from this one
    for outline in read:
        with _collect(problems, outline.entry):
            runs = [replace(r, events=blocks_of(r, options.marks, paired)) for r in outline.runs]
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
                _check(outline, recipe)
    refuse(problems or _compare_classes(outlines))
    assert recipe is not None
    return outlines, recipe


@contextmanager
def _collect(problems: list[str], entry: Entry) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        problems.append(f"Subject {entry.subject}: {error}")


def _outline(entry: Entry, seen: dict[bytes, Entry]) -> Outline:
    runs, sizes = [], []
    for run in entry.read():
        if run.is_light:
            check_light(run)
        if run.condition is None and not run.events:
            raise ValueError(f"{run.path}: it has no marks, so no block can be cut from it.")
        spread, notes = peak_to_peak(run.data), run.notes
        if (varies := spread > 0).any():
            sizes.append(np.median(spread[varies]))
            digest = hashlib.sha256(run.data[np.argsort(run.names)].tobytes()).digest()
            if (other := seen.setdefault(digest, entry)) is not entry:
                raise ValueError(
                    f"{run.path} holds the same signals as a recording of subject {other.subject}. "
                    "A copy in both training and test data inflates accuracy: correct the table."
                )
        gaps = ~(run.data > 0) if run.unit == "intensity" else np.isnan(run.data)
        if gaps[varies].any():
            notes += ("Samples are missing; a channel is left out of the blocks they touch",)
        if run.short_pairs:
            notes += (f"Too short to reach the brain, so left out: {listing(run.short_pairs)}",)
        shell = np.broadcast_to(np.nan, run.data.shape)  # the shape, in no memory
        runs.append(replace(run, data=shell, notes=notes))
    return Outline(entry, runs, float(np.median(sizes)) if sizes else 0.0)


def _compare_classes(outlines: Sequence[Outline]) -> list[str]:
    """Return a problem if one class's haemoglobin is on another scale than another's."""
    sizes: dict[str | None, list[float]] = {}
    for outline in outlines:
        if outline.amplitude > 0 and not outline.runs[0].is_light:
            sizes.setdefault(outline.entry.label, []).append(outline.amplitude)
    usual = {label: float(np.median(own)) for label, own in sizes.items() if len(own) > 1}
    ranked = sorted(usual, key=usual.__getitem__)
    if not ranked or (ratio := usual[ranked[-1]] / usual[ranked[0]]) < _CLASS_GAP:
        return []
    return [
        f"The signals of the class {ranked[-1]!r} are {ratio:.3g} times those of {ranked[0]!r}. "
        "Another unit or path length would pass for a diagnosis: export all subjects with the same."
    ]


def _check(outline: Outline, recipe: Recipe) -> None:
    """Refuse an entry that the recipe cannot be applied to."""
    options, chromophore = recipe.preprocessing, str(recipe.preprocessing.chromophore)
    montages: dict[str, dict[str, None]] = {}
    for run in outline.runs:
        if source_of(run) != recipe.source:
            cause: str | None = f"the study is made of {SOURCES[recipe.source]}, and this is not."
        elif options.min_coupling is not None and (not run.is_light or run.sfreq < 4):
            cause = "min_coupling needs raw light sampled at 4 Hz or more. Leave the option out."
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
    if recipe.acquisition["unit"] == UNSTATED and recipe.amplitude and outline.amplitude > 0:
        ratio = outline.amplitude / recipe.amplitude
        if not 1 / _UNIT_GAP < ratio < _UNIT_GAP:
            raise ValueError(
                f"{path}: its values are {ratio:.2g} times the study's, and no unit is stated. It "
                "is probably in another unit: export all subjects in the same one."
            )
    blocks = [block for run in outline.runs for block in place_blocks(run, options)]
    if not blocks:
        raise ValueError(
            f"{path}: it has no event of the conditions {listing(options.conditions or ())}; "
            f"found: {listing(sorted(outline.conditions))}. Restore its marks, or remove its row."
        )
    if all(block.rejected not in (None, "movement") for block in blocks):
        raise ValueError(
            f"{path}: no block is usable: {listing(sorted({str(b.rejected) for b in blocks}))}. If "
            "the file is complete, choose another preset, window or baseline."
        )
