"""A ridge discriminant for each pair of groups, with exact leave-one-out scores.

For groups i and j the weights are A^-1 (mean_i - mean_j), where A is their own scatter, plus a
share of the other groups' scatter, plus a ridge.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats

RIDGES = np.r_[1e-6, np.logspace(-2, 3, 11)][:, None]  # in units of the typical eigenvalue
BORROWED_ROWS = 2  # for each column, the rows' worth of scatter that other groups lend a pair
FREEDOM_COST = 0.3  # estimates of a loose fit's error are noisy, so each parameter counts extra
LEAST_ERROR = 0.01  # a better fit gains nothing, and may stake all on one column's lucky run


class Discriminant(NamedTuple):
    weights: Floats  # positive towards the first group
    rows: NDArray[np.intp]  # the rows whose own part in the fit is taken out, and
    held_out: Floats  # what `row @ weights` then becomes


class Pooled(NamedTuple):
    """Coordinates, `rows @ basis`, in which the scatter within groups plus the ridge is I."""

    error: float
    basis: Floats
    ridge: Floats  # its part of each diagonal element


def discriminants(rows: Floats, codes: NDArray[np.int16], groups: int) -> Iterator[Discriminant]:
    """For the pairs (0, 1), (0, 2) and so on, from complete rows that are roughly centred."""
    member = codes == np.arange(groups)[:, None]
    sizes = member.sum(axis=1)
    means = member @ rows / np.maximum(sizes, 1)[:, None]
    residuals = rows - means[codes]
    _, basis, ridge = best_pooled(residuals, means, sizes)
    residuals, centers = residuals @ basis, means @ basis
    lent = 1.0 if groups == 2 else min(BORROWED_ROWS * len(ridge) / len(rows), 1.0)
    if lent == 1:
        solved, leverage = residuals, np.einsum("ik,ik->i", residuals, residuals)
        towards, among = residuals @ centers.T, centers @ centers.T
        used, inverse_centers = np.arange(len(rows)), centers
    else:
        scatters = [(1 - lent) * (residuals[own].T @ residuals[own]) for own in member]
        shared = np.diag(lent + (1 - lent) * ridge)
    for i, j in combinations(range(groups), 2):
        if min(sizes[i], sizes[j]) == 0:
            yield Discriminant(np.zeros(rows.shape[1]), np.empty(0, np.intp), np.empty(0))
            continue
        if lent < 1:  # the other groups' rows then have too little say to flatter themselves
            used = np.flatnonzero(member[i] | member[j])
            inverse, own = np.linalg.inv(shared + scatters[i] + scatters[j]), residuals[used]
            solved, inverse_centers = own @ inverse, centers @ inverse
            leverage = np.einsum("ik,ik->i", solved, own)
            towards, among = solved @ centers.T, inverse_centers @ centers.T
        scale, scores = _left_out(i, j, codes[used], sizes, leverage, towards, among)
        weights = basis @ (inverse_centers[i] - inverse_centers[j]) * scale
        middle = (sizes[i] * means[i] + sizes[j] * means[j]) / (sizes[i] + sizes[j])
        yield Discriminant(weights, used, scores + middle @ weights)


def _left_out(
    i: int,
    j: int,
    codes: NDArray[np.int16],
    sizes: NDArray[np.intp],
    leverage: Floats,
    towards: Floats,
    among: Floats,
) -> tuple[float, Floats]:
    """The weights' scale, and each row's score by Sherman and Morrison's formula.

    The products are under A^-1: of each residual with itself and with each mean, and among the
    means. A score starts from the pair's overall mean, which no one's code can move. The scale
    is that of regression on an indicator, so scores stay comparable as rows are left out.
    """
    share = sizes[i] / (sizes[i] + sizes[j])
    floor = 1 / sizes[i] + 1 / sizes[j]
    others = np.maximum(sizes - 1, 1)
    pull = np.zeros(len(sizes))  # of a residual on the difference of the means
    pull[i], pull[j] = 1 / others[i], -1 / others[j]
    along = among[i] - among[j]
    squared_gap = along[i] - along[j]
    place = along - share * along[i] - (1 - share) * along[j]

    pull, weight = pull[codes], (sizes / others)[codes]
    with_gap = towards[:, i] - towards[:, j]
    with_row = leverage + towards[np.arange(len(codes)), codes]
    with_row -= share * towards[:, i] + (1 - share) * towards[:, j]
    with_new_gap = with_gap - pull * leverage
    downdate = weight * with_new_gap / np.maximum(1 - weight * leverage, 1e-12)
    scores = with_gap + place[codes] + (downdate - pull) * with_row
    gaps = squared_gap - pull * (with_gap + with_new_gap) + downdate * with_new_gap
    return 1 / (floor + squared_gap), scores / (floor + np.maximum(gaps, 0))


def best_pooled(residuals: Floats, means: Floats, sizes: NDArray[np.intp]) -> Pooled:
    """Choose the ridge, and whether to standardise the columns: neither way is safe alone."""
    n, width = residuals.shape
    means, sizes = means[sizes > 0], sizes[sizes > 0]
    means = means - sizes @ means / n
    variances = (np.einsum("ik,ik->k", residuals, residuals) + sizes @ (means * means)) / n
    varying = variances > 0
    scales = [varying / np.sqrt(np.where(varying, variances, 1)), 1.0 * varying][:width]
    scatter = residuals.T @ residuals if width <= n else None
    found = []
    for scale in scales:
        if scatter is not None:
            values, vectors = np.linalg.eigh(scatter * scale * scale[:, None])
        else:  # only the span of the rows matters
            span = np.vstack([residuals, means]) * scale
            lengths, turn = np.linalg.eigh(span @ span.T)
            kept = lengths >= 1e-12 * lengths[-1]
            lengths, turn = np.sqrt(np.maximum(lengths[kept], 1e-300)), turn[:, kept]
            values, vectors = np.linalg.eigh((turn[:n] * lengths).T @ (turn[:n] * lengths))
            vectors = span.T @ (turn / lengths @ vectors)
        vectors *= scale[:, None]
        found.append(_best_ridge(np.maximum(values, 0), vectors, means @ vectors, sizes))
    return min(found, key=lambda pooled: pooled.error)


def _best_ridge(values: Floats, vectors: Floats, means: Floats, sizes: NDArray[np.intp]) -> Pooled:
    """By each pair's separation in new rows, estimated as in generalised cross-validation."""
    total = values.sum() + (sizes @ (means * means)).sum()
    positive = values[values > 1e-12 * total]
    typical = positive[len(positive) // 2] if len(positive) else total or 1.0
    inverse = 1 / (values + typical * RIDGES)
    freedom = max(sizes.sum() - len(sizes), 1)
    spent = (inverse @ values)[:, None]
    left = np.maximum(1 - spent / freedom, 1e-9)
    first, second = np.nonzero(np.arange(len(sizes))[:, None] < np.arange(len(sizes)))
    gaps = ((means[first] - means[second]) ** 2).T
    luck = spent / freedom * (1 / sizes[first] + 1 / sizes[second])
    distance = np.maximum(inverse @ gaps * left - luck, 0)
    noise = (inverse * inverse * values) @ gaps / freedom
    unexplained = (noise + 1e-300) / (noise + 1e-300 + distance * distance / 4)
    errors = np.maximum(unexplained, LEAST_ERROR) @ (sizes[first] + sizes[second])
    errors *= 1 + FREEDOM_COST * spent[:, 0] / freedom
    best = errors.argmin()
    ridge = typical * RIDGES[best] * inverse[best]
    return Pooled(errors[best], vectors * np.sqrt(inverse[best]), ridge)
