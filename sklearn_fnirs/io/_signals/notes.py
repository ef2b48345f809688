"""Sentences on how a cohort's recordings differed, and what was done about it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sklearn_fnirs.io._recipe import Recipe
from sklearn_fnirs.io._recording import listing
from sklearn_fnirs.io._signals.plan import Outline, commonest
from sklearn_fnirs.io._signals.signal import available_channels


def alignment_notes(outlines: Sequence[Outline], recipe: Recipe) -> list[str]:
    """Return one sentence for each thing that was done, with the subjects it was done to."""
    done: dict[str, list[str]] = {}
    known = set(recipe.ch_names)
    for outline in outlines:
        things = [note for run in outline.runs for note in run.notes]
        chromophore = str(recipe.preprocessing.chromophore)
        names = dict.fromkeys(n for r in outline.runs for n in available_channels(r, chromophore))
        if lacking := [name for name in recipe.ch_names if name not in names]:
            things.append(f"Not recorded, so missing: {listing(lacking)}")
        if extra := [n for n in names if n not in known and not recipe.preprocessing.excludes(n)]:
            things.append(f"Not in the study's montage, so ignored: {listing(extra)}")
        if [n for n in names if n in known] != [n for n in recipe.ch_names if n in names]:
            things.append("Channels were put in the study's order, by name")
        for run in outline.runs:
            if abs(run.sfreq / recipe.sfreq - 1) > 1e-3 and recipe.kind != "continuous":
                things.append(f"Resampled from {run.sfreq:.4g} to {recipe.sfreq:.4g} Hz")
            if run.condition is not None and run.duration > 1.05 * recipe.n_times / recipe.sfreq:
                things.append("Cropped to the study's time window")
        for thing in dict.fromkeys(things):
            done.setdefault(thing, []).append(outline.entry.subject)
    return [
        f"{thing} ({'all subjects' if len(names) == len(outlines) > 1 else listing(names)})."
        for thing, names in done.items()
    ]


def block_notes(subjects: dict[str, dict[str, Any]]) -> list[str]:
    """Point at recordings that may be cut off, or that have lost marks."""
    counts = {s: Counter(b["condition"] for b in own["blocks"]) for s, own in subjects.items()}
    usual = Counter(dict(commonest(sorted(own.items()) for own in counts.values())))
    odd = [f"{name} ({own.total()})" for name, own in counts.items() if own != usual]
    return [f"Most subjects have {usual.total()} blocks. Others: {listing(odd)}."] if odd else []
