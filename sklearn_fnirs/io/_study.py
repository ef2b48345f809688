"""A cohort as arrays, with the record of how it was made."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._formats.hitachi import device_channels
from sklearn_fnirs.io._recording import UNSTATED, pair_of

NPZ_VERSION = 1
NPZ_ARRAYS = (  # every other array with one value per sample is a covariate
    *("X", "y", "groups", "condition", "ch_names", "positions", "sfreq", "tmin"),
    *("format_version", "unit", "times", "informative", "feature_names"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What :func:`load_study` returns. Recordings give one row per subject and condition.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_channels, n_times)
        Responses, continuous signals or, with one point each, features: see ``kind``. Bad channels
        and stretches are NaN, and so is a row whose blocks were all rejected.
    y : ndarray of str or float, or None
        Labels, or numbers if a ``score`` was asked for; None if the source has none.
    groups : ndarray of str
        The subject of each row.
    condition : ndarray of str
        The condition of each row; ``""`` if the source has none. Equal to ``y`` when the labels
        come from the events.
    ch_names : list of str
        The names of the channels or features.
    positions : ndarray of shape (n_channels, 2), or None
        Where to draw each channel. Channels of one optode pair share a position.
    sfreq, tmin : float
        Sampling rate in Hz, and the time of the first point in seconds.
    covariates : pandas.DataFrame
        The other columns of the participants table, one row per row of ``X``. Columns of numbers
        are floats, the rest text, and names are in lower case. Columns that identify a person are
        left out.
    recipe : dict
        JSON-ready. Pass it to :func:`load_study` to prepare new subjects in the same way. Keys:
        ``format_version``; ``source`` (``"recordings"``, ``"averages"``, ``"epochs"`` or
        ``"features"``); ``score``, ``site`` and ``regions``;
        ``preprocessing`` (the fields of :class:`Preprocessing`, as resolved); ``label`` (the
        column used, ``"condition"`` or None); ``ch_names``; ``sfreq``; ``tmin``; ``n_times``;
        ``acquisition`` (``unit``, ``filters`` and, for recordings and averages, ``signal`` and
        ``probes``); ``description`` (sentences for a methods section); and a few that serve only
        to check new subjects.
    quality : dict
        JSON-ready. Keys: ``notes`` (sentences on what was inferred, aligned or converted);
        ``cautions`` (sentences that belong beside any result);
        ``subjects_named`` (False if ``groups`` only numbers the rows);
        ``has_hbr`` (for recordings and averages: whether every subject's files give HbR);
        ``ignored_columns`` (names); ``rejections`` (``{class: {"blocks": n, "rejected": n}}``);
        ``left_out`` (``{reason: number of subjects}``); ``subjects`` (for each, ``sfreq``,
        ``bad_channels``, ``blocks`` and, from recordings, ``motion``, ``noise``, ``coupling`` and
        at rest ``seconds`` and ``task_marks``, which is true for marks of a task that most of
        the study lacks). A block is a dict of ``condition``, ``onset``, ``duration`` and
        ``rejected``, which is a reason or None.
    """

    X: Floats
    y: NDArray[Any] | None
    groups: NDArray[np.str_]
    condition: NDArray[np.str_]
    ch_names: list[str]
    positions: Floats | None
    sfreq: float
    tmin: float
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    recipe: dict[str, Any] = field(default_factory=dict)
    quality: dict[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> Literal["responses", "continuous", "features"]:
        """Whether a row holds responses to a task, a recording at rest, or a row of a table."""
        if self.recipe.get("source") == "features":
            return "features"
        at_rest = self.recipe.get("preprocessing", {}).get("preset") == "rest"
        return "continuous" if at_rest else "responses"

    @property
    def has_score(self) -> bool:
        """Whether ``y`` holds numbers to predict, and not classes."""
        return self.y is not None and self.y.dtype.kind == "f"

    @property
    def site(self) -> str | None:
        """The name of the covariate that says where each subject was recorded, if there is one."""
        name = self.recipe.get("site", "site")
        return name if name in self.covariates else None

    @property
    def regions(self) -> list[str] | None:
        """The region of each channel, or ``""`` for one that is in none; None without regions."""
        return self.recipe.get("regions")

    @property
    def times(self) -> Floats:
        """The time of each point, in seconds."""
        return self.tmin + np.arange(self.X.shape[2]) / self.sfreq

    @property
    def device_names(self) -> list[str] | None:
        """What a Hitachi device calls each channel, such as ``Probe1 CH5``; otherwise None."""
        if not (probes := self.recipe.get("acquisition", {}).get("probes")):
            return None
        names = device_channels(probes)
        return [names[pair_of(name)] for name in self.ch_names]

    def save(self, path: str | Path) -> None:
        """Write the study to a new ``.npz``, which :func:`load_study` reads."""
        arrays: dict[str, Any] = {}
        for name, column in self.covariates.items():
            # Names are read in any case, so capitals keep a covariate apart from the format's own.
            taken = name in (*NPZ_ARRAYS, "file", "allow_pickle")
            is_number = pd.api.types.is_numeric_dtype(column)
            values = column.to_numpy() if is_number else column.fillna("").to_numpy(dtype=str)
            arrays[str(name).upper() if taken else str(name)] = values
        for name in ("X", "y", "groups", "condition", "ch_names", "positions", "sfreq", "tmin"):
            if getattr(self, name) is not None:
                arrays[name] = getattr(self, name)
        if not self.quality.get("subjects_named", True):
            del arrays["groups"]
        arrays["format_version"] = NPZ_VERSION
        arrays["unit"] = self.recipe.get("acquisition", {}).get("unit", UNSTATED)
        score = self.recipe.get("label", "score") if self.has_score else None
        arrays["sklearn_fnirs"] = json.dumps(
            {
                "kind": self.kind,
                "score": score,
                "site": self.site or "none",
                "regions": self.regions,
            }
        )
        with Path(path).open("xb") as file:
            np.savez(file, **arrays)

    def __repr__(self) -> str:
        n_samples, n_channels, n_times = self.X.shape
        row = f"{n_channels} channels x {n_times} points at {self.sfreq:g} Hz"
        if self.kind == "features":
            row = f"{n_channels} features"
        target = "no labels" if self.y is None else f"classes {np.unique(self.y).tolist()}"
        if self.has_score:
            target = f"score {self.recipe.get('label')!r}"
        return f"<Study: {len(set(self.groups))} subjects, {n_samples} samples x {row}, {target}>"
