"""What it takes to define a kind of term."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sklearn_fnirs._core.covariance.term import BY_BLOCK, LINEAR
from sklearn_fnirs._utils.validation import Floats, Indices


def as_it_is(epochs: Floats) -> Floats:
    """Return the signal itself."""
    return epochs


@dataclass(frozen=True, eq=False)
class Family:
    """A way of looking at the signal, and of comparing two samples in that view.

    A saved model refers to a family by name, so a released one's view must never change.
    """

    # From (n_samples, n_channels, n_times) to (n_samples, n_channels, n_columns). Each sample is
    # treated alone, so nothing can leak between folds. NaN is missing, going in and coming out.
    view: Callable[..., Floats] = as_it_is
    kind: int = LINEAR
    normalisation: int = BY_BLOCK
    weight_per_block: bool = False  # or else one weight for the term
    share: float = 1.0  # of the vote, before the data have spoken
    joins: str | None = None  # the term whose Gaussian process it is added to, if that is there
    least_shape: tuple[int, int] = (1, 1)  # the channels and time points that it needs
    linear_view: bool = True  # a confound removed from the signal is then gone from the view
    whole_sample: bool = False  # the view gets all channels end to end, as one
    # The edges of the blocks, given the view's width, if a block is not a channel.
    blocks: Callable[..., Indices] | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # for ``view`` and ``blocks``
