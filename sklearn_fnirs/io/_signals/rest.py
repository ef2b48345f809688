"""Whether a study is of rest, and which stretches of its recordings are."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from sklearn_fnirs.io._recording import SHORTEST_BLOCK, Event, Recording
from sklearn_fnirs.io._signals.blocks import LONGEST_BLOCK, RECOVERY, Block, is_rest, with_lengths

REST = "rest"  # the condition of a recording that is used whole
SHORTEST_REST = 60.0  # seconds; fewer hold too few slow waves for a correlation
_USUAL_REST = 290.0  # five minutes, stopped by hand
_FEWEST_TRIALS = 3  # bare marks of one code; fewer may be a start and an end, or strays
_NAMED_REST = re.compile(r"(?<![a-z])rest(ing)?(state)?(?![a-z])", re.IGNORECASE)


def named_rest(run: Recording) -> bool:
    """Whether the file's name says so, as BIDS's ``task-rest`` does."""
    return bool(_NAMED_REST.search(run.path.name))


def recognise_rest(runs: Sequence[Recording]) -> bool:
    """Whether the recordings say that they are of rest. If they only look like it, ask."""
    taskless = [run for run in runs if not run.events or _one_long_stretch(with_lengths(run))]
    if 2 * len(taskless) <= len(runs):
        return False
    if all(named_rest(run) or any(is_rest(e.name) for e in _long(run)) for run in taskless):
        return True
    if marked := [run for run in taskless if run.events]:
        minutes = np.median([_long(run)[0].duration for run in marked]) / 60
        seen = f"The marks enclose a single stretch of {minutes:.1f} minutes, which looks like rest"
        otherwise = "If it is one long task, set it to 'block'."
    else:
        seen = "The recordings have no marks, so no block can be cut from them"
        otherwise = "If there was a task, give a table of its onsets (--events FILE)."
    raise ValueError(
        f"{seen}. For a study of rest, set preset to 'rest' (--preset rest). {otherwise}"
    )


def marked_rest(subjects: Sequence[Sequence[Recording]]) -> list[str]:
    """Return the conditions that mark a long stretch for everybody; those named rest, if any."""
    names = ({event.name for run in runs for event in _long(run)} for runs in subjects)
    shared = sorted(set.intersection(*names))
    return list(filter(is_rest, shared)) or shared


def place_rest(run: Recording, conditions: Collection[str] | None) -> list[Block]:
    """Return the stretches of these conditions, or without any the whole recording."""
    if not conditions:
        return [Block(REST, 0.0, run.duration)]
    return [Block(e.name, e.onset, e.duration) for e in _stretches(run) if e.name in conditions]


def holds_task(run: Recording, conditions: Collection[str] | None) -> bool:
    """Whether what is used as rest has the marks of a task: a block, or repeated trials."""
    used = place_rest(run, conditions)
    marks = [
        event
        for event in run.events
        if not is_rest(event.name)
        and event.duration <= LONGEST_BLOCK
        and any(0 <= event.onset - own.onset < own.duration for own in used)
    ]
    most_alike = max(Counter(event.name for event in marks).values(), default=0)
    return most_alike >= _FEWEST_TRIALS or any(e.duration > SHORTEST_BLOCK for e in marks)


def common_length(seconds: Sequence[float]) -> float:
    """Return the length that everybody is cut to: a shorter recording gives noisier correlations.

    That is the shortest, unless a few recordings are so short that all the others would lose half.
    """
    usable = np.array([each for each in seconds if each >= SHORTEST_REST] or seconds)
    cut_off = usable < np.median(usable) / 2
    return float(usable[~cut_off].min() if cut_off.mean() <= 0.05 else usable.min())


def _stretches(run: Recording) -> list[Event]:
    """Return the events within the recording. A mark lasts until the next, or until the end."""
    stretches, events = [], run.events
    for at, (onset, duration, name) in enumerate(events):
        last = at + 1 == len(events)
        if not duration and last and at and events[at - 1][1:] == (0, name):
            break  # it closes the mark before it
        following = run.duration if last else events[at + 1].onset
        end = onset + duration if duration > SHORTEST_BLOCK else following
        if (length := min(end, run.duration) - max(onset, 0.0)) * run.sfreq >= 1:
            stretches.append(Event(max(onset, 0.0), length, name))
    return stretches


def _long(run: Recording) -> list[Event]:
    """Return the stretches that are too long for a task, or for the recovery from one."""
    limit = {True: RECOVERY, False: LONGEST_BLOCK}
    return [event for event in _stretches(run) if event.duration > limit[is_rest(event.name)]]


def _one_long_stretch(run: Recording) -> bool:
    """Whether the marks enclose one long stretch, or only start it."""
    if all(is_rest(event.name) for event in run.events):
        return bool(_long(run))
    stretches = _stretches(run)
    if len(run.events) == 1 and run.events[0].duration <= SHORTEST_BLOCK:
        return any(event.duration > _USUAL_REST for event in stretches)
    ends = {event.onset for event in run.events[-1:] if event.duration <= SHORTEST_BLOCK}
    long = [e for e in stretches if e.duration > LONGEST_BLOCK and e.onset not in ends]
    return len(long) == 1 and len(run.events) <= 4  # signals for the start and end may surround it
