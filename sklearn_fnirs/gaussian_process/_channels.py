"""One weight for each channel, or for each group of channels."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sklearn_fnirs._utils.validation import EpochShape, Floats, Indices
from sklearn_fnirs.gaussian_process._base import fixed_weights


class ChannelWeights:
    """The part of an estimator that reads ``channel_groups`` and ``weights``."""

    channel_groups: Sequence[Any] | None
    weights: ArrayLike

    def _block_weights(self, shape: EpochShape | None) -> tuple[Indices, Floats]:
        if shape is None:
            warnings.warn(
                f"{type(self).__name__} sees the columns of this 2-D input as one channel. Pass "
                "epoch_shape=(n_channels, n_times) or 3-D input; for a table, X[:, :, None].",
                stacklevel=7,
            )
        groups = _group_of_channel(self.channel_groups, shape[0] if shape else 1)
        return groups, fixed_weights("weights", self.weights, int(groups.max()) + 1)


def _group_of_channel(groups: Any, n_channels: int) -> Indices:
    if groups is None:
        return np.arange(n_channels)
    if isinstance(groups, str | Mapping) or not np.iterable(groups):
        raise ValueError(
            f"channel_groups must be one label per channel or lists of indices, got {groups!r}."
        )
    groups = list(groups)
    if not any(np.ndim(group) for group in groups):
        if len(groups) != n_channels:
            raise ValueError(
                f"channel_groups has {len(groups)} labels, but X has {n_channels} channels."
            )
        return np.unique(groups, return_inverse=True)[1]
    members = [np.atleast_1d(group).tolist() for group in groups]
    channels = [channel for group in members for channel in group]
    if not all(members) or len(channels) != n_channels or set(channels) != set(range(n_channels)):
        raise ValueError(
            f"channel_groups must hold each channel index from 0 to {n_channels - 1} exactly once, "
            "in lists that are not empty."
        )
    return np.repeat(np.arange(len(members)), [len(group) for group in members])[
        np.argsort(channels)
    ]
