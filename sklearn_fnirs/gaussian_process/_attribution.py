"""What a fitted model rests on, by term and by channel."""

import numpy as np

from sklearn_fnirs._core.covariance.assembly import map_samples
from sklearn_fnirs._core.covariance.outliers import OUTLYING, PRESENT
from sklearn_fnirs._core.covariance.shared import UNSHARED
from sklearn_fnirs._core.covariance.stationary import add_stationary
from sklearn_fnirs._core.covariance.term import LINEAR, Mapped
from sklearn_fnirs._core.model.committee import vote_scales
from sklearn_fnirs._core.model.fit import Model, predict_members
from sklearn_fnirs._core.model.process import Diagnostics
from sklearn_fnirs._core.runtime import Flags
from sklearn_fnirs._utils.validation import Floats
from sklearn_fnirs.gaussian_process._kernel import Kernel, Place


def shares_of(values: Floats) -> Floats:
    """Return the values scaled to sum to 1; equal shares if they are all 0."""
    return values / values.sum() if values.any() else np.full(len(values), 1 / len(values))


def member_importance(model: Model, diagnostics: list[Diagnostics], gaussian: bool) -> Floats:
    """Return each member's share of the variance of the votes on held-out training samples."""
    if len(diagnostics) == 1:
        return np.ones(1)
    committee, spreads = model.committee, np.array([each.spread for each in diagnostics])
    signals = np.array([each.left_out - each.centre for each in diagnostics])
    votes = vote_scales(committee.shares, spreads, gaussian) * signals
    return shares_of(committee.gain**2 * (votes**2).mean(axis=1))


def block_variances(model: Model, place: Place) -> Floats:
    """Return the prior variance of the latent function that each block of a term brings."""
    process = model.processes[place.member]
    weights = process.solution.weights[place.weights][place.term.weight_of_block]
    return weights * process.terms[place.position].scaling.variance


def term_shares(kernel: Kernel, model: Model, importance: Floats) -> Floats:
    """Return each term's share: its member's, divided by the variances of that one's terms."""
    places = list(kernel.places())
    variances = np.array([block_variances(model, place).sum() for place in places])
    members = np.array([place.member for place in places])
    return np.concatenate(
        [own * shares_of(variances[members == m]) for m, own in enumerate(importance)]
    )


def coefficients(model: Model, place: Place) -> Floats:
    """Return a linear term's coefficient on each of its standardised columns."""
    process = model.processes[place.member]
    (scaling, _, _, training), solution = process.terms[place.position], process.solution
    out = np.zeros(len(scaling.varies))
    if len(solution.weight_of_feature):
        out[scaling.varies] = solution.alpha[:-1]
    else:
        weights = solution.weights[place.weights][place.term.weight_of_block]
        out[scaling.varies] = (
            solution.alpha @ training.features * weights.repeat(np.diff(scaling.edges))
        )
    return out


def intercept(model: Model, place: Place) -> float:
    """Return the constant in the latent function of the term's member."""
    solution = model.processes[place.member].solution
    if len(solution.weight_of_feature):
        return float(solution.alpha[-1])
    return float(solution.weights[-1] * solution.alpha.sum())


def _n_channels(kernel: Kernel, place: Place) -> int:
    return 1 if place.family.whole_sample else kernel.shape[0]


def channel_shares(kernel: Kernel, model: Model, importance: Floats) -> Floats:
    """Return each channel's share in the linear terms, or else among the channels that vary."""
    linear, live = np.zeros(kernel.shape[0]), np.zeros(kernel.shape[0])
    for place, share in zip(kernel.places(), term_shares(kernel, model, importance), strict=True):
        if place.term.kind != LINEAR:
            live += block_variances(model, place) > 0
        elif place.family.weight_per_block:
            linear += share * shares_of(block_variances(model, place))
        else:
            squares = coefficients(model, place).reshape(kernel.shape[0], -1) ** 2
            linear += share * shares_of(squares.sum(axis=1))
    return shares_of(linear if linear.any() else live)


def _mapped(model: Model, place: Place, columns: Floats) -> Mapped:
    fitted = model.processes[place.member].terms[place.position]
    return map_samples(place.term, fitted, columns, UNSHARED, np.arange(len(columns)))


def outlying(kernel: Kernel, model: Model, importance: Floats, columns: Floats) -> Flags:
    """Say which channels are out of range in terms that together carry half of the model."""
    lost = np.zeros((len(columns), 1))
    for place, share in zip(kernel.places(), term_shares(kernel, model, importance), strict=True):
        beyond = (_mapped(model, place, columns).state == OUTLYING).repeat(
            np.diff(place.term.edges), 1
        )
        lost = lost + share * beyond.reshape(len(columns), _n_channels(kernel, place), -1).any(
            axis=2
        )
    return lost >= 0.5


def _stationary_parts(model: Model, place: Place, mapped: Mapped) -> Floats:
    """Return how far each block moves the term from its value at the mean sample.

    What the blocks do only together is shared equally among them.
    """
    process = model.processes[place.member]
    _, (_, _, decay), _, training = process.terms[place.position]
    alpha = process.solution.weights[place.weights] * process.solution.alpha
    features = np.column_stack([mapped.features, np.zeros(len(mapped.features))])

    def change(own_decay: Floats, a: Floats, b: Floats) -> Floats:
        kernel = np.zeros((a.shape[1], b.shape[1]))
        add_stationary(place.term.kind, own_decay, a, b, False, kernel)
        values = kernel @ alpha
        return values[:-1] - values[-1]

    n_blocks = mapped.state.shape[1]
    apart = np.resize(decay, n_blocks) * n_blocks / len(decay)  # whitened blocks share one decay
    blocks = (np.split(each, n_blocks) for each in (apart, features, training.features))
    parts = np.array([change(*each) for each in zip(*blocks, strict=True)]).T / max(
        (apart > 0).sum(), 1
    )
    moved = mapped.state == PRESENT
    parts *= moved
    rest = change(decay, features, training.features) - parts.sum(axis=1)
    return parts + moved * (rest / np.maximum(moved.sum(axis=1), 1))[:, None]


def contributions(
    kernel: Kernel, model: Model, columns: Floats, gaussian: bool
) -> dict[str, Floats]:
    """Return what each term and channel adds to the latent mean of each sample."""
    rows, committee, out = np.arange(len(columns)), model.committee, {}
    spreads = predict_members(kernel.covariance, model, columns, UNSHARED, rows)[1]
    scales = vote_scales(committee.shares, spreads, gaussian)
    scales *= committee.gain[:, None] / scales.sum(axis=0)
    for place in kernel.places():
        mapped = _mapped(model, place, columns)
        if place.term.kind == LINEAR:
            varies = model.processes[place.member].terms[place.position].scaling.varies
            parts = np.zeros((len(rows), len(varies)))
            parts[:, varies] = mapped.features * coefficients(model, place)[varies]
        else:
            per_block = _n_channels(kernel, place) // (len(place.term.edges) - 1)
            parts = _stationary_parts(model, place, mapped).repeat(per_block, 1) / per_block
        by_channel = parts.reshape(len(rows), _n_channels(kernel, place), -1).sum(axis=2)
        out[place.name] = scales[place.member, :, None] * by_channel
    return out
