"""The voxel masks of Demirci et al."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from sklearn_fnirs._utils.images import VoxelGrid, is_image, load_image, refuse_images
from sklearn_fnirs._utils.validation import (
    Floats,
    check_channels,
    check_number,
    encode_labels,
    unwrap_epochs,
    validate_epochs,
)


class _Mask(SelectorMixin, BaseEstimator):
    """A selector that flattens 3-D input and refuses NaN."""

    support_: NDArray[np.bool_]

    def _validate(self, X: Any) -> Floats:
        refuse_images(X)
        X = validate_epochs(self, X, reset=True)
        if np.isnan(X).any():
            sample, feature = np.argwhere(np.isnan(X))[0]
            raise ValueError(
                f"X contains NaN, first in sample {sample}, feature {feature}. Leave those voxels "
                "out of the brain mask, or fill them in with sklearn.impute.SimpleImputer."
            )
        return X

    def transform(self, X: Any) -> Any:
        """Return the kept features, as ``(n_samples, n_kept)`` also for 3-D input."""
        check_is_fitted(self)
        check_channels(self, X, reset=False)
        X = unwrap_epochs(X)
        return super().transform(validate_epochs(self, X, reset=False) if X.ndim == 3 else X)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_


class StepwiseMask(_Mask):
    """Keep the voxels that differ consistently between random subsets of the classes.

    Each step draws pairs of subsets, one of patients and one of controls, and takes the difference
    of their mean maps. A voxel's consistency is the absolute mean of its differences so far over
    their root mean square. The less consistent half of the voxels goes, until ``max_features``
    remain. With more than two classes, each is set against the rest and the best contrast counts.

    Parameters
    ----------
    max_features : int, default=6000
        Number of voxels to keep. All are kept if there are no more than this.
    subset_size : int, default=10
        Samples drawn from each class. A class that has no more gives all but one.
    n_draws : int, default=30
        Pairs of subsets drawn at each step.
    random_state : int, RandomState or None, default=0
        Seed of the draws.

    Attributes
    ----------
    support_ : ndarray of shape (n_features,)
        True for the kept voxels.
    n_steps_ : int
        Number of steps taken.
    """

    def __init__(
        self,
        max_features: int = 6000,
        *,
        subset_size: int = 10,
        n_draws: int = 30,
        random_state: Any = 0,
    ) -> None:
        self.max_features = max_features
        self.subset_size = subset_size
        self.n_draws = n_draws
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Choose the voxels from the training maps ``X`` and their labels ``y``."""
        check_number("max_features", self.max_features, 1, integer=True)
        check_number("subset_size", self.subset_size, 1, integer=True)
        check_number("n_draws", self.n_draws, 2, integer=True)
        X = self._validate(X)
        classes, codes = encode_labels(y, len(X))
        rng = check_random_state(self.random_state)
        # The first sample's class, so that the mask does not depend on how the labels sort.
        targets = codes[:1] if len(classes) == 2 else np.arange(len(classes))

        kept = np.arange(X.shape[1])
        sums, squares = np.zeros((2, len(targets), len(kept)))
        # Rounding would give a constant voxel a tiny but perfectly consistent difference.
        varies = (X[0] != X).any(axis=0)
        self.n_steps_ = 0
        while len(kept) > self.max_features:
            for row, target in enumerate(targets):
                contrasts = self._draw(codes == target, rng) - self._draw(codes != target, rng)
                differences = contrasts @ X
                sums[row] += differences.sum(axis=0)
                squares[row] += np.einsum("ij,ij->j", differences, differences)
            consistency = (sums**2 / np.where(squares > 0, squares, 1)).max(axis=0) * varies[kept]
            n_kept = max(self.max_features, len(kept) // 2)
            best = np.sort(np.argpartition(-consistency, n_kept - 1)[:n_kept])
            X, sums, squares, kept = (each.take(best, axis=-1) for each in (X, sums, squares, kept))
            self.n_steps_ += 1
        self.support_ = np.zeros(self.n_features_in_, dtype=bool)
        self.support_[kept] = True
        return self

    def _draw(self, members: NDArray[np.bool_], rng: np.random.RandomState) -> Floats:
        """Return, for each draw, the weights that average a random subset of ``members``."""
        size = max(1, min(self.subset_size, int(members.sum()) - 1))
        ranks = rng.random_sample((self.n_draws, members.sum())).argsort(axis=1)
        weights = np.zeros((self.n_draws, len(members)))
        weights[:, members] = (ranks < size) / size
        return weights

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class RegionalMask(_Mask):
    """Keep the most activated voxels of the training samples' mean map in each atlas region.

    Labels are not used.

    Parameters
    ----------
    atlas : image, path, array of shape (n_features,) or None, default=None
        The region of each voxel, as a whole number; 0 is outside every region. None treats all
        features as one region.
    fraction : float, default=0.1
        Share of each region to keep, rounded up, so that every region contributes.
    mask_img : image, path or None, default=None
        The brain mask whose voxels are the columns of ``X``, on the grid of the atlas image.
        Without it, the columns must be all voxels of that grid.

    Attributes
    ----------
    support_ : ndarray of shape (n_features,)
        True for the kept voxels.
    regions_ : ndarray of shape (n_features,)
        The region of each voxel.
    """

    def __init__(self, atlas: Any = None, *, fraction: float = 0.1, mask_img: Any = None) -> None:
        self.atlas = atlas
        self.fraction = fraction
        self.mask_img = mask_img

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Choose the voxels from the training maps ``X``. ``y`` is ignored."""
        check_number("fraction", self.fraction, 1e-9, 1)
        activation = self._validate(X).mean(axis=0)
        self.regions_ = self._read_regions()
        order = np.lexsort((-activation, self.regions_))
        _, starts, sizes = np.unique(self.regions_[order], return_index=True, return_counts=True)
        ranks = np.arange(len(order)) - starts.repeat(sizes)
        # Rounded first, or 7% of 100 voxels would be 8.
        quotas = np.ceil(np.round(self.fraction * sizes, 9)).repeat(sizes)
        self.support_ = np.zeros(len(order), dtype=bool)
        self.support_[order] = (ranks < quotas) & (self.regions_[order] != 0)
        return self

    def _read_regions(self) -> NDArray[np.int64]:
        if self.atlas is None:
            regions = np.ones(self.n_features_in_)
        elif not is_image(self.atlas):
            regions = np.asarray(self.atlas, dtype=float)
        elif self.mask_img is None:
            regions = np.asarray(load_image(self.atlas, "atlas", 3).dataobj)
        else:
            regions = VoxelGrid(self.mask_img).values(self.atlas, "atlas")
        regions = np.nan_to_num(regions).ravel()
        if len(regions) != self.n_features_in_:
            raise ValueError(
                f"X has {self.n_features_in_} features, but the atlas gives {len(regions)} voxels. "
                "Pass as mask_img the brain mask that X was made with, and one map per sample."
            )
        if not np.allclose(regions, np.round(regions), rtol=0, atol=1e-2):
            raise ValueError(
                "The atlas holds fractions, not region numbers. If it was resampled, do so with "
                'interpolation="nearest".'
            )
        if not regions.any():
            raise ValueError("The mask would be empty: no region of the atlas covers a voxel of X.")
        return np.round(regions).astype(np.int64)
