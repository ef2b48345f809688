"""From named terms to the columns and the covariance that the core works on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sklearn_fnirs._core.covariance.term import Term
from sklearn_fnirs._core.lanes import WIDTH
from sklearn_fnirs._core.model.fit import Covariance
from sklearn_fnirs._core.model.process import prefers_features
from sklearn_fnirs._core.runtime import read_only
from sklearn_fnirs._utils.limits import require_memory
from sklearn_fnirs._utils.validation import EpochShape, Floats, Indices
from sklearn_fnirs.gaussian_process.terms.family import Family

# Double precision leaves residue of 1e-16 of a signal's size, and sums of it a thousand times that.
# Channels in different units, such as mol/L beside nM, lie much closer together.
RESIDUE = 3e-12
_FEW_TIMES = 4  # fewer values, as in a table, may well be zero


class Place(NamedTuple):
    """Where a named term is in the covariance."""

    name: str
    family: Family
    term: Term
    member: int
    position: int  # among the member's terms
    weights: slice  # among the member's weights


@dataclass(frozen=True, eq=False)
class Kernel:
    """The terms of an estimator, laid out for samples of one shape."""

    families: dict[str, Family]  # in the order of the covariance's terms
    covariance: Covariance
    shape: EpochShape
    residue: float  # a channel this much smaller than a sample's largest is missing

    def columns(self, flat: Floats) -> Floats:
        """Return the views of the samples, side by side."""
        return _side_by_side(_views(self.families, flat, self.shape, self.residue))

    def places(self) -> Iterator[Place]:
        """Yield every term."""
        named = iter(self.families.items())
        for member, terms in enumerate(self.covariance.members):
            stop = 0
            for position, term in enumerate(terms):
                start, stop = stop, stop + len(term.weights)
                yield Place(*next(named), term, member, position, slice(start, stop))

    def check_size(self, n_samples: int) -> None:
        """Refuse a fit that needs more memory than is free."""
        n_values = n_weights = width = 0
        for terms in self.covariance.members:
            d = sum(int(term.edges[-1] - term.edges[0]) for term in terms)
            own = sum(len(term.weights) for term in terms)
            if prefers_features(terms, n_samples, d):
                n_values += n_samples * (3 * d + 7 * own + 60) + 3 * d**2
            else:
                n_triangles = own if own == 1 else own + -own % WIDTH
                n_values += n_samples * (d + 6 * own) + (n_triangles + 7) * n_samples**2 // 2
            n_weights, width = n_weights + own, width + d
        require_memory(
            8.0 * n_values,
            f"Fitting {n_samples} samples x {width} features with {n_weights} kernel(s)",
            "Average the trials of each subject, downsample in time, or join channels with "
            'channel_groups. With kernel="linear" and fewer features than samples, memory is '
            'linear in the samples. A table of many features needs kernel="auto".',
        )


def without_residue(epochs: Floats, residue: float) -> Floats:
    """Return the epochs with NaN for channels that hold only zeros or rounding errors."""
    if not residue or epochs.shape[1] == 1 or epochs.shape[2] < _FEW_TIMES:
        return epochs
    with np.errstate(over="ignore"):
        squares = np.vecdot(epochs, epochs)
        if (gappy := np.isnan(squares)).any():
            squares[gappy] = np.nansum(epochs[gappy] ** 2, axis=1)
    dead = squares < residue**2 * np.nan_to_num(squares.max(axis=1, keepdims=True), posinf=0)
    dead[dead & gappy] = ~np.isnan(epochs[dead & gappy]).all(axis=1)
    return np.where(dead[..., None], np.nan, epochs) if dead.any() else epochs


def _views(
    families: dict[str, Family], flat: Floats, shape: EpochShape, residue: float
) -> dict[object, Floats]:
    """Return each distinct view once, as ``(n_samples, n_blocks, n_columns)``."""
    epochs, views = without_residue(flat.reshape(len(flat), *shape), residue), {}
    for family in families.values():
        if (key := _key(family)) not in views:
            seen = epochs.reshape(len(flat), 1, -1) if family.whole_sample else epochs
            views[key] = family.view(seen, **family.options)
    return views


def _key(family: Family) -> object:
    return family.view, family.whole_sample


def _side_by_side(views: dict[object, Floats]) -> Floats:
    flat = [view.reshape(len(view), -1) for view in views.values()]
    return read_only(flat[0] if len(flat) == 1 else np.hstack(flat))


def lay_out(
    families: dict[str, Family],
    flat: Floats,
    shape: EpochShape,
    residue: float,
    weight_of_block: Indices,
    weights: Floats,
) -> tuple[Kernel, Floats]:
    """Return the kernel and its columns. The last two arguments are for terms with many weights."""
    views = _views(families, flat, shape, residue)
    starts, stop = {}, 0
    for key, view in views.items():
        starts[key], stop = stop, stop + view[0].size
    members: dict[str, list[Term]] = {}
    for name, family in families.items():
        _, n_blocks, width = views[_key(family)].shape
        if family.blocks is None:
            edges = np.arange(n_blocks + 1) * width
        else:
            edges = family.blocks(n_blocks * width, **family.options)
        own = weight_of_block, weights
        if not family.weight_per_block:
            own = np.zeros(len(edges) - 1, np.intp), np.ones(1)
        term = Term(family.kind, family.normalisation, False, starts[_key(family)] + edges, *own)
        members.setdefault(family.joins if family.joins in members else name, []).append(term)
    shares = np.array([families[name].share for name in members])
    covariance = Covariance(list(members.values()), shares / shares.sum())
    return Kernel(families, covariance, shape, residue), _side_by_side(views)
