import numpy as np
import pytest

from fastclq import _kernels

LAYOUTS = {
    "C": lambda x: x,
    "Fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(np.repeat(x, 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda x: x[::-1, ::-1],
}


@pytest.fixture(params=[(1, 1), (1, 9), (700, 1), (301, 7), (530, 37)], ids=str)
def shape(request):
    return request.param


@pytest.fixture(params=[(d, k) for d in ("f4", "f8") for k in LAYOUTS], ids=str)
def matrix(request, shape):
    dtype, layout = request.param
    return LAYOUTS[layout](np.random.default_rng(0).normal(3, 1, shape).astype(dtype))


def test_projection_equals_the_matrix_product(matrix):
    weights = np.random.default_rng(1).normal(size=(2, matrix.shape[1]))
    offsets = np.array([0.5, -2.0])
    expected = weights @ matrix.T.astype(float) - offsets[:, None]
    np.testing.assert_allclose(_kernels.project(matrix, weights, offsets), expected, atol=1e-12)
