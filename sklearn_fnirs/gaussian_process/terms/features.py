"""The columns of a table, each on its own scale and all under one weight."""

import numpy as np

from sklearn_fnirs._core.covariance.term import BY_COLUMN, GAUSSIAN
from sklearn_fnirs._utils.validation import Indices
from sklearn_fnirs.gaussian_process.terms.family import Family

MANY_FEATURES = 256  # finding each feature's own range would be most of the work in a wider table


def _each_or_all(width: int) -> Indices:
    return np.arange(width + 1) if width <= MANY_FEATURES else np.array([0, width])


FEATURES = Family(normalisation=BY_COLUMN, share=3.0, blocks=_each_or_all)
SIMILARITY = Family(kind=GAUSSIAN, normalisation=BY_COLUMN, share=6.0, blocks=_each_or_all)
