import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_fnirs._core.linalg import (
    add_gram,
    add_products,
    eigen_decompose,
    invert,
    multiply,
    solve,
)


@pytest.mark.parametrize("n", [*range(1, 18), 37, 349, 350])
def test_inverse_matches_numpy(n):
    matrix = np.cov(np.random.default_rng(0).normal(size=(n, n + 5))) + np.eye(n)
    inverse = np.tril(matrix)
    factor = np.empty((n, n))
    invert(inverse, factor)
    assert_allclose(inverse, np.linalg.inv(matrix), atol=1e-12)
    assert_allclose(factor, np.linalg.inv(np.linalg.cholesky(matrix)), atol=1e-12)


@pytest.mark.parametrize("n", [1, 8, 9, 45])
def test_loops_and_blas_match_numpy_on_either_side_of_the_switch(n):
    a = np.random.default_rng(0).normal(size=(n, n + 5))
    gram, product = np.eye(n), np.empty(a.shape)
    full = np.eye(n) + a @ a.T
    add_gram(gram, a, 0, n + 5)
    assert_allclose(gram, np.tril(full), atol=1e-12)
    multiply(product, full, a)
    assert_allclose(product, full @ a, atol=1e-10)
    values = eigen_decompose(gram)
    assert_allclose(gram.T * values @ gram, full, atol=1e-10)


@pytest.mark.parametrize("n_sides", [1, 4, 19])
@pytest.mark.parametrize("n", [1, 2, 45])
def test_elimination_matches_numpy(n, n_sides):
    system = np.random.default_rng(0).normal(size=(n, n + n_sides))
    system[0, 0] *= n == 1  # which calls for a pivot
    expected = np.linalg.solve(system[:, :n], system[:, n:])
    solve(system, n)
    assert_allclose(system[:, n:], expected, atol=1e-10)


@pytest.mark.parametrize("n", [3, 12, 400])
def test_an_indefinite_matrix_is_refused(n):
    with pytest.raises(ValueError, match="double precision"):
        invert(np.diag(np.where(np.arange(n) == 1, -1.0, 1.0)), np.empty((n, n)))


@pytest.mark.parametrize("n_rows", [1, 5])
def test_products_of_column_ranges_match_numpy(n_rows):
    rng = np.random.default_rng(0)
    a, b, out, gram = rng.random((n_rows, 9)), rng.random((4, 9)), np.ones((n_rows, 4)), np.eye(4)
    add_products(out, a, b, 2, 7)
    add_gram(gram, b, 2, 7)
    assert_allclose(out, 1 + a[:, 2:7] @ b[:, 2:7].T)
    assert_allclose(gram, np.eye(4) + np.tril(b[:, 2:7] @ b[:, 2:7].T))
