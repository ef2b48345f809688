"""How many permutations a test takes, and the p-value that goes with that number."""

from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_fnirs._utils.validation import Floats, Indices, check_number, check_option
from sklearn_fnirs.model_selection._engine.design import reaches

# With this many, the verdict at 0.05 is that of a test of 399 permutations, and a p-value has a
# standard error of under a quarter of itself.
REACHING = 20
FEWEST = 99  # enough for a chance level, and for p = 0.01


class Stopping(NamedTuple):
    """The sequential test of Besag and Clifford (1991), between ``least`` and ``most``.

    A test stops once ``REACHING`` permuted scores have reached its own. It never stops because
    it looks significant, and never looks at another test, so its p-value is exact and falls as
    its score rises, like that of a fixed number of permutations.
    """

    least: int
    most: int

    @classmethod
    def of(cls, n_permutations: Any, most: Any = 1000, least: Any = FEWEST) -> Self:
        """Read a study's arguments: ``"auto"`` stops early, and a number is taken exactly."""
        if isinstance(n_permutations, str):
            check_option("n_permutations", n_permutations, ["auto"])
            check_number("max_permutations", most, 0, integer=True)
            return cls(int(min(least, most)), int(most))
        check_number("n_permutations", n_permutations, 0, integer=True)
        return cls(int(n_permutations), int(n_permutations))

    def lengths(self, observed: Floats, null: Floats) -> Indices:
        """Return the permutations that each test takes, given the first rows of its null.

        A score that is not known yet is ``-inf``. Knowing more can only shorten a test.
        """
        short = reaches(observed, null).cumsum(axis=0) < REACHING
        n_short = short.sum(axis=0)
        return np.where(n_short < len(null), np.maximum(n_short + 1, self.least), self.most)

    def pvalue(self, observed: Floats, null: Floats) -> Floats:
        """Return each test's p-value. What follows its stop in ``null`` is not read."""
        lengths = self.lengths(observed, null)
        taken = np.less.outer(np.arange(len(null)), lengths)
        count = (reaches(observed, null) & taken).sum(axis=0)
        stopped = (count == REACHING) & (lengths > self.least)
        pvalue = np.where(stopped, count, count + 1) / np.where(stopped, lengths, lengths + 1)
        return np.where(np.isnan(observed) | (self.most == 0), np.nan, pvalue)
