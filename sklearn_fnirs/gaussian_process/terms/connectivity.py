"""Which channels fluctuate together, as in a resting recording."""

import numpy as np

from sklearn_fnirs._utils.limits import require_memory
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.gaussian_process.terms.family import Family

# Slow signals hold few independent samples for so many correlations, and the logarithm magnifies
# the smallest eigenvalues, which are the noisiest. So the matrix is moved halfway to the identity.
# A fixed share keeps the length of a recording from becoming a feature.
_SHRINKAGE = 0.5
_ROUNDING = 1e-12  # of a channel's level


def log_correlations(epochs: Floats) -> Floats:
    """Return the matrix logarithm of each sample's shrunk correlations, with a diagonal of 0.

    The logarithm takes correlation matrices to a flat space, where a linear model suits them
    (Arsigny et al., 2007). A channel that is missing or flat has NaN in its row and column.
    """
    n_samples, n_channels, _ = epochs.shape
    require_memory(
        16.0 * n_samples * n_channels**2,
        f"The connectivity of {n_channels} channels in {n_samples} samples",
        "Average neighbouring channels into regions.",
    )
    out = np.empty((n_samples, n_channels, n_channels))
    for courses, matrix in zip(epochs, out, strict=True):
        seen = ~np.isnan(courses)
        level = np.nansum(courses, axis=1) / np.maximum(seen.sum(axis=1), 1)
        centred = np.where(seen, courses - level[:, None], 0)
        size = np.linalg.norm(centred, axis=1)
        dead = size <= _ROUNDING * np.abs(level) * np.sqrt(seen.sum(axis=1))
        centred /= np.where(dead, np.inf, size)[:, None]
        values, vectors = np.linalg.eigh(centred @ centred.T)
        matrix[:] = vectors * np.log((1 - _SHRINKAGE) * values + _SHRINKAGE) @ vectors.T
        np.fill_diagonal(matrix, 0)
        matrix[dead] = matrix[:, dead] = np.nan
    return out


CONNECTIVITY = Family(log_correlations, share=2.0, least_shape=(2, 3), linear_view=False)
CONNECTIONS = Family(share=2.0)
