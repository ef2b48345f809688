"""Where in a recording each block and its baseline lie. Only the events are looked at."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from math import floor
from typing import NamedTuple

import numpy as np

from sklearn_fnirs.io._recipe import Recipe
from sklearn_fnirs.io._recording import SHORTEST_BLOCK, Event, Recording
from sklearn_fnirs.preprocessing._time import Window

# All in seconds.
USUAL_BLOCK, USUAL_TRIAL = 30.0, 18.0  # the epochs of Hahn et al. (2013)
LONGEST_BLOCK = 180.0  # what lasts longer is rest, or a whole experiment
RECOVERY = 60.0  # by then the signal is back, unless the device's protocol waits longer
_BASELINE, _SHORTEST_BASELINE = 10.0, 3.0
_SLACK = 1.0  # marks set by hand, or by a busy computer, come a little early or late
_FACTORY_LENGTH = 15.0  # what Hitachi's header says if nobody has typed in the protocol
_REST = re.compile(r"(.*/)?(rest(ing)?|baseline|fixation|pause|isi|iti)([ _-].*|\d*)", re.I)
_FLANK = re.compile(r"(.*/)?((pre|post)[ _-]?(task|stim|baseline|rest)?|recovery)", re.I)


class Block(NamedTuple):
    """One block or trial. ``rejected`` says why it is not used."""

    condition: str
    onset: float
    duration: float
    baseline: Sequence[Window] = ()
    rejected: str | None = None


def is_rest(name: str) -> bool:
    """Whether an event's name says that it marks the rest between blocks."""
    return bool(_REST.fullmatch(name))


def with_flanks_as_rest(run: Recording, conditions: Collection[str]) -> Recording:
    """Name the periods before and after a task as rest, unless they are what is studied."""
    flanks = {event.name for event in run.events if _FLANK.fullmatch(event.name)} - {*conditions}
    if all(event.name in flanks or is_rest(event.name) for event in run.events):
        return run
    events = (e._replace(name=f"rest ({e.name})") if e.name in flanks else e for e in run.events)
    return replace(run, events=tuple(events))


def with_lengths(run: Recording) -> Recording:
    """Give bare marks the length that a mark of rest or the header implies; join split blocks."""
    events, stated = [], run.timing.task if run.timing else {}
    for at, event in enumerate(run.events):
        if not _timed(event) and not is_rest(event.name):
            ends = (e for e in run.events[at + 1 :] if is_rest(e.name) or e.name == event.name)
            gap = end.onset - event.onset if (end := next(ends, None)) else np.inf
            if end and end == run.events[at + 1] and is_rest(end.name) and gap >= SHORTEST_BLOCK:
                event = event._replace(duration=event.duration or gap)
            elif _FACTORY_LENGTH < stated.get(event.name, 0) < gap - _SHORTEST_BASELINE:
                event = event._replace(duration=event.duration or stated[event.name])
        events.append(event)
    wholes = _unbroken(replace(run, events=tuple(events)))
    mixed = {whole for part, whole in wholes.items() if part.name != whole.name}
    joined = (e if wholes.get(e) in mixed else wholes.get(e, e) for e in events)
    return replace(run, events=tuple(dict.fromkeys(joined)))


def infer_preset(runs: Iterable[Recording], conditions: Sequence[str]) -> str:
    """Return ``"block"`` if the usual block leaves room for its epoch and for 10 s of rest."""
    cycles, lengths = [], []
    for run in runs:
        # Where rest is itself a condition, it cannot also be the baseline.
        tasks = list(run.events) if any(map(is_rest, conditions)) else _tasks(run.events)
        long = list(filter(_timed, tasks))
        long = long if any(event.name in conditions for event in long) else []
        wholes = _unbroken(run)
        long = list(dict.fromkeys(wholes.get(event, event) for event in long))
        cycles += np.diff([event.onset for event in long or tasks]).tolist()
        lengths += [event.duration for event in long] or [USUAL_BLOCK]
    needed = max(USUAL_BLOCK, np.median(lengths) + _BASELINE) - _SLACK
    return "block" if not cycles or np.median(cycles) >= needed else "event"


def end_of_trial(runs: Sequence[Recording], conditions: Collection[str]) -> float:
    """Return the end of an epoch where there is too little rest for a second baseline."""
    gaps = [
        later.onset - event.onset
        for run in runs
        for event, later in pairwise(_tasks(run.events))
        if event.name in conditions and not event.duration
    ]
    # Bare marks that are far apart may start blocks, which may last until the next baseline.
    far = gaps and np.median(gaps) >= USUAL_BLOCK - _SLACK
    possible = _shortest_whole(gaps) - _SHORTEST_BASELINE if far else 0
    return float(
        round(max(USUAL_TRIAL, _longest_block(runs, conditions), min(possible, USUAL_BLOCK)))
    )


def _longest_block(runs: Sequence[Recording], conditions: Collection[str]) -> float:
    """Return the usual length of the condition with the longest blocks."""
    lengths = ([e.duration for r in runs for e in r.events if e.name == c] for c in conditions)
    return max((float(np.median(own)) for own in lengths if own), default=0.0)


