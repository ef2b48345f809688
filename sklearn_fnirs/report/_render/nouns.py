"""What the report calls the parts of a study."""

from collections.abc import Sequence
from typing import NamedTuple

from sklearn_fnirs.report._render.wording import join
from sklearn_fnirs.report._workflow.analysis import Analysis


class Nouns(NamedTuple):
    """The words for one kind of study. Each is singular, and takes an s."""

    data: str
    row: str
    channel: str


_NOUNS = {
    "responses": Nouns("recording", "epoch", "channel"),
    "continuous": Nouns("recording", "recording", "channel"),
    "features": Nouns("feature", "row", "feature"),
}


def nouns(analysis: Analysis) -> Nouns:
    """Return the words that are true for this kind of study."""
    return _NOUNS[analysis.study.kind]


def units(analysis: Analysis) -> str:
    """Return what was held out: subjects, or rows if the data do not say whose they are."""
    named = analysis.study.quality.get("subjects_named", True)
    return "subjects" if named else f"{nouns(analysis).row}s"


def target(analysis: Analysis) -> str:
    """Return what is predicted."""
    return analysis.design.score or "the class"


def channel_names(analysis: Analysis, names: Sequence[str]) -> list[str]:
    """Return the channels, each with the device's name for it and its region if they are known."""
    known = analysis.locations.channels.filter(["device_channel", "region"]).loc[list(names)]
    asides = [", ".join(filter(None, row)) for row in known.to_numpy()]
    return [f"{name} ({own})" if own else name for name, own in zip(names, asides, strict=True)]


def cohort(analysis: Analysis) -> str:
    """Return who was studied, in one line."""
    design, who = analysis.design, f"{analysis.n_subjects} {units(analysis)}"
    if not design.between:
        compared = "scores" if design.score else "classes"
        return f"{who}, {len(analysis.samples.X)} samples; {compared} compared within subjects"
    counts = [
        f"{count} {name}" if name[0].isalpha() else f"{count} in class {name}"
        for name, count in analysis.subjects_per_class.items()
    ]
    return f"{who} ({', '.join(counts)})" if counts else who


def validation(analysis: Analysis) -> str:
    """Return the name of the cross-validation, with its repeats."""
    repeats = analysis.plan.repeats
    return analysis.plan.validation + (f", repeated {repeats} times" if repeats > 1 else "")


def combination(analysis: Analysis) -> str:
    """Return how a subject's rows became that subject's result."""
    design, row, parts = analysis.design, nouns(analysis).row, []
    if analysis.rows_averaged:
        how = "joined end to end" if analysis.study.kind == "continuous" else "averaged"
        alike = "score" if design.score else "class"
        parts.append(f"Each subject's {row}s of one {alike} and condition were {how} beforehand.")
    if len(design.conditions) > 1:
        parts.append(f"The conditions {join(design.conditions)} were used together, as one sample.")
    if design.classes and len(analysis.samples.X) > sum(analysis.subjects_per_class.values()):
        parts.append(
            f"Each {row} was classified on its own, and the accuracies count {row}s. A subject's "
            f"result for a class is the mean of those {row}s' probabilities."
        )
    return " ".join(parts)
