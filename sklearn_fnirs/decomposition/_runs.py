"""A cohort's runs, given as images or arrays and read one at a time."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import Any
from zlib import error as ZlibError

import numpy as np
from numpy.typing import NDArray

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.images import VoxelGrid, check_same_grid, is_image, load_image
from sklearn_fnirs._utils.validation import unwrap_epochs

# Enough volumes to tell which voxels hold data, and one run from another, without reading it all.
_GLIMPSE = 8


def list_runs(X: Any) -> list[Any] | None:
    """Return the runs in ``X``, or None if it is a table with one row per sample."""
    if is_image(X):
        return [X]
    if getattr(X, "ndim", None) == 1 and getattr(X.dtype, "kind", "O") in "OU":
        X = list(X)
    if isinstance(X, list | tuple):
        if not X:
            raise ValueError("X holds no runs.")
        if not hasattr(X[0], "ch_names"):
            return list(X) if is_image(X[0]) or np.ndim(X[0]) > 1 else None
    X = unwrap_epochs(X)
    if len(X.shape) == 4:
        return [X]
    return list(X) if len(X.shape) > 2 and len(X) else None


def is_volumetric(run: Any) -> bool:
    """Whether a run has three spatial axes, rather than one of channels."""
    return is_image(run) or np.ndim(run) == 4


def _read_volumes(run: Any, number: int, grid: Any, n_volumes: int | None = None) -> NDArray[Any]:
    name = f"Run {number}"
    if not is_image(run):
        if np.ndim(run) != 4 or np.shape(run)[:3] != grid.shape[:3]:
            raise ValueError(
                f"{name} has shape {np.shape(run)}, but must be {grid.shape[:3]} voxels by time."
            )
        return np.asarray(run)[..., :n_volumes]
    image = load_image(run, name, 4)
    check_same_grid(image, name, grid, "the mask" if isinstance(grid, VoxelGrid) else "run 0")
    isal, path = import_optional("isal.igzip", "fmri"), getattr(image.dataobj, "file_like", "")
    try:
        if n_volumes or not str(path).endswith(".nii.gz"):
            return np.asarray(image.dataobj[..., :n_volumes])
        # Unpacking is the largest cost of a fit, and ISA-L does it in half of zlib's time.
        with isal.open(path) as stream:
            volumes = np.asarray(type(image).from_stream(stream).dataobj)
            stream.read()  # the checksum is at the end
        return volumes
    except (EOFError, OSError, ValueError, ZlibError, isal.isal_zlib.error) as error:
        raise ValueError(f"{name} is damaged or cut short. Copy or export it again.") from error


def find_grid(runs: list[Any], mask_img: Any) -> VoxelGrid:
    """Return the given mask, or the voxels that are finite in all runs and vary in most.

    Every run is opened, so that a mismatch is reported before the long computation.
    """
    if mask_img is not None:
        grid = VoxelGrid(mask_img)
        for number, run in enumerate(runs):
            _read_volumes(run, number, grid, 1)
        return grid
    image = import_optional("nibabel", "fmri").Nifti1Image
    first = runs[0]
    if not is_image(first):
        first = image(np.zeros((*np.shape(first)[:3], 1), np.uint8), np.eye(4))
    first = load_image(first, "Run 0", 4)
    finite, votes = np.ones(first.shape[:3], dtype=bool), np.zeros(first.shape[:3])
    for number, run in enumerate(runs):
        volumes = _read_volumes(run, number, first, _GLIMPSE)
        finite &= np.isfinite(volumes).all(axis=3)
        votes += (volumes != volumes[..., :1]).any(axis=3)
    inside = finite & (2 * votes > len(runs))
    if not inside.any():
        raise ValueError(
            "The mask is empty: no voxel is free of NaN in all runs and varies at the start of "
            "most. Check the runs, or pass mask_img."
        )
    return VoxelGrid(image(inside.astype(np.uint8), first.affine))


def read_runs(
    runs: list[Any], grid: VoxelGrid | None, n_channels: int, n_volumes: int | None = None
) -> Iterator[NDArray[Any]]:
    """Yield each run as (n_times, n_voxels): volumes in single precision, channels in double."""
    for number, run in enumerate(runs):
        if grid is not None:
            series = grid.series(_read_volumes(run, number, grid, n_volumes))
            series = np.ascontiguousarray(series, dtype=np.float32)
        elif is_image(run) or np.ndim(run) != 2 or len(run) != n_channels:
            found = "is an image" if is_image(run) else f"has shape {np.shape(run)}"
            raise ValueError(
                f"Run {number} {found}, but must be an array of {n_channels} channels by time."
            )
        else:
            series = np.ascontiguousarray(np.transpose(run), dtype=np.float64)
        if len(series) < 3:
            raise ValueError(f"Run {number} has {len(series)} time points; at least 3 are needed.")
        if not np.isfinite(series).all():
            bad = np.flatnonzero(~np.isfinite(series).all(axis=0))
            where = (
                f"{len(bad)} channels, first channel {bad[0]}. Drop or interpolate them."
                if grid is None
                else f"{len(bad)} voxels inside the mask, first at "
                f"{np.argwhere(grid.inside)[bad[0]].tolist()}. Leave them out of mask_img."
            )
            raise ValueError(f"Run {number} holds NaN or infinity in {where}")
        yield series


def fingerprint(series: NDArray[Any], grid: VoxelGrid | None) -> str:
    """Return a digest that recognises a run, whatever its file is called."""
    head = series if grid is None else series[:_GLIMPSE]
    return blake2b(head.astype(np.float32).tobytes(), digest_size=8).hexdigest()


def fingerprints(runs: list[Any], grid: VoxelGrid | None, n_channels: int) -> list[str]:
    """Return each run's `fingerprint`, reading only as much as that needs."""
    return [fingerprint(series, grid) for series in read_runs(runs, grid, n_channels, _GLIMPSE)]
