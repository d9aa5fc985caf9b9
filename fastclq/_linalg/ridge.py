"""Ridge regression on a view's components, in which no subject flatters its own score."""

import math
from typing import NamedTuple

import numpy as np

from .._data import blocks
from .._data.view import Floats
from .space import Space
from .spectrum import Components, median_of_sorted, squared_lengths

RIDGES = np.r_[0, np.logspace(-2, 3, 11)][:, None]  # in units of the typical component's variance


class Regression(NamedTuple):
    weights: Floats
    scores: Floats  # each subject's prediction from the other subjects alone
    covariances: Floats  # of the columns with the target


class _Ridge(NamedTuple):
    error: float
    components: Components
    inverse: Floats  # one over each component's variance plus the ridge
    along: Floats  # each component's covariance with the target


def regress(space: Space, target: Floats) -> Regression:
    """Regress a centred target. Cross-validation picks the scaling of the columns and the ridge."""
    n, covariances = space.view.n, space.covariances(target)
    variance = float(np.einsum("i,i", target, target)) / n
    _, components, inverse, along = min(
        (_best_ridge(components, covariances, variance, n) for components in space.scalings),
        key=lambda ridge: ridge.error,
    )
    coefficients = along * inverse
    weights = blocks.back_project(components.weights, coefficients)
    fitted = space.project(weights)
    # Take out each subject's pull on its own score, unless that is under 1% of their spread.
    pull = components.variances @ inverse / n * max(target.max(), -target.min())
    if pull > 0.01 * math.sqrt(components.variances @ coefficients**2):
        whitening = components.weights * np.sqrt(inverse / n)[:, None]
        leverage = squared_lengths(space.view, whitening, space.moments.mean)
        fitted = (fitted - leverage * target) / np.maximum(1 - leverage, 1e-3)
    return Regression(weights, fitted, covariances)


def _best_ridge(components: Components, covariances: Floats, variance: float, n: int) -> _Ridge:
    """By generalised cross-validation, with each degree of freedom counted 1.4 times."""
    along = blocks.project(components.weights, covariances)
    inverse = 1 / (components.variances + median_of_sorted(components.variances) * RIDGES)
    kept = components.variances * inverse
    residual = variance - (inverse * (2 - kept)) @ (along * along)
    freedom = np.maximum(n - 1 - 1.4 * kept.sum(axis=1), 1e-9)
    # A better fit than this gains nothing, and may stake all on one column's lucky run.
    errors = np.maximum(residual, 0.01 * variance) / (freedom * freedom)
    best = errors.argmin()
    return _Ridge(errors[best], components, inverse[best], along)
