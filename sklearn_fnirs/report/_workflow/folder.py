"""A folder of results that is never left half overwritten, and loses no file of the user's."""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

_WORK = ".sklearn-fnirs"


class ResultFolder:
    """Holds one run's files. Its manifest is there only while they are complete.

    A ledger holds the digests of what was written, so that a file is deleted only if it is still
    as a run left it.
    """

    def __init__(self, path: Path, kind: str) -> None:
        self.path, self.kind = path, kind
        self.manifest = f"{kind}.json"
        self.previous = path / f"previous-{kind}"
        self.work = path / _WORK / kind
        self.ledger = self.work / "written.json"

    def refuse_foreign_files(self, names: Iterable[str]) -> None:
        """Refuse to write these files over what no earlier run wrote."""
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file. Give --out the name of a folder.")
        names = [self.manifest, *names]
        ours = {*self._listed(self.path), *self._untouched(self.path)}
        files = [self.path / name for name in names if name not in ours]
        folders = [self.previous, *((self.path / name).parent for name in names)]
        in_the_way = [*files, *(folder for folder in folders if not folder.is_dir())]
        if foreign := [path for path in in_the_way if os.path.lexists(path)]:
            raise ValueError(
                f"{foreign[0]} is not among the results of an earlier run, and would be replaced. "
                "Move it, or give --out another folder."
            )

    def checkpoint(self, digest: str) -> Path:
        """Return the file that keeps the permutations of one study. No run ever deletes it."""
        return self.work / "checkpoints" / f"{digest[:24]}.npz"

    def publish(self, files: Mapping[str, bytes], manifest: Mapping[str, Any]) -> None:
        """Replace the results. Nothing is touched until all new ones are safely on disk.

        A file's name may include a subfolder, as in ``figures/roc.pdf``.
        """
        self.refuse_foreign_files(files)  # again, since a run takes a while
        text = json.dumps({**manifest, "files": list(files)}, indent=2, allow_nan=False)
        files = {**files, self.manifest: text.encode()}
        last_run = self._listed(self.path)
        current, older = self._untouched(self.path), self._untouched(self.previous)
        ledger: dict[str, list[str]] = {name: [] for name in last_run}
        new = {name: _digest(content) for name, content in files.items()}
        for name, digest in (*older.items(), *current.items(), *new.items()):
            ledger.setdefault(name, []).append(digest)
        draft = self.work / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        try:
            for name, content in files.items():
                _write(draft / "new" / name, content)
            for name in last_run:
                _write(draft / "last" / name, (self.path / name).read_bytes())
            _write(draft / self.ledger.name, json.dumps(ledger).encode())
        except OSError as error:
            shutil.rmtree(draft, ignore_errors=True)
            raise OSError(
                f"Could not write to {self.path}: {error.strerror}. Earlier results are unchanged. "
                "Once there is room, the same command resumes."
            ) from error
        (draft / self.ledger.name).replace(self.ledger)
        if last_run:
            self._swap(self.previous, older, draft / "last", last_run)
        self._swap(self.path, {*last_run, *current}, draft / "new", files)
        shutil.rmtree(draft)

    def _swap(self, place: Path, old: Iterable[str], source: Path, new: Iterable[str]) -> None:
        """The old manifest goes first and the new one comes last, so two runs' files never mix."""
        for name in sorted(old, key=lambda name: name != self.manifest):
            (place / name).unlink()
            if (subfolder := (place / name).parent) != place:
                with suppress(OSError):  # it holds other files
                    subfolder.rmdir()
        for name in sorted(new, key=lambda name: name == self.manifest):
            (place / name).parent.mkdir(parents=True, exist_ok=True)
            _set_aside(place / name)
            (source / name).replace(place / name)

    def _listed(self, place: Path) -> list[str]:
        """Return the files of the complete run in this place, if it holds one."""
        try:
            fields = json.loads((place / self.manifest).read_bytes())
            names = {f"sklearn-fnirs {self.kind}": fields["files"]}[fields["format"]]
            return _files_inside(place, [self.manifest, *names])
        except (OSError, ValueError, KeyError, TypeError):
            return []

    def _untouched(self, place: Path) -> dict[str, str]:
        """Return the digests of the files here that are still as a run wrote them."""
        ledger = json.loads(self.ledger.read_bytes()) if self.ledger.exists() else {}
        names = _files_inside(place, {*ledger, *self._listed(place)})
        digests = {name: _digest((place / name).read_bytes()) for name in names}
        # Results that were copied here come without a ledger: their manifest has to be believed.
        return {name: own for name, own in digests.items() if own in ledger.get(name, [own])}


@contextmanager
def open_folder(
    path: str | Path | None, kind: str, names: Collection[str]
) -> Iterator[ResultFolder | None]:
    """Hold the folder, if there is one, for this run alone. It may write the files ``names``."""
    if path is None:
        yield None
        return
    folder = ResultFolder(Path(path).expanduser(), kind)
    folder.refuse_foreign_files(names)
    folder.work.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.work / "lock").acquire(blocking=False)
    except Timeout:
        raise RuntimeError(
            f"Another run is writing to {folder.path}. Wait for it, or give --out another folder."
        ) from None
    with lock:
        yield folder


def _files_inside(place: Path, names: Iterable[str]) -> list[str]:
    inside = (name for name in names if not Path(name).anchor and ".." not in Path(name).parts)
    return [name for name in inside if (place / name).is_file()]


def _set_aside(path: Path) -> None:
    """Give a file that the user wrote or changed a free name, such as ``subjects.kept-1.csv``."""
    if os.path.lexists(path):
        names = (path.with_stem(f"{path.stem}.kept-{number}") for number in count(1))
        path.rename(next(name for name in names if not os.path.lexists(name)))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
