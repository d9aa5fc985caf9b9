"""Several leading eigenvectors at once, from a block Krylov space (Musco and Musco 2015)."""

from collections.abc import Callable

import numpy as np

from .._data._products import product
from .._data.view import Floats
from ._basis import orthonormalise
from ._tridiagonal import eigenpairs

BLOCK = 8  # vectors multiplied together, which costs little more than one
FEWEST_STEPS, MOST_STEPS = 7, 11
SPARE = 32  # of the space's dimensions give no vector: they are the least accurate


def leading_eigenpairs(
    multiply: Callable[[Floats], Floats],
    scales: Floats,
    crowded: Callable[[Floats], bool],
    seed: int,
) -> list[tuple[Floats, Floats]]:
    """For each row s of `scales`, the greatest eigenvalues of diag(s) C diag(s), rising, and their
    vectors in rows. `multiply` gives rows times C, and is called once a step for all the scales.

    Those that stand out are accurate. The others are uncorrelated mixtures of the rest. More
    are sought while `crowded` says, of the values so far, that even the least stands out.
    """
    count, p = scales.shape
    scales = scales[:, None]
    most = min(MOST_STEPS, p // BLOCK)
    basis, reduced = np.empty((count, most * BLOCK, p)), np.zeros((count, *2 * [most * BLOCK]))
    block = np.random.default_rng(seed).standard_normal((BLOCK, p))
    for step in range(1, most + 1):
        size = step * BLOCK
        newest = basis[:, size - BLOCK : size]
        newest[:] = block
        orthonormalise(basis, size - BLOCK, BLOCK)
        block = multiply((newest * scales).reshape(-1, p)).reshape(newest.shape) * scales
        reduced[:, size - BLOCK : size, :size] = block @ basis[:, :size].swapaxes(1, 2)
        if step >= FEWEST_STEPS or step == most:
            pairs = [eigenpairs(each[:size, :size]) for each in reduced]
            if step == most or not crowded(np.array([values[SPARE:] for values, _ in pairs])):
                break
    return [
        (values[SPARE:], product(mixes[SPARE:], own[:size]))
        for (values, mixes), own in zip(pairs, basis, strict=True)
    ]
