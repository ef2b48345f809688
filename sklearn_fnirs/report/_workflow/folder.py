"""A folder of results that is never left half overwritten."""

import json
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

_WORK = ".sklearn-fnirs"


class ResultFolder:
    """Holds one run's files. Its manifest is there only while they are complete."""

    def __init__(self, path: Path, kind: str, names: Collection[str]) -> None:
        self.path, self.kind, self.names = path, kind, names
        self.manifest = f"{kind}.json"
        self.previous = path / f"previous-{kind}"
        self.work = path / _WORK / kind
        self.checkpoints: set[Path] = set()

    def refuse_foreign_files(self) -> None:
        """Refuse to replace what no earlier run wrote."""
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file. Give --out the name of a folder.")
        try:
            fields = json.loads((self.path / self.manifest).read_bytes())
            ours, listed = fields["format"] == f"sklearn-fnirs {self.kind}", fields["files"]
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            ours, listed = False, ()
        # A run that was killed while it swapped the files left no manifest, but its draft.
        if not ours and (self.work / "draft").is_dir():
            return
        names = [self.manifest, self.previous.name, *self.names]
        names = [name for name in self.names if name not in listed] if ours else names
        if foreign := [name for name in names if (self.path / name).exists()]:
            raise ValueError(
                f"{self.path / foreign[0]} is not among the results of an earlier run, and would "
                "be replaced. Move it, or give --out another folder."
            )

    def checkpoint(self, digest: str) -> Path:
        """Return the file that keeps the permutations of one study."""
        path = self.work / "checkpoints" / f"{digest[:24]}.npz"
        self.checkpoints.add(path)
        return path

    def publish(self, files: Mapping[str, bytes], manifest: Mapping[str, Any]) -> None:
        """Replace the results. Nothing is touched until all new ones are safely on disk."""
        draft = self.work / "draft"
        shutil.rmtree(draft / self.previous.name, ignore_errors=True)
        was_killed = draft.exists()
        draft.mkdir(exist_ok=True)
        text = json.dumps({**manifest, "files": list(files)}, indent=2, allow_nan=False)
        files = {**files, self.manifest: text.encode()}
        earlier = [name for name in (self.manifest, *self.names) if (self.path / name).exists()]
        complete = self.manifest in earlier
        try:
            for name, content in files.items():
                _write(draft / name, content)
            if complete:
                (draft / self.previous.name).mkdir()
                for name in earlier:
                    _write(draft / self.previous.name / name, (self.path / name).read_bytes())
        except OSError as error:
            shutil.rmtree(draft)
            if was_killed:
                draft.mkdir()
            raise OSError(
                f"Could not write to {self.path}: {error.strerror}. Earlier results are unchanged. "
                "Once there is room, the same command resumes."
            ) from error
        if complete:
            shutil.rmtree(self.previous, ignore_errors=True)
            (draft / self.previous.name).rename(self.previous)
        # The old manifest goes first and the new one comes last, and two runs' files never mix.
        for name in earlier:
            (self.path / name).unlink()
        for name in files:
            (draft / name).replace(self.path / name)
        shutil.rmtree(draft)
        for path in set(self.work.glob("checkpoints/*")) - self.checkpoints:
            path.unlink()


@contextmanager
def open_folder(
    path: str | Path | None, kind: str, names: Collection[str]
) -> Iterator[ResultFolder | None]:
    """Hold the folder, if there is one, for this run alone."""
    if path is None:
        yield None
        return
    folder = ResultFolder(Path(path).expanduser(), kind, names)
    folder.refuse_foreign_files()
    folder.work.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.work / "lock").acquire(blocking=False)
    except Timeout:
        raise RuntimeError(
            f"Another run is writing to {folder.path}. Wait for it, or give --out another folder."
        ) from None
    with lock:
        yield folder


def _write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
