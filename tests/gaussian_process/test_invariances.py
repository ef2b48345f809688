"""What must not change a result."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import clone

from sklearn_fnirs import OptodeMultiKernelGPC, TemporalGPC

models = st.sampled_from(
    [
        TemporalGPC(),
        *(OptodeMultiKernelGPC(kernel=each) for each in ("linear", "linear+rbf", "shape+whitened")),
    ]
)


@st.composite
def problems(draw, n_classes=(2, 2, 3)):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    n, shape = draw(st.integers(9, 50)), (draw(st.integers(1, 4)), draw(st.integers(1, 20)))
    y = rng.permutation(np.arange(n) % draw(st.sampled_from(n_classes)))
    X = rng.normal(size=(n + 5, *shape)) * rng.lognormal(sigma=0.5, size=(n + 5, 1, 1))
    X[:n, 0] += draw(st.floats(0, 2)) * y[:, None]
    return X[:n], y, X[n:], rng


def proba(model, X, y, X_new, **params):
    return clone(model).fit(X, y, **params).predict_proba(X_new)


@given(models, problems())
def test_probabilities_sum_to_one_and_decide_the_class(model, problem):
    X, y, X_new, _ = problem
    model = clone(model).fit(X, y)
    assert_allclose(model.predict_proba(X_new).sum(axis=1), 1)
    assert (model.predict(X_new) == model.predict_proba(X_new).argmax(axis=1)).all()


@given(models, problems(), st.integers(-12, 12))
def test_units_and_offsets_do_not_matter(model, problem, power):
    X, y, X_new, rng = problem
    unit, offset = 10.0**power, rng.normal(size=X.shape[1:]) * 10
    if isinstance(model, OptodeMultiKernelGPC):
        unit = unit * 10.0 ** rng.integers(-6, 6, size=(X.shape[1], 1))
    moved = proba(model, (X + offset) * unit, y, (X_new + offset) * unit)
    assert_allclose(moved, proba(model, X, y, X_new), atol=1e-8)


@given(models, problems())
def test_order_of_channels_and_samples_does_not_matter(model, problem):
    X, y, X_new, rng = problem
    rows, channels = rng.permutation(len(X)), rng.permutation(X.shape[1])
    shuffled = proba(model, X[rows][:, channels], y[rows], X_new[:, channels])
    assert_allclose(shuffled, proba(model, X, y, X_new), atol=1e-8)


@given(models, problems())
def test_names_of_the_classes_do_not_matter(model, problem):
    X, y, X_new, _ = problem
    assert_allclose(proba(model, X, -y, X_new)[:, ::-1], proba(model, X, y, X_new), atol=1e-8)


@given(models, problems())
def test_flat_input_equals_epochs(model, problem):
    X, y, X_new, _ = problem
    flat = clone(model).set_params(epoch_shape=X.shape[1:])
    assert_allclose(
        proba(flat, X.reshape(len(X), -1), y, X_new.reshape(5, -1)), proba(model, X, y, X_new)
    )


@given(problems(), st.booleans())
def test_feature_space_equals_sample_space(problem, optimize):
    X, y, X_new, _ = problem
    X, X_new = X[:, :2, :1], X_new[:, :2, :1]
    # Repeating every column leaves the standardised kernel alone, but calls for sample space.
    model = OptodeMultiKernelGPC(optimize=optimize)
    narrow, wide = clone(model).fit(X, y), clone(model).fit(np.tile(X, 60), y)
    assert [
        len(each._models[0].processes[0].solution.weight_of_feature) == 0 for each in (narrow, wide)
    ] == [False, True]
    assert_allclose(wide.predict_proba(np.tile(X_new, 60)), narrow.predict_proba(X_new), atol=1e-8)
    assert_allclose(wide.log_marginal_likelihood_value_, narrow.log_marginal_likelihood_value_)


@given(models, problems())
def test_a_weight_acts_as_copies(model, problem):
    X, y, X_new, rng = problem
    counts = rng.integers(0, 4, len(y))
    counts[np.unique(y, return_index=True)[1]] += 1
    weighted = clone(model).fit(X, y, sample_weight=counts)
    copied = clone(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.predict_proba(X_new), copied.predict_proba(X_new), atol=1e-8)
    assert_allclose(weighted.log_marginal_likelihood_value_, copied.log_marginal_likelihood_value_)


@pytest.mark.parametrize("limit", [0, 1])
def test_fractional_weights_approach_whole_ones(epochs, limit):
    X, y = epochs()
    near, at = (np.r_[[weight] * 6, np.ones(34)] for weight in (abs(limit - 1e-5), limit))
    results = [proba(TemporalGPC(), X, y, X, sample_weight=each) for each in (near, at)]
    assert_allclose(*results, atol=1e-4)


def test_class_weight_multiplies_sample_weight(epochs):
    X, _ = epochs()
    y = np.where(np.arange(40) < 10, "ill", "well")
    expected = proba(TemporalGPC(), X, y, X, sample_weight=np.where(y == "ill", 2, 2 / 3))
    for class_weight in "balanced", {"ill": 2, "well": 2 / 3}:
        assert_allclose(proba(TemporalGPC(class_weight=class_weight), X, y, X), expected)


@given(models, problems())
def test_a_prediction_does_not_depend_on_the_other_new_samples(model, problem):
    X, y, X_new, _ = problem
    model = clone(model).fit(X, y)
    assert_allclose(model.predict_proba(X_new[2:3]), model.predict_proba(X_new)[2:3])
