"""The first principal component of a wide view, to full accuracy, by Lanczos' method."""

import math

import numpy as np

from .._base.progress import progress
from .._data import blocks
from .._data.view import Floats, View

MOST_STEPS = 120
ANGLE = 1e-3  # between the direction found and the true one


def first_component(view: View, center: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """Among the columns times `scale`: its variance, and its direction as a row."""
    most = min(view.n, view.p, MOST_STEPS)
    basis, reduced = np.empty((16, view.p)), np.zeros((most, most))
    vector = np.random.default_rng(0).standard_normal(view.p) * (scale > 0)
    length, steps = _length(vector), iter(range(1, most + 1))
    for k in progress(steps, f"Finding the components of {view.name}"):
        if k > len(basis):
            basis = np.concatenate([basis, np.empty_like(basis)])
        basis[k - 1] = vector / length
        vector = scale * times_covariance(view, center, scale * basis[k - 1])
        for _ in range(2):  # our kernels in place of @, as BLAS's threads would spin against ours
            overlap = blocks.project(basis[:k], vector)
            vector -= blocks.back_project(basis[:k], overlap)
            reduced[k - 1, :k] += overlap
        length = _length(vector)
        values, mixes = np.linalg.eigh(reduced[:k, :k])
        # The residual over the gap bounds the angle.
        converged = k > 2 and length * abs(mixes[-1, -1]) < ANGLE * (values[-1] - values[-2])
        if converged or length <= 1e-10 * values[-1]:
            break
    return values[-1:], blocks.back_project(basis[:k], mixes[:, -1].copy())[None]


def times_covariance(view: View, center: Floats, weights: Floats) -> Floats:
    [offset] = blocks.project(weights[None], center)
    sums = view.total(lambda block, _: blocks.project_and_back(block, weights, offset))
    return (sums[:-1] - center * sums[-1]) / view.n


def _length(vector: Floats) -> float:
    return math.sqrt(blocks.project(vector[None], vector)[0])
