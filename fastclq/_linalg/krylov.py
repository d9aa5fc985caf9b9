"""Several leading eigenvectors at once, from a block Krylov space (Musco and Musco 2015)."""

from collections.abc import Callable

import numpy as np

from .._data.view import Floats
from ._basis import orthonormalise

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
    rng = np.random.default_rng(seed)
    block = np.tile(rng.standard_normal((BLOCK, p)), (count, 1, 1))
    for step in range(1, most + 1):
        size = step * BLOCK
        known = basis[:, : size - BLOCK]
        for _ in range(2):  # the second time for a block that lay almost in the known space
            block -= block @ known.swapaxes(1, 2) @ known
            orthonormalise(block)
        basis[:, size - BLOCK : size] = block
        np.multiply(multiply((block * scales).reshape(-1, p)).reshape(block.shape), scales, block)
        reduced[:, size - BLOCK : size, :size] = block @ basis[:, :size].swapaxes(1, 2)
        if step >= FEWEST_STEPS or step == most:
            values, vectors = np.linalg.eigh(reduced[:, :size, :size])
            if step == most or not crowded(values[:, SPARE:]):
                break
    directions = vectors.swapaxes(1, 2)[:, SPARE:] @ basis[:, :size]
    return list(zip(values[:, SPARE:], directions, strict=True))
