"""What a study was made with, so that new subjects can be prepared in the same way."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._recording import listing

FORMAT_VERSION = 1
SOURCES = {
    "recordings": "continuous recordings",
    "averages": "block averages",
    "epochs": "prepared epochs",
    "features": "a table of features",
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
    amplitude: float | None = None  # the usual size of a signal, where no unit is stated
    score: bool = False  # whether the column ``label`` holds numbers to predict, not classes
    site: str | None = None  # the column that named the sites
    regions: list[str] | None = None  # of each channel
    drops_dead_channels: bool = False  # whether channels of zeros or rounding residue are missing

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
        if (version := fields.pop("format_version", None)) != FORMAT_VERSION:
            raise ValueError(
                f"The recipe has format version {version}, and this release reads version "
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
            yield f"The data were supplied as {SOURCES[self.source]}."
        if options.min_coupling is not None:
            yield f"Channels with a scalp coupling index below {options.min_coupling:g} were bad."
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
        if options.lowpass:
            yield f"Signals were low-pass filtered at {options.lowpass:g} Hz."
        end = self.tmin + self.n_times / self.sfreq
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
        if options.mean_correction:
            yield "Each time course's own mean was subtracted."
