"""The table of formats, and what hands each of a subject's files to its reader."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs.io import _mne
from sklearn_fnirs.io._formats import (
    epochs,
    events,
    hitachi,
    homer,
    nirx,
    oxysoft,
    plain,
    shimadzu,
    snirf,
)
from sklearn_fnirs.io._formats.meaning import interpret
from sklearn_fnirs.io._formats.sidecars import with_sidecars
from sklearn_fnirs.io._options import Preprocessing
from sklearn_fnirs.io._recording import NO_FACTS, Facts, Recording, listing
from sklearn_fnirs.io._signals.marks import blocks_of, mostly_paired
from sklearn_fnirs.io._text import TEXT_SUFFIXES, TextTable, read_pages
from sklearn_fnirs.io._workbook import WORKBOOK_SUFFIXES


class Format(NamedTuple):
    """A kind of recording."""

    name: str
    sign: tuple[str, ...] | re.Pattern[str]  # how its files' names end, or its line of titles
    read: Callable[[Any, Facts], list[Recording]]  # takes one subject's paths, or else its tables


# Where a folder holds one recording in several formats, the first of these is read.
FORMATS = (
    Format("NIRx folders", (".wl1",), nirx.read),
    Format("SNIRF", (".snirf",), snirf.read),
    Format("Homer .nirs", (".nirs",), homer.read),
    Format("MNE epochs", epochs.SUFFIXES, epochs.read),
    Format("Hitachi exports", hitachi.TITLES, hitachi.read),
    Format("Shimadzu text", shimadzu.TITLES, shimadzu.read),
    Format("OxySoft exports", oxysoft.TITLES, oxysoft.read),
    Format("tables with columns like HbO_Ch1", plain.TITLES, plain.read),
)
WHAT_IS_READ = (
    f"These recordings are read: {', '.join(each.name for each in FORMATS)}. Export any other "
    "device's as SNIRF, which nearly every maker's software can write, or as such a table."
)
_NATIVE = {  # the makers' own files, which only their software can open
    **dict.fromkeys([".oxy3", ".oxy4", ".oxy5", ".oxyproj"], "an OxySoft measurement"),
    **dict.fromkeys([".nir", ".oxy"], "a file of fNIR Devices"),
    **dict.fromkeys([".lumo", ".lufr"], "a file of Gowerlabs"),
    ".omm": "a Shimadzu measurement",
    ".mat": "a MATLAB file of unknown layout",
    ".zip": "an archive, to be unpacked",
}


def read_recording(
    path_or_paths: str | Path | Sequence[str | Path],
    *,
    marks: str = "auto",
    ppf: float = 6.0,
    distance: float | None = None,
    sfreq: float | None = None,
    unit: str | None = None,
    events: Any = None,
) -> Any:
    """Read one continuous recording, in any of the formats that :func:`load_study` takes.

    Parameters
    ----------
    path_or_paths : path or list of paths
        One file is read with its channels in file order. A list or a folder of Hitachi exports is
        joined, in the order of probes and then HbO, HbR and HbT.
    marks : {"auto", "onsets", "pairs", "stop:CODES"}, default="auto"
        As in :class:`Preprocessing`. ``"auto"`` pairs the marks of a Hitachi export with
        ``StimType,STIM``, if they all pair up, and otherwise returns every mark.
    ppf : float, default=6.0
        Partial path length factor that turns Hitachi's mM·mm into mol/L.
    distance : float, optional
        From source to detector, in mm, for a file without usable positions.
    sfreq : float, optional
        The sampling rate in Hz, for a table without times.
    unit : str, optional
        The unit of haemoglobin, such as ``"uM"`` or ``"mM*cm"``, for a file that states none.
    events : path, optional
        A table with the columns ``onset``, ``duration`` and ``trial_type``, in place of the
        file's own marks.

    Returns
    -------
    mne.io.Raw
        Light intensity or optical density, or haemoglobin in mol/L (HbT has the channel type
        ``misc``, and haemoglobin of unknown unit keeps its values). Marks are annotations. It
        holds no name, identifier, comment or date from the header.

    Examples
    --------
    >>> raw = read_recording(["s1_MES_Probe1.csv", "s1_MES_Probe2.csv"])  # doctest: +SKIP
    >>> raw = read_recording("s1_HbO.csv", sfreq=10, unit="uM")  # doctest: +SKIP
    """
    given = {"distance": distance, "sfreq": sfreq, "unit": unit, "events": events}
    facts = Preprocessing(marks=marks, ppf=ppf, **given).facts
    paths = [path_or_paths] if isinstance(path_or_paths, str | Path) else path_or_paths
    recordings = read_runs([Path(path) for path in paths], facts, bids=False)
    if any(recording.condition for recording in recordings):
        raise ValueError(f"{recordings[0].path} holds epochs or averages. Use load_study.")
    if len(recordings) > 1:
        raise ValueError(
            f"{recordings[0].path} and {recordings[1].path} are separate recordings. Read one at a "
            "time, or pool their blocks with load_study."
        )
    recording = _mne.in_micromolar(replace(recordings[0], condition=None), ppf)
    raw = _mne.to_raw(recording)
    if marked := blocks_of(recording, marks, mostly_paired([recording])) + recording.movements:
        annotations = import_optional("mne", "recordings").Annotations(*zip(*marked, strict=True))
        raw.set_annotations(annotations, emit_warning=False)
    return raw


def is_recording(path: Path) -> bool:
    """Whether a file is in one of the formats, and not a list of subjects."""
    kind, sources = _identify(path)
    return kind is not None and not (kind.read is plain.read and plain.lists_subjects(sources[0]))


def read_runs(
    paths: Sequence[Path], facts: Facts = NO_FACTS, *, bids: bool = True
) -> list[Recording]:
    """Read all that one subject's files and folders hold. Tables of events may be among them."""
    found: dict[Format, dict[Path, list[Any]]] = {}
    tables, notes = [], []
    for given in dict.fromkeys(paths):
        if not given.exists():
            raise FileNotFoundError(f"{given} does not exist.")
        if given.is_dir() or given.suffix.lower() in (".hdr", ".wl2"):
            files, skipped = _in_folder(given if given.is_dir() else given.parent)
            notes += ["Other files in the folder, beside the recording, were ignored"] * skipped
        else:
            files = {given: _identify(given)}
        for path, (kind, sources) in files.items():
            if kind:
                found.setdefault(kind, {})[path] = sources
            elif _tables(path, events.TITLES):
                tables.append(path)
            else:
                raise _unknown(path)
    runs = [
        run
        for kind, own in found.items()
        for run in kind.read([source for sources in own.values() for source in sources], facts)
    ]
    if not runs:
        raise ValueError(
            f"Found no recording or participants table in: {listing(paths)}. {WHAT_IS_READ}"
        )
    continuous = [run.path for run in runs if run.condition is None]
    if twice := [path for path in continuous if continuous.count(path) > 1]:
        raise ValueError(f"{twice[0]}: its sheets are separate recordings. Save each as a file.")
    if len(tables) not in (0, 1, len(runs)):
        raise ValueError(f"{listing(tables)}: give one table of events, or one for each recording.")
    named: Sequence[Path | None] = tables * len(runs) or [None for _ in runs]
    return [
        interpret(
            with_sidecars(replace(run, notes=(*run.notes, *notes[:1])), facts, table, bids), facts
        )
        for run, table in zip(runs, named, strict=False)
    ]


