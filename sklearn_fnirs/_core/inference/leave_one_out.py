"""What the model would predict for each training subject, had it not seen them.

No refit is needed. Dividing the subject's sites out leaves them out of the posterior (R&W
sections 5.4.2 and 5.5.3), and one Newton step leaves them out of the weights.
"""

import numpy as np

from sklearn_fnirs._core.inference.curvature import divide, empty_system
from sklearn_fnirs._core.inference.ep import Approximation
from sklearn_fnirs._core.inference.evidence import LEAST_REMAINDER
from sklearn_fnirs._core.inference.posterior import Posterior, covariance_between
from sklearn_fnirs._core.inference.search import set_quadratic_model
from sklearn_fnirs._core.linalg import clear, copy, solve
from sklearn_fnirs._core.runtime import Floats, Indices, compiled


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
def independence(posterior: Posterior, subject_edges: Indices) -> float:
    """Return how evenly the leave-one-out predictions draw on the other subjects, from 0 to 1.

    Sample j's part in that of sample i follows their partial correlation. Among independent samples
    these are about normal, with a fourth moment of three squared variances. Far more says that
    each prediction leans on a few samples, such as the same person's other rows.
    """
    inverse, n, evenness = posterior.inverse, len(posterior.tau), 0.0
    if len(inverse) != n:  # in feature space there are too few features to recognise a person by
        return 1.0
    precision = np.empty(n)
    for j in range(n):
        precision[j] = 1 / inverse[j, j]
    for s in range(len(subject_edges) - 1):
        start, stop = subject_edges[s], subject_edges[s + 1]
        clear(precision[start:stop])
        for i in range(start, stop):
            second = fourth = 0.0
            for j in range(n):
                square = inverse[i, j] ** 2 * precision[j]
                second += square
                fourth += square * square
            evenness += 3 * second**2 / (fourth * (n - stop + start)) if fourth > 0 else 1.0
        for j in range(start, stop):
            precision[j] = 1 / inverse[j, j]
    return min(evenness / n, 1.0)