def end_of_recovery(runs: Sequence[Recording], conditions: Collection[str]) -> float:
    """Return the end of an epoch that covers each condition's block and the rest after it.

    It lies in the middle of the second baseline, which leaves room for a recording that was
    stopped a little early.
    """
    rooms: dict[str, list[float]] = {}
    recorded: dict[str, list[float]] = {}
    timed = {e.name for run in runs for e in run.events if _timed(e)} & {*conditions}
    for run in runs:
        wholes, tasks = _unbroken(run), _tasks(run.events)
        own = [event for event in run.events if event.name in (timed or conditions)]
        for event in own:
            whole = wholes.get(event, event)
            if end := _end_of_rest(whole, tasks, run):
                length = whole.duration if timed else LONGEST_BLOCK
                end = whole.onset + min(end, length + _longest_rest(run))
                rooms.setdefault(event.name, []).append(end - event.onset)
        for name, onset in {event.name: event.onset for event in reversed(own)}.items():
            recorded.setdefault(name, []).append(run.duration - onset)
    least = _longest_block(runs, timed) or USUAL_BLOCK
    room = max((_shortest_whole(own) for own in rooms.values()), default=0.0)
    room = min([room, *(_shortest_whole(own) for own in recorded.values())])
    return float(max(floor(least), round(room - _BASELINE / 2)))


def _shortest_whole(seconds: Sequence[float]) -> float:
    """Return the shortest, apart from those that are cut off at half the usual length."""
    return min(each for each in seconds if each >= np.median(seconds) / 2)


def _timed(event: Event) -> bool:
    return event.duration >= SHORTEST_BLOCK


def _tasks(events: Sequence[Event]) -> list[Event]:
    return [event for event in events if not is_rest(event.name)] or list(events)


def _longest_rest(run: Recording) -> float:
    return max(RECOVERY, run.timing.recovery + run.timing.after if run.timing else 0)


def _unbroken(run: Recording) -> dict[Event, Event]:
    """Map blocks that follow each other without a pause to the one task that they make up."""
    chains: list[list[Event]] = []
    for event in filter(_timed, _tasks(run.events)):
        pause = event.onset - chains[-1][-1].onset - chains[-1][-1].duration if chains else np.inf
        if -_SLACK <= pause < _SHORTEST_BASELINE:
            chains[-1].append(event)
        else:
            chains.append([event])
    wholes: dict[Event, Event] = {}
    for first, *others in chains:
        end = others[-1].onset + others[-1].duration if others else np.inf
        has_rest = first.onset >= _BASELINE / 2 and end + _BASELINE - _SLACK <= run.duration
        if has_rest and end - first.onset <= LONGEST_BLOCK:
            wholes |= dict.fromkeys([first, *others], first._replace(duration=end - first.onset))
    return wholes


def _end_of_rest(
    event: Event, tasks: Sequence[Event], run: Recording, literal: bool = False
) -> float | None:
    """Return when the rest after a block ends, from its onset; None if there is too little."""
    timed = _timed(event)
    length = event.duration if timed else USUAL_BLOCK
    needed = length + _BASELINE - _SLACK
    for later in tasks:
        gap = later.onset - event.onset
        # Marks during the block and at its end (responses, a stop code) do not end the rest.
        starts_block = _timed(later) or (not timed and later.name == event.name)
        if gap > length + (-_SLACK if starts_block else _SLACK):
            return gap if not timed or gap >= needed else None
    # The last rest is as long as the longest before it, however long the device ran on.
    cycles = np.diff([task.onset for task in tasks])
    guessed = not timed and not literal  # a block of unknown length may be long
    if (cycle := float(cycles.max(initial=0))) < needed:
        cycle = (LONGEST_BLOCK if guessed else length) + _longest_rest(run)
    elif guessed:  # so only the late part of its cycle is sure to be rest
        needed = max(USUAL_BLOCK, float(np.median(cycles)) - _BASELINE)
    stop = min(run.duration - event.onset, cycle)
    return stop if stop >= needed else None


def _baseline_in_rest(
    event: Event, whole: Event, tasks: Sequence[Event], run: Recording, recipe: Recipe
) -> tuple[Sequence[Window], str | None]:
    """Return the windows before and after the task that a block is part of, or why it has none."""
    if not (end := _end_of_rest(whole, tasks, run, recipe.as_stored)):
        return [], "less than 10 s of rest follows"
    pauses = (whole.onset - task.onset - task.duration for task in tasks if _timed(task))
    before = min([_BASELINE, *(p for p in pauses if p >= -_SLACK and not recipe.as_stored)])
    if before < _SHORTEST_BASELINE and not is_rest(event.name):
        return [], "no rest precedes it"
    before, start = before if before >= _SHORTEST_BASELINE else _BASELINE, whole.onset - event.onset
    return [(start - before, start), (start + end - _BASELINE, start + end)], None


def place_blocks(run: Recording, recipe: Recipe) -> list[Block]:
    """Return the blocks of the chosen conditions, with their baselines and any reason to reject."""
    options = recipe.preprocessing
    assert options.window is not None and options.conditions is not None
    period, blocks, tasks = 1 / run.sfreq, [], _tasks(run.events)
    wholes = {} if recipe.as_stored else _unbroken(run)
    for event in run.events:
        if event.name not in options.conditions:
            continue
        start = -event.onset
        stop = start + run.duration
        baseline, rejected = options.baseline, None
        if baseline is None:
            whole = wholes.get(event, event)
            baseline, rejected = _baseline_in_rest(event, whole, tasks, run, recipe)
        if options.window[0] < start - period or options.window[1] > stop + period:
            rejected = "the epoch is not all recorded"
        elif any(
            min(b, stop) - max(a, start) < max((b - a) / 2, period) - 1e-6 for a, b in baseline
        ):
            rejected = "less than half of the baseline is recorded"
        elif options.reject_movement and any(
            mark.onset - event.onset < b and mark.onset + mark.duration - event.onset > a
            for mark in run.movements
            for a, b in [options.window, *baseline]
        ):
            rejected = "movement"
        # An epoch from a file keeps its own time axis, on which the onset is 0 s.
        onset = event.onset if run.condition is None else 0.0
        blocks.append(Block(event.name, onset, event.duration, baseline, rejected))
    return blocks
