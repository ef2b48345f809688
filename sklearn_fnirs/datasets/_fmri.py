"""A simulated two-site fMRI study."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from sklearn.utils import Bunch

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.images import VoxelGrid
from sklearn_fnirs._utils.validation import Floats, check_number
from sklearn_fnirs.datasets._signals import make_generator

_T_R = 2.0
_BLOCK = 16.0


def make_fmri_study(
    n_patients: int = 30,
    n_controls: int = 30,
    *,
    shape: tuple[int, int, int] = (20, 24, 18),
    n_volumes: int = 80,
    n_networks: int = 6,
    effect_size: float = 0.4,
    site_effect: float = 0.2,
    noise: float = 1.0,
    directory: str | PathLike[str] | None = None,
    random_state: Any = None,
) -> Bunch:
    """Simulate one task run for each patient and control of two sites.

    Each network is a left and a right blob with a common time course. Their strength and place
    vary between subjects. Network 0 follows a block task, and its left blob is weaker in patients.

    Parameters
    ----------
    n_patients, n_controls : int, default=30
        Numbers of subjects; each class is split evenly between the sites.
    shape : tuple of three int, default=(20, 24, 18)
        Voxels per volume. The paper's is (53, 63, 46).
    n_volumes : int, default=80
        Volumes per run, 2 s apart.
    n_networks : int, default=6
        Number of planted networks.
    effect_size : float, default=0.4
        Share of that blob's amplitude which patients lack. 0 gives a null study.
    site_effect : float, default=0.2
        Share by which the second site's gain and noise are higher.
    noise : float, default=1.0
        Standard deviation of the noise, relative to a typical network's signal at its peak.
    directory : path or None, default=None
        Write the runs there as ``.nii.gz``, one at a time, instead of keeping them in memory.
    random_state : int, RandomState or None, default=None
        Seed.

    Returns
    -------
    Bunch
        ``runs`` (4-D images, or their paths), ``y`` (1 for patients), ``sites`` ("A" or "B"),
        ``events`` (a BIDS table), ``t_r``, ``mask_img``, ``atlas_img`` (a region for each blob),
        ``networks`` (the planted maps, as ``(n_networks, n_voxels)``), ``networks_img``,
        ``template_img`` (network 0) and ``difference_img`` (the blob that patients have less of).
    """
    for name, count, least in [
        ("n_patients", n_patients, 1),
        ("n_controls", n_controls, 1),
        ("n_volumes", n_volumes, 20),
        ("n_networks", n_networks, 1),
    ]:
        check_number(name, count, least, integer=True)
    if np.shape(shape) != (3,):
        raise ValueError(f"shape must be three numbers of voxels, got {shape!r}.")
    for size in shape:
        check_number("Each side of shape", size, 6, integer=True)
    check_number("effect_size", effect_size, 0, 1)
    check_number("site_effect", site_effect, 0, 2)
    check_number("noise", noise, 0, 20)
    nibabel = import_optional("nibabel", "fmri")
    rng = make_generator(random_state)

    # Positions run from -1 to 1 on each axis, and the brain is the unit ball.
    axes = np.stack(np.meshgrid(*(np.linspace(-1, 1, size) for size in shape), indexing="ij"), -1)
    inside = (axes**2).sum(axis=-1) <= 0.95
    points = axes[inside]
    affine = np.diag([*np.divide((159, 189, 138), shape), 1])
    affine[:3, 3] = -affine[:3, :3] @ (np.array(shape) - 1) / 2
    mask_img = nibabel.Nifti1Image(inside.astype(np.uint8), affine)
    grid = VoxelGrid(mask_img)
    centres, width = _place_blobs(n_networks, rng), 0.3 / n_networks ** (1 / 3)

    events = pd.DataFrame({"onset": np.arange(_BLOCK / 2, (n_volumes - 4) * _T_R, 2 * _BLOCK)})
    events = events.assign(duration=_BLOCK, trial_type="task")
    task = import_optional("nilearn.glm.first_level", "fmri").compute_regressor(
        (events["onset"], events["duration"], np.ones(len(events))),
        "glover",
        np.arange(n_volumes) * _T_R,
    )[0][:, 0]

    amplitudes = np.linspace(1.2, 0.8, n_networks)
    y = np.repeat([0, 1], [n_controls, n_patients])
    second_site = np.concatenate([np.arange(n_controls), np.arange(n_patients)]) % 2
    paths = [] if directory is None else _new_paths(Path(directory), len(y))
    runs = []
    for number, gain in enumerate(1 + site_effect * second_site):
        strengths = rng.lognormal(0, 0.12, (n_networks, 2, 1)) * amplitudes[:, None, None]
        strengths[0, 0] *= 1 - effect_size * y[number]
        moved = centres + rng.normal(0, 0.1 * width, centres.shape)
        maps = (strengths * _blobs(points, moved, width)).sum(axis=1)
        courses = gaussian_filter1d(rng.standard_normal((n_networks, n_volumes)), 1)
        courses[0] = task / task.std() + 0.8 * courses[0]
        courses = (courses - courses.mean(axis=1, keepdims=True)) / courses.std(axis=1)[:, None]
        drift = np.outer(np.linspace(-1, 1, n_volumes), rng.normal(0, 0.5, len(points)))
        signal = courses.T @ maps + drift + noise * gain * _noise(inside, n_volumes, rng)
        volumes = np.zeros((n_volumes, *shape), dtype=np.int16)
        volumes[:, inside] = np.rint(gain * (2000 + 20 * signal))
        image = nibabel.Nifti1Image(np.moveaxis(volumes, 0, 3), affine)
        image.header.set_zooms((*np.diag(affine)[:3], _T_R))
        image.header.set_xyzt_units("mm", "sec")
        if paths:
            image.to_filename(paths[number])
        runs.append(paths[number] if paths else image)

    blobs = _blobs(points, centres, width)
    networks = blobs.sum(axis=1)
    distances = np.linalg.norm(points - centres.reshape(-1, 1, 3), axis=-1)
    return Bunch(
        runs=runs,
        y=y,
        sites=np.array(["A", "B"])[second_site],
        events=events,
        t_r=_T_R,
        mask_img=mask_img,
        atlas_img=grid.image(1 + distances.argmin(axis=0)),
        networks=networks,
        networks_img=grid.image(networks),
        template_img=grid.image(networks[0]),
        difference_img=grid.image(blobs[0, 0]),
    )


def _new_paths(directory: Path, n_runs: int) -> list[Path]:
    paths = [directory / f"sub-{i + 1:03d}_task-simulated_bold.nii.gz" for i in range(n_runs)]
    if any(path.exists() for path in paths):
        raise FileExistsError(f"{directory} already holds simulated runs. Use an empty folder.")
    directory.mkdir(parents=True, exist_ok=True)
    return paths


def _place_blobs(n_networks: int, rng: np.random.Generator) -> Floats:
    """Return (n_networks, 2, 3) mirrored centres, each as far as can be from the earlier ones."""
    candidates = rng.uniform([-0.7, -0.7, -0.7], [-0.2, 0.7, 0.7], (200 + 20 * n_networks, 3))
    candidates = candidates[np.linalg.norm(candidates, axis=1) < 0.72]
    left = candidates[:1]
    while len(left) < n_networks:
        gaps = np.linalg.norm(candidates - left[:, None], axis=-1).min(axis=0)
        left = np.vstack([left, candidates[gaps.argmax()]])
    return np.stack([left, left * [-1, 1, 1]], axis=1)


def _blobs(points: Floats, centres: Floats, width: float) -> Floats:
    squares = (centres**2).sum(axis=-1)[..., None] - 2 * centres @ points.T + (points**2).sum(-1)
    return np.exp(-squares / (2 * width**2))


def _noise(inside: NDArray[np.bool_], n_volumes: int, rng: np.random.Generator) -> Floats:
    """Return (n_volumes, n_voxels) noise of variance 1, correlated between neighbouring voxels."""
    white = rng.standard_normal((n_volumes, *inside.shape), dtype=np.float32)
    smooth = gaussian_filter(white, 0.7, radius=1, axes=(1, 2, 3))[:, inside]
    return smooth / smooth.std()
