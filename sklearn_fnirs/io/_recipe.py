"""What a study was made with, so that new subjects can be prepared in the same way."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._recording import Facts, listing

FORMAT_VERSION = 2
SOURCES = {
    "recordings": "continuous recordings",
    "averages": "block averages",
    "epochs": "prepared epochs",
    "features": "a table of features",
}
# A loose optode shows no pulse where most channels do (two scalp coupling indices), and it swings
# much further than they. A weak pulse alone is common in channels that are fine.
NO_PULSE, CLEAR_PULSE, LOUD = 0.25, 0.6, 2.0
# What format 1 took for granted. With these values, a saved model's input stays as it was trained.
_FORMAT_1 = {
    "least_transition": 2.0,
    "predicts_ends": False,
    "as_stored": True,
    "drops_dead_channels": False,
}


@dataclass(frozen=True)
class Recipe:
    """The fields are the keys of ``Study.recipe``, which saved models hold: never rename one."""

    source: str
    preprocessing: Preprocessing
    label: str | None
    classes: list[str]
    ch_names: list[str]
    sfreq: float
    tmin: float
    n_times: int
    acquisition: dict[str, Any]
    optional_channels: list[str] = field(default_factory=list)  # some subjects lacked them
    paired_marks: bool = True  # what marks="auto" does where the device announces pairs
    every_condition: bool = True  # whether a condition that a subject lacks gives a row of NaN
    during_task: bool = False  # whether most of what is read as rest has the marks of a task
    amplitude: float | None = None  # the usual size of a signal, where no unit is stated
    score: bool = False  # whether the column ``label`` holds numbers to predict, not classes
    site: str | None = None  # the column that named the sites
    regions: list[str] | None = None  # of each channel
    drops_dead_channels: bool = True  # whether channels of zeros or rounding residue are missing
    drops_loose_channels: bool = False  # whether loud channels without a pulse are missing
    least_transition: float = 0.0  # the narrowest that the low-pass's transition may be, in Hz
    predicts_ends: bool = True  # whether the low-pass predicts past the ends, or mirrors them
    as_stored: bool = False  # whether durations and names are taken literally

    @property
    def facts(self) -> Facts:
        """What the readers need to know of the recipe."""
        return replace(self.preprocessing.facts, as_stored=self.as_stored)

    @property
    def kind(self) -> str:
        """What a row of the study holds: "responses", "continuous" signals or "features"."""
        if self.source == "features":
            return "features"
        return "continuous" if self.preprocessing.preset == "rest" else "responses"

    @property
    def times(self) -> Floats:
        """The time of each point of an epoch."""
        return self.tmin + np.arange(self.n_times) / self.sfreq

    def to_dict(self) -> dict[str, Any]:
        """Return the recipe as it reads back from JSON."""
        fields = {"format_version": FORMAT_VERSION, **asdict(self)}
        fields |= {"kind": self.kind, "description": list(self._describe())}
        return json.loads(json.dumps(fields, default=np.generic.item))

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Recipe":
        """Return the recipe that :meth:`to_dict` stored."""
        fields = {key: value for key, value in stored.items() if key not in ("kind", "description")}
        if fields.get("format_version") == 1:
            fields = _FORMAT_1 | fields | {"format_version": 2}
            if fields.get("preprocessing", {}).get("min_coupling") == 0:  # it now means "off"
                fields["preprocessing"] = fields["preprocessing"] | {"min_coupling": 1e-300}
        if (version := fields.pop("format_version", None)) != FORMAT_VERSION:
            raise ValueError(
                f"The recipe has format version {version}, and this release reads up to version "
                f"{FORMAT_VERSION}. Pass a study's recipe unchanged, or update sklearn-fnirs."
            )
        try:
            return cls(preprocessing=Preprocessing(**fields.pop("preprocessing")), **fields)
        except (KeyError, TypeError) as error:
            raise ValueError(f"The recipe is incomplete or was altered: {error}.") from error

    def mismatch(self, acquisition: Mapping[str, Any], sfreq: float) -> str | None:
        """Return how data differ from the study's in a way that cannot be converted."""
        for key, expected in self.acquisition.items():
            if key == "probes" and set(acquisition.get(key, ())) < set(expected):
                absent = [name for name in expected if name not in acquisition.get(key, ())]
                return (
                    f"the montage differs from the study's: it lacks {listing(absent)}. "
                    "Give all of a subject's exports, as a folder or a pattern."
                )
            if acquisition.get(key) != expected:
                return (
                    f"{key} is {acquisition.get(key) or 'none'}, but the study has "
                    f"{expected or 'none'}. The difference could pass for a diagnosis: export all "
                    "subjects in the same way."
                )
        if sfreq < min(self.sfreq / 2, 2 * (self.preprocessing.lowpass or np.inf)):
            return f"{sfreq:g} Hz is too slow for a study sampled at {self.sfreq:g} Hz."
        return None

    def montage_mismatch(self, names: Collection[str]) -> str | None:
        """Return why these channels are not the study's montage."""
        excused, known = {*names, *self.optional_channels}, set(self.ch_names)
        names = [name for name in names if not self.preprocessing.excludes(name)]
        missing = [name for name in self.ch_names if name not in excused]
        extra = [name for name in names if name not in known]
        if not missing and 2 * len(extra) < len(names):
            return None
        return (
            f"the montage differs from the study's. Missing channels: {listing(missing)}; other "
            f"channels: {listing(extra)}. Use the same montage, with unusable channels marked bad."
        )

    def _describe(self) -> Iterator[str]:
        options, signal = self.preprocessing, self.acquisition.get("signal")
        if self.source != "recordings":
            form = "prepared time series" if options.preset == "rest" else SOURCES[self.source]
            yield f"The data were supplied as {form}."
        if options.session:
            yield f"The data came from the visit {' and the visit '.join(options.session)}."
        if options.change:
            yield "Each subject's data at the visit {} were subtracted from those at {}.".format(
                *options.change
            )
        if options.exclude_channels:
            yield f"These channels were left out: {listing(options.exclude_channels, 100)}."
        if options.min_coupling:
            yield f"Channels with a scalp coupling index below {options.min_coupling:g} were bad."
        elif self.drops_loose_channels and signal == "raw light":
            yield (
                f"In recordings with a median scalp coupling index of {CLEAR_PULSE:g} or more, "
                f"a channel was bad if its index was below {NO_PULSE:g} and its standard "
                f"deviation more than {LOUD:g} times the median."
            )
        if options.motion_correction:
            yield "Motion was corrected by temporal derivative distribution repair."
        if signal == "raw light":
            yield (
                "Light was converted to haemoglobin by the modified Beer-Lambert law, with a "
                f"partial path length factor of {options.ppf:g}."
            )
        if signal == "haemoglobin in mM·mm":
            yield f"Haemoglobin in mM·mm was divided by {options.ppf:g} times the optode distance."
        if options.chromophore:
            names = {"hbo": "HbO", "hbr": "HbR", "hbt": "HbT", "both": "HbO and HbR"}
            yield f"The analysis used {names[options.chromophore]}."
        if self.source == "features":
            return
        if self.kind == "continuous" and self.source == "recordings":
            yield (
                "Movements were taken from the files' marks and from sharp bends in the signals. "
                "They were left out, and a channel that had jumped was returned to its level."
            )
        yield from self._describe_filters()
        if options.short_channels == "regress":
            yield "The nearest short channel was regressed out of each channel."
        if self.kind == "continuous":
            yield (
                f"Up to {self.n_times / self.sfreq:.4g} s of each continuous recording were used, "
                f"at {self.sfreq:.4g} Hz."
            )
        else:
            yield from self._describe_epochs()
        if options.mean_correction:
            yield "Each time course's own mean was subtracted."

    def _describe_filters(self) -> Iterator[str]:
        low, high = self.preprocessing.highpass, self.preprocessing.lowpass
        if low and high:
            yield f"Signals were band-pass filtered from {low:g} to {high:g} Hz (zero-phase FIR)."
        elif low or high:
            kind = "high" if low else "low"
            yield f"Signals were {kind}-pass filtered at {low or high:g} Hz (zero-phase FIR)."

    def _describe_epochs(self) -> Iterator[str]:
        options, end = self.preprocessing, self.tmin + self.n_times / self.sfreq
        yield f"Epochs ran from {self.tmin:.4g} to {end:.4g} s, at {self.sfreq:.4g} Hz."
        windows = " and ".join(f"from {a:g} to {b:g} s" for a, b in options.baseline or ())
        if options.baseline is None:
            windows = "of the 10 s before each block and of the last 10 s of rest after it"
        if windows:
            fitted = "The mean" if len(options.baseline or ()) == 1 else "A line through the means"
            yield f"{fitted} {windows} was subtracted."
        if options.reject_movement:
            yield "Blocks with a movement mark were rejected."
        if (limit := options.reject_amplitude) is not None:
            yield f"Blocks with a peak-to-peak amplitude above {limit:g} were rejected."
        if self.source == "recordings":
            yield "Blocks were averaged for each subject and condition."
