"""The kernels that stand in for BLAS and LAPACK, against NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastclq._base.quantiles import quantile
from fastclq._data import blocks
from fastclq._data._products import product, scatter
from fastclq._linalg._basis import orthonormalise
from fastclq._linalg._leverage import inverse_root, leverages
from fastclq._linalg._tridiagonal import eigenpairs
from fastclq._linalg.pooled import grouped

LAYOUTS = {
    "rows": lambda x: x,
    "columns": np.asfortranarray,
    "float32": lambda x: x.astype("f4"),
    "backwards": lambda x: x.repeat(2, axis=1)[::-1, ::-2],
}
# On either side of a tile, a panel and a band.
SHAPES = [(0, 3), (1, 1), (3, 8), (5, 13), (24, 24), (129, 25), (50, 130), (261, 290)]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(("n", "p"), SHAPES)
def test_products_in_any_layout(n, p, layout):
    rng = np.random.default_rng(0)
    x, center, factors = layout(rng.normal(size=(n, p))), rng.normal(size=p), rng.random(n)
    plain, other = x.astype(float), rng.normal(size=(p, 19))
    z, rows = (plain - center) * factors[:, None], rng.permutation(n)[::2]
    assert_allclose(product(x, other), plain @ other, atol=1e-12)
    assert_allclose(product(other.T, x.T), other.T @ plain.T, atol=1e-12)
    assert_allclose(scatter(x), plain.T @ plain, atol=1e-11)
    assert_allclose(scatter(x, center, factors), z.T @ z, atol=1e-11)
    assert_array_equal(blocks.take_rows(x, rows), x[rows])


def test_equal_rows_give_equal_products():
    rng = np.random.default_rng(0)
    x, weights = np.tile(rng.normal(size=150), (283, 1)), rng.normal(size=(150, 5))
    for found in product(x, weights), product(weights.T, x.T).T:
        assert (found == found[0]).all()


def gram(rng, n, rank):
    x = rng.normal(size=(rank, n))
    return x.T @ x


MATRICES = {
    "full": lambda rng, n: gram(rng, n, 2 * n),
    "singular": lambda rng, n: gram(rng, n, n // 3 + 1),
    "mixed units": lambda rng, n: gram(rng, n, n) * np.outer(*2 * [rng.lognormal(0, 15, n)]),
    "tiny": lambda rng, n: gram(rng, n, n) * 1e-120,
    "huge": lambda rng, n: gram(rng, n, n) * 1e120,
    "repeated values": lambda rng, n: np.eye(n) + 1,
    "blocks": lambda rng, n: np.kron(np.eye(n // 3 + 1), np.ones((3, 3)))[:n, :n],
    "diagonal": lambda rng, n: np.diag(rng.random(n)),
    "zero": lambda rng, n: np.zeros((n, n)),
}


@pytest.mark.parametrize("kind", MATRICES)
@pytest.mark.parametrize("n", [1, 2, 3, 8, 9, 31, 64, 128, 129])
def test_eigenpairs_come_from_the_lower_triangle(n, kind):
    matrix = MATRICES[kind](np.random.default_rng(0), n)
    values, vectors = eigenpairs(np.tril(matrix))
    rounding = 1e-13 * values[-1]
    assert_allclose(values, np.linalg.eigvalsh(matrix), rtol=0, atol=rounding)
    assert_allclose(vectors.T * values @ vectors, matrix, rtol=0, atol=rounding)
    assert_allclose(vectors @ vectors.T, np.eye(n), atol=1e-13)


@pytest.mark.parametrize(("n", "p"), SHAPES[1:])
def test_the_inverse_root_is_choleskys(n, p):
    x = np.random.default_rng(0).normal(size=(n, p))
    matrix, root = x.T @ x + 0.1 * np.eye(p), inverse_root(x.T @ x, 0.1)
    assert_allclose(root, np.linalg.inv(np.linalg.cholesky(matrix)), atol=1e-10)
    assert_allclose(leverages(x, root), (x @ np.linalg.solve(matrix, x.T)).diagonal())
    with pytest.raises(np.linalg.LinAlgError):
        inverse_root(-matrix, 0)


def test_a_basis_grows_as_by_qr():
    basis = np.random.default_rng(0).normal(size=(2, 24, 70))
    expected = np.linalg.qr(basis.swapaxes(1, 2))[0].swapaxes(1, 2)
    for known in 0, 8, 16:
        orthonormalise(basis, known, 8)
    assert_allclose(abs(basis), abs(expected), atol=1e-12)


def test_groups_are_centred_and_constant_columns_exactly():
    rng = np.random.default_rng(0)
    x, codes = rng.normal(size=(50, 7)), rng.choice([-1, 0, 2], 50).astype(np.int16)
    x[:, 3] = 0.1
    found, center = grouped(x, codes, 3), x[codes >= 0].mean(0)
    means = np.array([x[codes == 0].mean(0), center, x[codes == 2].mean(0)])
    assert_allclose(found.center, center)
    assert_allclose(found.means, means - center, atol=1e-14)
    assert_allclose(found.residuals, (x - means[codes])[found.order], atol=1e-14)
    assert_allclose(found.within, (found.residuals**2).sum(0))
    assert found.within[3] == 0 and not found.means[:, 3].any()


@pytest.mark.parametrize("n", [1, 2, 9, 100])
def test_quantiles_are_numpys(n):
    values, levels = np.random.default_rng(0).normal(size=n), [0, 0.16, 0.5, 0.75, 1]
    assert_allclose(quantile(values, levels), np.quantile(values, levels))