def _tables(path: Path, titles: re.Pattern[str]) -> list[TextTable]:
    return [] if path.suffix.lower() in _NATIVE else _tables_in(path, read_pages(path), titles)


def _tables_in(path: Path, pages: dict[str, list[str]], titles: re.Pattern[str]) -> list[TextTable]:
    tables = (TextTable.under(path, lines, titles, sheet) for sheet, lines in pages.items())
    return list(filter(None, tables))


def _identify(path: Path) -> tuple[Format | None, list[Any]]:
    """Return a file's format, and what its reader takes: the path, or the tables in the file."""
    for kind in FORMATS:
        if isinstance(kind.sign, tuple) and path.name.lower().endswith(kind.sign):
            return kind, [path]
    pages = {} if path.suffix.lower() in _NATIVE else read_pages(path)
    for kind in FORMATS:
        if not isinstance(kind.sign, tuple) and (tables := _tables_in(path, pages, kind.sign)):
            return kind, tables
    return None, []


def _unknown(path: Path) -> ValueError:
    what = _NATIVE.get(path.suffix.lower(), "empty, cut off, or in a format that is not known")
    return ValueError(f"{path}: it is {what}. {WHAT_IS_READ}")


def _in_folder(folder: Path) -> tuple[dict[Path, tuple[Format | None, list[Any]]], bool]:
    """Return a folder's recordings in its first format, and whether other files may hold data."""
    files = sorted(folder.glob("nirs/sub-*_nirs.snirf"))  # a subject's or session's BIDS folder
    files = files or sorted([*folder.glob("[!.~]*"), *folder.glob("[!.]*/[!.]*.wl1")])
    for kind in FORMATS:
        named = [
            f for f in files if isinstance(kind.sign, tuple) and f.name.lower().endswith(kind.sign)
        ]
        if named:
            stems = {file.stem for file in named}
            others = [
                f for f in files if f.suffix.lower() in (".snirf", ".nirs") and f.stem not in stems
            ]
            return {file: (kind, [file]) for file in named}, bool(others)
    texts = [
        f for f in files if f.suffix.lower() in TEXT_SUFFIXES + WORKBOOK_SUFFIXES and f.is_file()
    ]
    identified = {file: _identify(file) for file in texts if not file.stem.endswith("events")}
    kinds = [kind for kind, _ in identified.values()]
    first = next(filter(kinds.__contains__, FORMATS), None)
    for file, (other, _) in identified.items():
        # A file that is named like an export is a damaged recording, and not somebody's notes.
        if other is None and re.search("probe|_mes|_hba|hrf", file.name.lower()):
            raise _unknown(file)
    if first is None and (native := [file for file in files if file.suffix.lower() in _NATIVE]):
        raise _unknown(native[0])
    chosen = {file: own for file, own in identified.items() if first and own[0] is first}
    return chosen, len(chosen) < len(identified)
