import numpy as np
import pytest

from fastclq._data import _dense

LAYOUTS = {
    "C": lambda x: x,
    "Fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(np.repeat(x, 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda x: x[::-1, ::-1],
}


@pytest.fixture(
    params=[(1, 1), (1, 9), (700, 1), (70, 2), (9, 3), (301, 7), (263, 11), (530, 37)], ids=str
)
def shape(request):
    return request.param


@pytest.fixture(params=[(d, k) for d in ("f4", "f8") for k in LAYOUTS], ids=str)
def matrix(request, shape):
    dtype, layout = request.param
    return LAYOUTS[layout](np.random.default_rng(0).normal(3, 1, shape).astype(dtype))


def test_projection_equals_the_matrix_product(matrix):
    weights = np.random.default_rng(1).normal(size=matrix.shape[1])
    expected = matrix.astype(float) @ weights - 0.5
    np.testing.assert_allclose(_dense.project(matrix, weights, 0.5), expected, atol=1e-12)


def test_moments_equal_their_definitions(matrix):
    rng = np.random.default_rng(1)
    shift, weights = rng.normal(size=(2, matrix.shape[1]))
    exact = matrix.astype(float)
    z = np.c_[exact - shift, np.ones(len(matrix))]
    scores = exact @ weights - 0.5
    for found, expected in [
        (_dense.column_powers(matrix, shift), [z.sum(0)[:-1], (z * z).sum(0)[:-1]]),
        (_dense.gram(matrix, shift), z.T @ z),
        (_dense.back_project(matrix, scores), exact.T @ scores),
        (_dense.project_and_back(matrix, weights, 0.5), scores @ np.c_[exact, z[:, -1]]),
    ]:
        np.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-9)
