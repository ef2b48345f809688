"""Between NIfTI images and arrays of the voxels in a mask, in the order that nilearn uses."""

from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sklearn_fnirs._utils.extras import import_optional


def is_image(value: Any) -> bool:
    """Whether ``value`` is an image or the path of one."""
    return isinstance(value, str | PathLike) or hasattr(value, "affine")


def holds_images(X: Any) -> bool:
    """Whether ``X`` is a list or a 1-D array of images or their paths."""
    listed = isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1
    return listed and is_image(next(iter(X), None))


def refuse_images(X: Any) -> None:
    """Say how to turn images into the array that a mask or a classifier takes."""
    if is_image(X) or holds_images(X):
        raise TypeError(
            "X holds images, but this step takes an array of maps. Put GroupICA (for 4-D runs) or "
            "nilearn's NiftiMasker (for 3-D maps) before it."
        )


def load_image(image: Any, name: str, ndim: int) -> Any:
    """Open an image of ``ndim`` dimensions without reading its voxels."""
    nibabel = import_optional("nibabel", "fmri")
    if not is_image(image):
        raise TypeError(f"{name} must be a NIfTI image or its path, got {type(image).__name__}.")
    if isinstance(image, str | PathLike):
        image = nibabel.load(image)
    if image.shape[ndim:] == (1,):
        image = image.slicer[..., 0]
    if len(image.shape) != ndim:
        raise ValueError(f"{name} has shape {image.shape}, but must be a {ndim}-D image.")
    return image


def check_same_grid(image: Any, name: str, reference: Any, reference_name: str) -> None:
    """Refuse an image whose voxels are not those of ``reference``."""
    if image.shape[:3] != reference.shape[:3]:
        fault = f"has shape {image.shape[:3]}, but {reference_name} has {reference.shape[:3]}"
    elif not np.allclose(image.affine, reference.affine, rtol=0, atol=1e-3):
        ours, theirs = (np.round(each.affine[:3], 3).tolist() for each in (image, reference))
        fault = f"has the affine {ours}, but {reference_name} has {theirs}"
    else:
        return
    raise ValueError(
        f"{name} {fault}. Bring them to one grid with nilearn.image.resample_to_img "
        '(interpolation="nearest" for a mask or an atlas).'
    )


class VoxelGrid:
    """The voxels inside a mask image: those that are neither zero nor NaN."""

    def __init__(self, mask_img: Any) -> None:
        image = load_image(mask_img, "mask_img", 3)
        self.inside = np.nan_to_num(np.asarray(image.dataobj)) != 0
        self.shape, self.affine = image.shape, image.affine
        self.n_voxels = int(self.inside.sum())
        if not self.n_voxels:
            raise ValueError("mask_img is empty: all its voxels are zero. Pass a brain mask.")

    def values(self, image: Any, name: str) -> NDArray[Any]:
        """Return the voxels of a 3-D image."""
        image = load_image(image, name, 3)
        check_same_grid(image, name, self, "the mask")
        return np.asarray(image.dataobj)[self.inside]

    def series(self, volumes: NDArray[Any]) -> NDArray[Any]:
        """Return a 4-D array's voxels as (n_volumes, n_voxels)."""
        if not volumes.flags.f_contiguous:
            return volumes[self.inside].T
        # Files hold one volume after another; gathering in that order is several times faster.
        positions = np.ravel_multi_index(np.nonzero(self.inside), self.shape, order="F")
        return volumes.T.reshape(volumes.shape[3], -1).take(positions, axis=1)

    def image(self, maps: ArrayLike) -> Any:
        """Return one map as a 3-D image, or several as a 4-D one."""
        maps = np.asarray(maps)
        if maps.ndim not in (1, 2) or maps.shape[-1] != self.n_voxels:
            raise ValueError(
                f"The mask holds {self.n_voxels} voxels, but the maps have shape {maps.shape}. "
                "Use the mask that they were made with, such as GroupICA's mask_img_."
            )
        volumes = np.zeros(self.shape + maps.shape[:-1], dtype=np.float32)
        volumes[self.inside] = maps.T
        return import_optional("nibabel", "fmri").Nifti1Image(volumes, self.affine)
