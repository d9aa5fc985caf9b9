"""The kernels of linear algebra, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastclq._base.quantiles import quantile
from fastclq._data import blocks
from fastclq._linalg._leverage import inverse_root
from fastclq._linalg.pooled import grouped

LAYOUTS = {
    "rows": lambda x: x,
    "columns": np.asfortranarray,
    "float32": lambda x: x.astype("f4"),
    "backwards": lambda x: x.repeat(2, axis=1)[::-1, ::-2],
}
SHAPES = [(0, 3), (1, 1), (3, 8), (5, 13), (24, 24), (129, 25), (50, 130), (261, 290)]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize(("n", "p"), SHAPES)
def test_rows_are_taken_from_any_layout(n, p, layout):
    rng = np.random.default_rng(0)
    x, rows = layout(rng.normal(size=(n, p))), rng.permutation(n)[::2]
    assert_array_equal(blocks.take_rows(x, rows), x[rows])


@pytest.mark.parametrize(("n", "p"), SHAPES[1:])
def test_the_inverse_root_is_choleskys(n, p):
    x = np.random.default_rng(0).normal(size=(n, p))
    matrix, root = x.T @ x + 0.1 * np.eye(p), inverse_root(x.T @ x, 0.1)
    assert_allclose(root, np.linalg.inv(np.linalg.cholesky(matrix)), atol=1e-10)
    with pytest.raises(np.linalg.LinAlgError):
        inverse_root(-matrix, 0)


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
