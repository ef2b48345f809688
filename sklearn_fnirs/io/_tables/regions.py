"""Tables that put channels into regions, and may say where to draw them."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from sklearn_fnirs._utils.layouts import flatten_positions
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._recording import listing
from sklearn_fnirs.io._study import Study
from sklearn_fnirs.io._tables.identity import code_key, merge_spellings
from sklearn_fnirs.io._tables.numbers import is_missing, proven_marks, read_numbers
from sklearn_fnirs.io._tables.table import find_table, first_of

_CHANNEL = ("channel", "channels", "ch", "ch_name", "ch_names", "channel_name", "feature", "name")
_REGION = ("region", "regions", "roi", "area", "brain_region")
_NOT_THE_PLACE = re.compile(r"(?<![a-z])(hb[ort]|o2hb|hhb|(de)?oxy|channel|ch)(?![a-z])")


def _place(name: str) -> tuple[str, ...]:
    """Return one key for ``CH01 hbo``, ``HbR_ch1`` and ``1``, or for ``S1-D1`` and ``S1_D1``."""
    return code_key(_NOT_THE_PLACE.sub(" ", name.casefold()).strip())


def with_regions(study: Study, path: Path) -> Study:
    """Return the study with each channel's region and, if it has none, position."""
    if (table := find_table(path, _CHANNEL, _REGION)) is None:
        raise ValueError(f"{path} needs a row with the column names 'channel' and 'region'.")
    cells = table.frame()
    channels, regions = (cells[first_of(cells, names)] for names in (_CHANNEL, _REGION))
    spelling = merge_spellings(name for name in regions if not is_missing(name))
    regions = regions.map(lambda name: spelling.get(name, ""))
    matches = _match(study, channels)
    for name, lines in zip(study.ch_names, matches, strict=True):
        if len(lines) > 1 and regions[lines].nunique() > 1:
            raise ValueError(
                f"{path}, lines {listing(lines)}: {name} is in several regions. Keep one."
            )
    found = [regions[lines[0]] if lines else "" for lines in matches]
    if not any(found):
        raise ValueError(
            f"{path} puts none of the study's channels into a region. It names "
            f"{listing(channels, 4)}, and the study has {listing(study.ch_names, 4)}."
        )
    notes = []
    if len(unknown := channels.drop(index=list(set().union(*matches)))):
        notes.append(f"The regions table names channels that the study lacks: {listing(unknown)}.")
    if left := [name for name, region in zip(study.ch_names, found, strict=True) if not region]:
        notes.append(f"In no region: {listing(left)}.")
    positions = study.positions
    if positions is None and {"x", "y"} <= set(cells):
        positions = _positions(path, cells, matches, study.ch_names)
    quality = study.quality | {"notes": study.quality["notes"] + notes}
    recipe = study.recipe | {"regions": found}
    return replace(study, positions=positions, recipe=recipe, quality=quality)


def _match(study: Study, channels: "pd.Series[str]") -> list[list[int]]:
    """Return the lines that name each channel: exactly, or else by its place or device number."""
    exact: dict[tuple[str, ...], list[int]] = {}
    by_place: dict[tuple[str, ...], list[int]] = {}
    for line, name in zip(channels.index, channels, strict=True):
        exact.setdefault(code_key(name), []).append(line)
        by_place.setdefault(_place(name), []).append(line)
    on_device = study.device_names or study.ch_names
    if len({name.rpartition(" ")[0] for name in on_device}) == 1 and study.device_names:
        on_device = [name.rpartition(" ")[2] for name in on_device]  # one probe needs no name
    return [
        exact.get(code_key(name))
        or next((by_place[key] for key in map(_place, (name, *aliases)) if key in by_place), [])
        for name, *aliases in zip(
            study.ch_names, study.device_names or study.ch_names, on_device, strict=True
        )
    ]


def _positions(
    path: Path, cells: pd.DataFrame, matches: list[list[int]], names: list[str]
) -> Floats | None:
    axes = cells.reindex(columns=["x", "y", "z"], fill_value="0")
    marks = proven_marks(axes.to_numpy().ravel())
    numbers = {a: read_numbers(path, a, axes[a].tolist(), cells.index, marks) for a in "xyz"}
    lines = [own[0] if own else -1 for own in matches]
    points = pd.DataFrame(numbers, cells.index).reindex(lines).to_numpy()
    if (unplaced := np.isnan(points).any(axis=1)).any():
        raise ValueError(
            f"{path} gives no position for {listing(np.array(names)[unplaced])}. Give one for "
            "every channel, or remove the columns x and y."
        )
    # Points on a head are given in mm, as in MNI space, or in metres.
    in_mm = np.ptp(points[:, 2]) > 0 and np.abs(points).max() > 1
    return flatten_positions(points / 1000 if in_mm else points)
