"""Do the channels of a region, named in advance, score higher than the others?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sklearn_fnirs._core.runtime import Flags
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.metrics._measures import divide
from sklearn_fnirs.model_selection._engine.design import max_statistic_pvalue, permutation_pvalue


@dataclass(frozen=True, repr=False, eq=False)
class RegionComparison:
    """What :meth:`AccuracyMap.compare_region` returns.

    Attributes
    ----------
    median_inside, median_outside : float
        The median accuracy of the region's channels and of the others.
    difference : float
        The first minus the second.
    null_differences : ndarray of shape (n_permutations,)
        The same difference for each permutation that all channels share.
    pvalue : float
        One-sided, for a region that does better than the other channels.
    """

    median_inside: float
    median_outside: float
    difference: float
    null_differences: Floats
    pvalue: float

    def to_frame(self) -> pd.DataFrame:
        """Return the comparison as one row."""
        names = ("median_inside", "median_outside", "difference", "pvalue")
        return pd.DataFrame([{name: getattr(self, name) for name in names}])

    def __repr__(self) -> str:
        return (
            f"Median accuracy {self.median_inside:.3f} in the region and "
            f"{self.median_outside:.3f} outside, p = {self.pvalue:.3g}"
        )


def compare_region(values: Floats, null: Floats, inside: Flags) -> RegionComparison:
    """Compare the medians of a map inside and outside a region, against its permuted maps."""
    measured = ~np.isnan(values)
    if not (inside & measured).any() or not (~inside & measured).any():
        raise ValueError("There must be channels with a result inside and outside the region.")
    maps = pd.DataFrame(np.vstack([values, null]))
    within, outside = (maps.loc[:, part].median(axis=1).to_numpy() for part in (inside, ~inside))
    differences = within - outside
    return RegionComparison(
        float(within[0]),
        float(outside[0]),
        float(differences[0]),
        differences[1:],
        float(permutation_pvalue(differences[0], differences[1:])),
    )


def compare_regions(values: Floats, null: Floats, regions: Mapping[Any, Flags]) -> pd.DataFrame:
    """Return a row for each region, with a p-value corrected by the max statistic."""
    if not regions:
        raise ValueError("regions is empty. Pass {name: channels} for each region.")
    tests = [compare_region(values, null, inside) for inside in regions.values()]
    table = pd.concat([test.to_frame() for test in tests])
    differences = np.array([[test.difference, *test.null_differences] for test in tests]).T
    # The true labelling enters the spread like any other, which keeps the test exact.
    scaled = divide(differences - differences.mean(axis=0), differences.std(axis=0), 0)
    table["pvalue_corrected"] = np.maximum(
        max_statistic_pvalue(scaled[0], scaled[1:]), table["pvalue"].to_numpy()
    )
    return table.set_axis(pd.Index(list(regions), name="region"))
