"""What the model would predict for each training subject, had it not seen them.

No refit is needed. Dividing the subject's sites out leaves them out of the posterior (R&W
sections 5.4.2 and 5.5.3), and one Newton step leaves them out of the weights.
"""

import numpy as np

from sklearn_fnirs._core.inference.curvature import divide, empty_system
from sklearn_fnirs._core.inference.ep import Approximation
from sklearn_fnirs._core.inference.evidence import LEAST_REMAINDER
from sklearn_fnirs._core.inference.posterior import BIAS, Posterior, covariance_between
from sklearn_fnirs._core.inference.search import set_quadratic_model
from sklearn_fnirs._core.linalg import add_scaled, clear, copy, solve, total
from sklearn_fnirs._core.runtime import Floats, Indices, compiled, compiled_in_place


@compiled
def _leave_out_together(
    approximation: Approximation, rows: Indices, response: Floats, mean: Floats, spread: Floats
) -> None:
    """Apply the formula of ``predict_left_out`` with matrices, to the rows of one subject."""
    kernel, likelihood, _, _, _, sites, posterior, cavities, _ = approximation
    m, n_weights = len(rows), len(response)
    system = np.empty((m, 2 * m + 2 * n_weights))
    for a in range(m):
        for b in range(m):
            i, j = rows[a], rows[b]
            system[a, m + b] = covariance = covariance_between(kernel, posterior, i, j)
            own = (a == b) * (1 + LEAST_REMAINDER)
            system[a, b] = own - covariance * likelihood.held_out[j] * sites.tau[j]
        for g in range(n_weights):
            system[a, 2 * m + g] = posterior.jacobian[g, rows[a]]
            system[a, 2 * m + n_weights + g] = response[g, rows[a]]
    solve(system, m)
    step = np.zeros(n_weights)  # by which the subject moved the log weights
    for a in range(m):
        alpha = likelihood.held_out[rows[a]] * cavities.alpha[rows[a]]
        for g in range(n_weights):
            step[g] += alpha * system[a, 2 * m + n_weights + g]
    for a in range(m):
        i = rows[a]
        mean[i], spread[i] = posterior.mean[i], likelihood.noise[i] + max(system[a, m + a], 0.0)
        for b in range(m):
            mean[i] -= system[a, m + b] * likelihood.held_out[rows[b]] * cavities.alpha[rows[b]]
        for g in range(n_weights):
            mean[i] -= system[a, 2 * m + g] * step[g]


@compiled_in_place
def _discount_own_pull(approximation: Approximation, subject_edges: Indices) -> None:
    """Take from the Jacobian what a larger kernel adds to each subject's pull on its own means.

    That part is gone with the subject. For the probit, so is what leaves z as it is.
    """
    kernel, likelihood, _, _, _, sites, posterior, cavities, search = approximation
    pull, copies = search.curvature.scratch[: len(sites.tau)], likelihood.held_out
    within = leverage = 0.0
    for s in range(len(subject_edges) - 1):
        start, stop = subject_edges[s], subject_edges[s + 1]
        for i in range(start, stop):
            pull[i] = 0.0
            if stop - start == 1 and not likelihood.gaussian:
                spread = likelihood.noise[i] + cavities.variance[i]
                pull[i] = 0.5 * cavities.mean[i] / spread * posterior.variance[i]
            for j in range(start, stop):
                covariance = covariance_between(kernel, posterior, i, j)
                pull[i] += covariance * copies[j] * cavities.alpha[j]
                within += covariance**2 * posterior.tau[i] * copies[j] * sites.tau[j]
            leverage += posterior.tau[i] * posterior.variance[i]
    # The pull grows with this power of the kernel's scale: 1 if the subjects are unrelated.
    power = (leverage - posterior.squared_hat_trace[0]) / (leverage - within)
    dof = total(posterior.dof[:BIAS])
    for g in range(len(posterior.dof) + BIAS if dof > 0 and power > 0 else 0):
        add_scaled(posterior.jacobian[g], -min(power, 1.0) * posterior.dof[g] / dof, pull)


@compiled
def predict_left_out(
    approximation: Approximation, optimized: bool, subject_edges: Indices
) -> tuple[Floats, Floats]:
    """Return each sample's latent mean, and its variance with the noise, as if it were unseen.

    ``subject_edges`` says where each subject's rows start. With W = 1 / (1 - Σ tau), J the mean's
    Jacobian in the log weights and H their curvature, the mean loses (W Σ + W J H⁻¹ Jᵀ W) alpha.
    """
    _, likelihood, _, _, state, sites, posterior, cavities, search = approximation
    n_weights, n = posterior.jacobian.shape
    response = np.zeros((n_weights, n))  # H⁻¹ Jᵀ
    if optimized:
        set_quadratic_model(search, posterior, state[2 * n :])
        _discount_own_pull(approximation, subject_edges)
        copy(posterior.jacobian, response)
        divide(search.curvature, response, empty_system(search.curvature, n))
    through_weights, mean, spread = np.zeros(n), np.empty(n), np.empty(n)
    for g in range(n_weights):
        for i in range(n):
            through_weights[i] += response[g, i] * posterior.jacobian[g, i]
    for i in range(n):
        variance, copies = max(posterior.variance[i], 0.0), likelihood.held_out[i]
        widening = 1 / max(1 - copies * sites.tau[i] * variance, LEAST_REMAINDER)
        reach = widening * (variance + widening * through_weights[i])
        mean[i] = posterior.mean[i] - reach * copies * cavities.alpha[i]
        spread[i] = likelihood.noise[i] + widening * variance
    for s in range(len(subject_edges) - 1):
        if subject_edges[s + 1] - subject_edges[s] > 1:
            rows = np.arange(subject_edges[s], subject_edges[s + 1])
            _leave_out_together(approximation, rows, response, mean, spread)
    return mean, spread


@compiled
def independence(posterior: Posterior, counts: Floats, subject_edges: Indices) -> float:
    """Return how evenly the leave-one-out predictions draw on the other subjects, from 0 to 1.

    Sample j's part in that of sample i follows their partial correlation. Among independent samples
    these are about normal, with a fourth moment of three squared variances. Far more says that
    each prediction leans on a few samples, such as the same person's other rows. This needs sample
    space.
    """
    inverse, n = posterior.inverse, len(posterior.tau)
    precision, presence, evenness = np.empty(n), np.empty(n), 0.0
    for j in range(n):
        precision[j], presence[j] = 1 / inverse[j, j], min(counts[j], 1.0)
    n_present = total(presence)
    for s in range(len(subject_edges) - 1):
        start, stop = subject_edges[s], subject_edges[s + 1]
        n_others = n_present - total(presence[start:stop])
        clear(precision[start:stop])
        for i in range(start, stop):
            second = fourth = 0.0
            for j in range(n):
                square = inverse[i, j] ** 2 * precision[j]
                second += square
                fourth += square * square
            evenness += presence[i] * (3 * second**2 / (fourth * n_others) if fourth > 0 else 1.0)
        for j in range(start, stop):
            precision[j] = 1 / inverse[j, j]
    return min(evenness / n_present, 1.0)
