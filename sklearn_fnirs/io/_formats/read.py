"""Find a subject's files, and hand each to its reader."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.validation import check_number
from sklearn_fnirs.io import _mne
from sklearn_fnirs.io._formats.hitachi import is_hitachi_header, join_exports, read_hitachi
from sklearn_fnirs.io._formats.homer import is_homer_header, read_homer
from sklearn_fnirs.io._formats.meaning import interpret
from sklearn_fnirs.io._formats.sidecars import read_with_sidecars
from sklearn_fnirs.io._formats.snirf import read_snirf
from sklearn_fnirs.io._recording import NO_FACTS, Facts, Recording, listing
from sklearn_fnirs.io._signals.marks import blocks_of, check_marks, mostly_paired
from sklearn_fnirs.io._text import TextTable, read_lines

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
WHAT_IS_READ = "These recordings are read: SNIRF, NIRx folders, Hitachi exports and Homer averages."


def read_recording(
    path_or_paths: str | Path | Sequence[str | Path], *, marks: str = "auto", ppf: float = 6.0
) -> Any:
    """Read one continuous recording: SNIRF, a NIRx folder, or Hitachi ETG exports.

    Parameters
    ----------
    path_or_paths : path or list of paths
        One file is read alone, with its channels in file order. A list or a folder of Hitachi
        exports is joined, in the order of probes and then HbO, HbR and HbT.
    marks : {"auto", "onsets", "pairs", "stop:CODES"}, default="auto"
        As in :class:`Preprocessing`. ``"auto"`` pairs the marks of a Hitachi export with
        ``StimType,STIM``, if they all pair up, and otherwise returns every mark.
    ppf : float, default=6.0
        Partial path length factor that turns Hitachi's mM·mm into mol/L, with optodes 30 mm apart.

    Returns
    -------
    mne.io.Raw
        Light intensity or optical density as stored, or haemoglobin in mol/L (HbT has the channel
        type ``misc``). Marks are annotations, and Hitachi's ``Exception Ch`` are bad channels. It
        holds no name, identifier, comment or date from the header.

    Examples
    --------
    >>> raw = read_recording(["s1_MES_Probe1.csv", "s1_MES_Probe2.csv"])  # doctest: +SKIP
    """
    check_marks(marks)
    check_number("ppf", ppf, 1e-3)
    paths = [path_or_paths] if isinstance(path_or_paths, str | Path) else path_or_paths
    recordings = read_runs([Path(path) for path in paths], sidecars=False)
    if any(recording.condition is not None for recording in recordings):
        raise ValueError(f"{recordings[0].path} holds epochs or averages. Use load_study.")
    if len(recordings) > 1:
        raise ValueError(
            f"{recordings[0].path} and {recordings[1].path} are separate recordings. Read one at a "
            "time, or pool their blocks with load_study."
        )
    recording = _mne.in_micromolar(recordings[0], ppf)
    raw = _mne.to_raw(recording)
    if events := blocks_of(recording, marks, mostly_paired([recording])) + recording.movements:
        annotations = import_optional("mne", "recordings").Annotations(*zip(*events, strict=True))
        raw.set_annotations(annotations, emit_warning=False)
    return raw


def find_table(path: Path) -> TextTable | None:
    """Return the table in a Hitachi or Homer export; None for any other text."""
    return TextTable.find(
        path, read_lines(path), lambda cells: is_hitachi_header(cells) or is_homer_header(cells)
    )


def is_recording(path: Path) -> bool:
    """Whether a file is in one of the formats."""
    return find_table(path) is not None


def read_runs(
    paths: Sequence[Path], facts: Facts = NO_FACTS, *, sidecars: bool = True
) -> list[Recording]:
    """Read all that the files and folders of one subject hold."""
    recordings, exports, skipped = [], [], False
    for path in dict.fromkeys(file for given in paths for file in _expand(given)):
        if path.is_dir():
            recordings.append(_mne.read_nirx(path))
        elif path.suffix.lower() == ".snirf":
            recordings.append(read_with_sidecars(path) if sidecars else read_snirf(path))
        elif path.name.lower().endswith(_mne.EPOCHS_SUFFIXES):
            recordings += _mne.read_epochs(path)[0]
        elif table := find_table(path):
            if is_hitachi_header(table.cells(table.header_index)):
                exports.append(read_hitachi(table))
            else:
                recordings += read_homer(table)
        elif path in paths or _named_like_an_export(path):
            raise ValueError(
                f"{path}: it is empty, cut off, or not SNIRF, a Hitachi export (columns Probe1, "
                "CH1...) or a Homer block average (columns time, 1HRF HbO_1_1...). Convert other "
                "recordings, such as .nirs, to SNIRF, and save other workbooks as .xlsx."
            )
        else:
            skipped = True
    if exports:
        recordings += join_exports(exports)
    if not recordings:
        raise ValueError(f"Found no recording or participants table in: {listing(paths)}.")
    note = ("A text file in the folder is not a recording, and was ignored",) * skipped
    return [interpret(replace(run, notes=run.notes + note), facts) for run in recordings]


def _named_like_an_export(path: Path) -> bool:
    """Whether an unreadable file in a folder is a damaged recording, not somebody's notes."""
    return any(part in path.name.lower() for part in ("probe", "_mes", "_hba", "hrf"))


def _expand(path: Path) -> list[Path]:
    """Return the files that a path stands for; a NIRx recording is its folder."""
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    if not path.is_dir():
        return [path.parent if path.suffix.lower() in (".hdr", ".wl1", ".wl2") else path]
    children = [child for child in sorted(path.iterdir()) if not child.name.startswith((".", "~$"))]
    if any(child.suffix == ".wl1" for child in children):
        return [path]
    if runs := sorted(path.glob("nirs/sub-*_nirs.snirf")):  # a subject's or session's BIDS folder
        return runs
    suffixes = (".snirf", *TEXT_SUFFIXES, *_mne.EPOCHS_SUFFIXES)
    return [
        child
        for child in children
        if (any(child.glob("*.wl1")) if child.is_dir() else child.name.lower().endswith(suffixes))
    ]
