"""Group ICA on arrays. A run is (n_times, n_voxels); a map is a row."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.stats import median_abs_deviation
from sklearn.exceptions import ConvergenceWarning

from sklearn_fnirs._utils.extras import import_optional
from sklearn_fnirs._utils.validation import Floats

Array = NDArray[Any]

_VOXELS_PER_MAP = 1000


def clean(run: Array, *, detrend: bool, standardize: bool) -> Array:
    """Return a copy without each voxel's mean and, if asked, without its slope and scale."""
    # Subtracting a volume first makes constant voxels exactly zero.
    run = run - run[0]
    span = np.abs(run[-1])
    trends = np.linalg.qr(np.vander(np.linspace(-1, 1, len(run)), 1 + detrend))[0].astype(run.dtype)
    run -= trends @ (trends.T @ run)
    if standardize:
        spread = np.sqrt(np.einsum("ij,ij->j", run, run) / len(run))
        # What is left of a perfectly straight line is rounding error, not to be magnified.
        run /= np.where(spread > 1e-5 * span, spread, np.inf)
    return run


def compress(rows: Array, n_rows: int) -> Array:
    """Return the leading ``n_rows`` principal maps, each scaled by its singular value."""
    if len(rows) > rows.shape[1]:
        rows = np.asarray(np.linalg.qr(rows, mode="r"))
    if len(rows) <= n_rows:
        return rows
    vectors = eigh(rows @ rows.T, subset_by_index=(len(rows) - n_rows, len(rows) - 1))[1]
    return np.ascontiguousarray(vectors.T) @ rows


def reduce_cohort(runs: Iterable[Array], n_components: int) -> Array:
    """Return the cohort's leading principal maps, holding one run and a small basis at a time.

    Both reductions keep more than ``n_components``, so that a network which is weak in each
    subject can build up over the cohort.
    """
    per_run, per_cohort = max(3 * n_components // 2, 20), max(5 * n_components, 80)
    pending: list[Array] = []
    for run in runs:
        pending.append(compress(run, per_run))
        if sum(map(len, pending)) >= 3 * per_cohort:
            pending = [compress(np.concatenate(pending), per_cohort)]
    return compress(np.concatenate(pending), per_cohort)


class _SmoothLaplace:
    """A heavy-tailed density in Picard's form. Its square root is far cheaper than a log-cosh."""

    def log_lik(self, sources: Floats) -> Floats:
        return np.sqrt(1 + sources * sources)

    def score_and_der(self, sources: Floats) -> tuple[Floats, Floats]:
        inverse = 1 / self.log_lik(sources)
        return sources * inverse, inverse * inverse * inverse


def unmix(
    basis: Array, n_components: int, n_init: int, max_iter: int, rng: np.random.RandomState
) -> tuple[Floats, Floats, int]:
    """Return independent maps, an upper estimate of the noise in each, and the iterations used.

    The maps have variance 1, their heavier tail is positive, and the strongest comes first.
    """
    picard = import_optional("picard", "fmri").picard
    basis = basis.astype(np.float64)
    centred = basis - basis.mean(axis=1, keepdims=True)
    energy, vectors = np.linalg.eigh(centred @ centred.T)
    kept = np.flatnonzero(energy > 1e-11 * np.sum(basis**2))[::-1][:n_components]
    if not len(kept):
        raise ValueError("X does not vary over time and between voxels, so it has no networks.")
    whiten = vectors[:, kept].T * np.sqrt(basis.shape[1] / energy[kept, None])
    white = whiten @ centred
    # Fixed signs make the starting points, and so the result, independent of the order of runs.
    flips = np.copysign(1, (white * white * white).sum(axis=1, keepdims=True))
    whiten, white = flips * whiten, flips * white
    density = _SmoothLaplace()

    def solve(voxels: Floats, start: Floats | None, tol: float) -> tuple[float, Floats, int]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Picard did not converge")
            _, unmixing, _, n_iter = picard(
                voxels,
                fun=density,
                check_fun=False,
                ortho=False,
                extended=False,
                whiten=False,
                centering=False,
                w_init=start,
                tol=tol,
                max_iter=max_iter,
                random_state=rng,
                return_n_iter=True,
            )
        loss = density.log_lik(unmixing @ white).mean(axis=1).sum() - np.linalg.slogdet(unmixing)[1]
        return loss, unmixing, n_iter + 1

    # Restarts only need to find a basin, for which a sample of the voxels is enough. They are
    # compared on all voxels, and the likeliest is taken to convergence on all.
    sample = white.take(rng.permutation(white.shape[1])[: _VOXELS_PER_MAP * len(kept)], axis=1)
    start = min((solve(sample, None, 1e-2) for _ in range(n_init)), key=lambda found: found[0])[1]
    _, unmixing, n_iter = solve(white, start, 1e-5)
    if n_iter >= max_iter:
        warnings.warn(
            f"ICA did not converge in {max_iter} iterations. Raise max_iter or lower n_components.",
            ConvergenceWarning,
            stacklevel=3,
        )
    unmixing /= np.linalg.norm(unmixing, axis=1, keepdims=True)
    skew = ((unmixing @ white) ** 3).sum(axis=1, keepdims=True)
    order = np.argsort(-(energy[kept] @ np.linalg.inv(unmixing) ** 2))
    unmixing = (np.copysign(1, skew) * unmixing)[order]
    # No principal map holds more noise than the strongest one that was left out.
    left_out = energy[: kept[-1]].max(initial=0)
    noise = np.sqrt(unmixing**2 @ (left_out / energy[kept]))
    # From the uncentred basis, so that a map is zero where its network is absent.
    return unmixing @ whiten @ basis, noise, n_iter


def denoise(maps: Floats, noise: Floats) -> Floats:
    """Zero what lies within two noise deviations of each map's background, and shrink the rest."""
    maps = maps - np.median(maps, axis=1, keepdims=True)
    # The robust spread is the noise of a sparse map, but overstates that of a widespread one.
    spread = median_abs_deviation(maps, axis=1, scale="normal")
    cut = np.minimum(2 * np.minimum(spread, noise), np.abs(maps).max(axis=1) / 2)[:, None]
    above = np.abs(maps) > cut
    return above * (maps - cut**2 / np.where(above, maps, 1))


def regress_maps(run: Array, time_courses: Floats, ridge: float) -> Array:
    """Return the run's own maps: each voxel's coefficients on time courses of variance 1."""
    spread = time_courses.std(axis=0)
    design = time_courses / np.where(spread > 0, spread, 1)
    # Shrunk towards the identity, so that uncorrelated time courses give the plain regression.
    gram = (design.T @ design + ridge * len(run) * np.eye(len(spread))) / (1 + ridge)
    return (np.linalg.pinv(gram, rcond=1e-10, hermitian=True) @ design.T).astype(run.dtype) @ run
