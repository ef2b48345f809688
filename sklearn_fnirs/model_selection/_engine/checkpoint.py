"""Finished work on disk.

A checkpoint is a NumPy ``.npz`` archive without pickles. Format version 1 holds:

``header``    JSON with ``format``, ``format_version``, ``seed`` and ``settings`` (digests by name)
``observed``  the statistic for the true labels
``indices``   the numbers of the finished tasks
``values``    their results, in that order

These may be absent:

``witness``   two sums over the held-out predictions, which change whenever the model's numbers do
``partial_indices``, ``partial_values``, ``partial_known``
              the tasks of which only some values were needed, their results, and which those are
"""

import json
import os
import time
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from sklearn.utils import check_random_state

from sklearn_fnirs._core.runtime import Flags
from sklearn_fnirs._utils.validation import Floats, check_number
from sklearn_fnirs.model_selection._engine.fingerprint import fingerprint

FORMAT = "sklearn-fnirs checkpoint"
FORMAT_VERSION = 1
SECONDS_BETWEEN_SAVES = 1.0
_REQUIRED = ("observed", "indices", "values")
_ADVICE = "Give checkpoint= another path, or delete that file to start again."

CheckpointPath = str | os.PathLike[str] | None


class OutdatedCheckpoint(ValueError):
    """The settings agree, but the estimator or the score now gives other numbers."""


def resolve_seed(random_state: Any, checkpoint: CheckpointPath) -> int:
    """Return the seed of a study. One that was left to chance resumes with the stored seed."""
    if isinstance(random_state, Integral):
        check_number("random_state", random_state, 0, 2**32 - 1, integer=True)
        return int(random_state)
    if random_state is None and checkpoint is not None and (stored := _read(Path(checkpoint))):
        return int(stored["seed"])
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))


class Checkpoint:
    """One study's file. It is replaced whole, so a kill or a full disk leaves the last one."""

    def __init__(self, path: Path, seed: int, settings: Mapping[str, Any]) -> None:
        self.path, self.seed = path, seed
        self.digests = {name: fingerprint(value) for name, value in settings.items()}
        self.stored = _read(path)
        self.next_save, self.has_warned = 0.0, False
        if self.stored:
            theirs = self.stored["settings"] | {"random_state": self.stored["seed"]}
            ours = self.digests | {"random_state": seed}
            if differing := [name for name in ours if theirs.get(name) != ours[name]]:
                raise ValueError(
                    f"The checkpoint {path} was made from other data or settings; it differs in "
                    f"{', '.join(differing)}. {_ADVICE}"
                )

    def restore(
        self, observed: Floats, evidence: Floats | None, values: Floats, known: Flags
    ) -> None:
        """Fill in the finished tasks. For a new checkpoint, prove that it can be written.

        Unless it has ``vouched`` for them, ``compare`` some with fresh results before saving.
        """
        self.observed, self.vouched = observed, True
        numbers = np.nan_to_num(np.ravel(observed if evidence is None else evidence))
        turns = np.arange(len(numbers))
        self.witness = np.array([np.cos(turns), np.sin(turns)]) @ np.arcsinh(numbers)
        if not (stored := self.stored):
            self._write(values, known)
            return
        # Digests cannot see inside a user's function or a new release, but the results can.
        self.compare(stored["observed"], observed)
        telling = np.abs(numbers - numbers.round()).max() > 0.01  # any model can be certain
        self.vouched = telling and _agree(stored.get("witness", ()), self.witness)
        values[stored["indices"]], known[stored["indices"]] = stored["values"], True
        if (rows := stored.get("partial_indices")) is not None:
            values[rows], known[rows] = stored["partial_values"], stored["partial_known"]

    def compare(self, stored: Floats, fresh: Floats) -> None:
        """Refuse the checkpoint unless it holds the numbers that the study gives today."""
        if not _agree(stored, fresh):
            raise OutdatedCheckpoint(
                f"The checkpoint {self.path} was made with an estimator, scorer or release that "
                "gave another score for the same labels, so its permutations cannot be mixed with "
                f"new ones. It has not been changed. {_ADVICE}"
            )

    def save(self, values: Floats, known: Flags, *, now: bool = False) -> None:
        """Store the finished tasks when it is time to. A failure never ends the study."""
        start = time.monotonic()
        if start < self.next_save and not now:
            return
        try:
            self._write(values, known)
        except OSError as error:
            if not self.has_warned:
                self.has_warned = True
                warnings.warn(
                    f"Could not update the checkpoint {self.path}: {error}. Its last state is "
                    "intact, and the study goes on and keeps trying.",
                    stacklevel=2,
                )
        self.next_save = start + max(SECONDS_BETWEEN_SAVES, 50 * (time.monotonic() - start))

    def _write(self, values: Floats, known: Flags) -> None:
        by_task = known.reshape(len(known), self.observed.size)
        whole = by_task.all(axis=1)
        partial = by_task.any(axis=1) & ~whole
        header = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "seed": self.seed,
            "settings": self.digests,
        }
        draft = self.path.with_name(f"{self.path.name}.partial")
        try:
            with draft.open("wb") as file:
                np.savez(
                    file,
                    header=json.dumps(header),
                    observed=self.observed,
                    witness=self.witness,
                    indices=np.flatnonzero(whole),
                    values=values[whole],
                    partial_indices=np.flatnonzero(partial),
                    partial_values=values[partial],
                    partial_known=known[partial],
                )
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def open_checkpoint(
    path: CheckpointPath, seed: int, settings: Mapping[str, Any]
) -> Iterator[Checkpoint | None]:
    """Hold the checkpoint, if there is one, for this study alone."""
    if path is None:
        yield None
        return
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(f"{path}.lock").acquire(blocking=False)
    except Timeout:
        raise RuntimeError(
            f"Another study is using the checkpoint {path}. Wait for it, or use another path."
        ) from None
    with lock:
        yield Checkpoint(path, seed, settings)


def _agree(stored: Any, fresh: Floats) -> bool:
    return np.shape(stored) == fresh.shape and np.allclose(
        stored, fresh, rtol=0, atol=1e-6, equal_nan=True
    )


def _read(path: Path) -> dict[str, Any] | None:
    if path.is_dir():
        raise ValueError(f"checkpoint must name a file, such as {path / 'study.npz'}.")
    if not path.exists() or path.stat().st_size == 0:
        return None
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            header = json.loads(archive["header"].item())
            version = header["format_version"] if header["format"] == FORMAT else None
            if version == FORMAT_VERSION:
                return header | {name: archive[name] for name in {*archive, *_REQUIRED}}
    except PermissionError:
        raise
    except (zipfile.BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError):
        version = None
    if version is None:
        raise ValueError(f"{path} is not a checkpoint, or is damaged. {_ADVICE}")
    raise ValueError(
        f"The checkpoint {path} has format version {version}, and this release reads "
        f"{FORMAT_VERSION}. Upgrade sklearn-fnirs."
    )
