"""NIRx recordings, of NIRStar and Aurora: a header, and one text file for each wavelength.

MNE's reader refuses untested versions, and fails on the subject's details, which are not needed.
"""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.io._formats.homer import read_matlab
from sklearn_fnirs.io._formats.probe import channel_ends, optode_indices
from sklearn_fnirs.io._recording import Event, Facts, Recording
from sklearn_fnirs.io._text import read_lines

_AURORA_WAVELENGTHS = [760.0, 850.0]
_ADVICE = "Restore the folder as the device wrote it, or name its .snirf file if it has one."


def read(paths: Sequence[Path], facts: Facts) -> list[Recording]:
    """Read the recording of each ``.wl1`` file. Saturated samples are NaN."""
    return [_read(path) for path in paths]


def _beside(path: Path, *endings: str) -> list[Path]:
    """Return the recording's files that end so. A lone recording's need not share its name."""
    names = [name for name in os.listdir(path.parent) if not name.startswith(".")]  # noqa: PTH208
    found = sorted(name for name in names if name.lower().endswith(endings))
    own = [name for name in found if name.startswith((f"{path.stem}.", f"{path.stem}_"))]
    alone = sum(name.lower().endswith(".wl1") for name in names) == 1
    return [path.with_name(name) for name in own or found * alone]


def _setting(header: str, key: str) -> str:
    """Return a setting, which may be a table between two ``#`` or start on the next line."""
    match = re.search(rf'^{key} *=\s*(?:"#([^#]*)#|(.*))', header, re.MULTILINE | re.IGNORECASE)
    return (match[1] or match[2] or "") if match else ""


def _numbers(text: str) -> list[float]:
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)]


def _read(path: Path) -> Recording:
    header = "\n".join(line for file in _beside(path, ".hdr")[:1] for line in read_lines(file))
    rate = _numbers(_setting(header, "Sampling ?Rate").replace(",", "."))
    if key := _setting(header, "S-D-Key"):
        stored = [(int(s), int(d)) for s, d in re.findall(r"(\d+)-(\d+):", key)]
    else:  # Aurora lists only the montage, and counts from 0
        indices = _setting(header, "Channel indices") or header.strip().rpartition("\n")[2]
        stored = [(int(s) + 1, int(d) + 1) for s, d in re.findall(r"(\d+)-(\d+)", indices)]
    if not rate or not rate[0] or not stored:
        raise ValueError(
            f"{path}: no .hdr file beside it gives the rate and the channels. {_ADVICE}"
        )
    mask = _numbers(_setting(header, "S-D-Mask"))
    used = [pair for pair, on in zip(stored, mask, strict=False) if on] or stored
    waves = _numbers(_setting(header, "Wavelengths")) or _AURORA_WAVELENGTHS
    probes, metres = _probes(path)
    montage = optode_indices(probes.get("index_c", []))
    pairs = np.array(used) if montage is None else montage
    pairs = pairs[[tuple(pair) in stored for pair in pairs.tolist()]]
    light = [_light(path, at + 1, pairs.tolist(), [stored, used]) for at in range(len(waves))]
    if len({part.shape for part in light}) > 1:
        raise ValueError(f"{path}: the files of its wavelengths differ in length. {_ADVICE}")
    data = np.stack(light, axis=1)
    optodes = channel_ends(probes.get("coords_s3", []), probes.get("coords_d3", []), pairs)
    lengths = np.array(_numbers(_setting(header, "ChanDis")) or [np.nan]) / 1000
    return Recording(
        path,
        data.reshape(-1, data.shape[2]),
        rate[0],
        [f"S{s}_D{d} {wave:.0f}" for s, d in pairs for wave in waves],
        "intensity",
        None if optodes is None else np.repeat(_to_head(metres * optodes), len(waves), axis=0),
        spacing=float(np.median(lengths)),
        events=tuple(Event(at / rate[0], 0.0, str(code)) for at, code in _triggers(path, header)),
    )


def _light(path: Path, number: int, pairs: list[Any], layouts: list[list[Any]]) -> Floats:
    """Return one wavelength. Its file has a column for every pair, or for those that were on."""
    found = _beside(path, f".wl{number}")
    lines = list(filter(str.strip, read_lines(found[0]))) if found else []
    for layout in layouts if len(lines) > 2 and pairs else []:
        if len(layout) == len(lines[0].split()) == len(lines[-1].split()):
            with suppress(ValueError):
                columns = [layout.index(tuple(pair)) for pair in pairs]
                return np.loadtxt(lines, usecols=columns, ndmin=2).T
    raise ValueError(
        f"{path}: its .wl{number} file is missing, cut off, or not the header's channels. {_ADVICE}"
    )


def _probes(path: Path) -> tuple[dict[str, Any], float]:
    """Return the montage, and the factor from its positions to metres."""
    for file in _beside(path, "probeinfo.json", "probeinfo.mat"):
        try:
            if file.suffix.lower() == ".json":
                return dict(json.loads(file.read_bytes())["probeInfo"]["probes"]), 1e-3
            return dict(read_matlab(file, ["probeInfo"])["probeInfo"]["probes"]), 1e-2
        except (LookupError, TypeError, ValueError):
            raise ValueError(f"{file} holds no readable 'probeInfo.probes'. {_ADVICE}") from None
    return {}, 1.0


@cache
def _head_to_mni() -> Floats:
    mne = import_optional("mne", "recordings")
    return mne.read_trans(files(mne) / "data/fsaverage/fsaverage-trans.fif", verbose="error")[
        "trans"
    ]


def _to_head(points: Floats) -> Floats:
    """Return MNI coordinates in MNE's frame of the head."""
    matrix = np.linalg.inv(_head_to_mni())
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def _triggers(path: Path, header: str) -> list[tuple[int, int]]:
    """Return the sample and the code of each trigger."""
    triggers = []
    for file in _beside(path, ".evt", ".tri"):
        width = 0
        for number, line in enumerate(read_lines(file), start=1):
            try:
                if not (cells := re.findall(r"[^\s,;]+", line)):
                    continue
                if file.suffix.lower() == ".tri":
                    # Clock, sample, code; some versions put two fields before the code.
                    cells = line.split(";")
                    triggers.append((int(cells[1]), int(float(cells[4 if len(cells) > 4 else 2]))))
                elif len(cells) == (width := width or len(cells)) and {*cells[1:]} <= {"0", "1"}:
                    # The sample, and the code's bits from the lowest up. Users edit this file.
                    triggers.append((int(cells[0]), int("".join(cells[:0:-1]), 2)))
                else:
                    raise ValueError
            except (ValueError, IndexError):
                raise ValueError(
                    f"{file}, line {number}: this is not a trigger. {_ADVICE}"
                ) from None
    rows = [_numbers(line) for line in _setting(header, "Events").split("\n")]
    return triggers or [(int(row[-1]), int(row[-2])) for row in rows if len(row) > 2]
