"""A ridge discriminant for each pair of groups, with exact leave-one-out scores.

For groups i and j the weights are A^-1 (mean_i - mean_j), where A is their own scatter, plus a
share of the other groups' scatter, plus a ridge.
"""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats

RIDGES = np.r_[1e-6, np.logspace(-2, 3, 11)][:, None]  # in units of the typical eigenvalue
BORROWED_ROWS = 0.5  # for each column, the rows' worth of scatter that other groups lend a pair
FREEDOM_COST = 0.3  # estimates of a loose fit's error are noisy, so each parameter counts extra
LEAST_ERROR = 0.01  # a better fit gains nothing, and may stake all on one column's lucky run
FEWEST_ISOTROPIC = 10  # with fewer columns or rows, noise can pass for isotropic when it is not
LUCK = 3  # standard errors
SLIGHTLY_UNEVEN = 0.1  # an sd of the columns' log variances that costs 0.5% of the separation
ENDLESS_RIDGE = 1e12  # of the scatter, which it leaves no say


class Discriminant(NamedTuple):
    weights: Floats  # positive towards the first group
    rows: NDArray[np.intp]  # the rows whose own part in the fit is taken out, and
    pulls: Floats  # what that adds to `row @ weights`


class Pooled(NamedTuple):
    """Coordinates, `rows @ basis`, in which the scatter within groups plus the ridge is I."""

    error: float
    basis: Floats  # a lone number, where the noise is isotropic
    ridge: Floats  # its part of each diagonal element


def discriminants(rows: Floats, codes: NDArray[np.int16], groups: int) -> Iterator[Discriminant]:
    """For the pairs (0, 1), (0, 2) and so on, from complete rows that are roughly centred."""
    member = codes == np.arange(groups)[:, None]
    sizes = member.sum(axis=1)
    means = member @ rows / np.maximum(sizes, 1)[:, None]
    residuals = means.take(codes, axis=0)
    np.subtract(rows, residuals, out=residuals)
    _, basis, ridge = best_pooled(residuals, means, sizes)
    isotropic, centers = basis.ndim == 0, np.dot(means, basis)
    residuals = np.multiply(residuals, basis, out=residuals) if isotropic else residuals @ basis
    lent = 1.0 if isotropic or groups == 2 else lent_share(*residuals.shape)
    if lent == 1:
        products = _products(residuals, residuals, centers, centers)
    else:
        scatters = [(1 - lent) * (own.T @ own) for own in (residuals[each] for each in member)]
        shared = np.diag(lent + (1 - lent) * ridge)
    for i, j in combinations(range(groups), 2):
        if min(sizes[i], sizes[j]) == 0:
            yield Discriminant(np.zeros(rows.shape[1]), np.empty(0, np.intp), np.empty(0))
            continue
        # Other groups' rows can flatter themselves only where their scatter counts in full.
        used = np.flatnonzero(member[i] | member[j] | (lent == 1 and not isotropic))
        if lent == 1:
            inverse_centers, among = centers, products[2]
            leverage, towards = products[0].take(used), products[1].take(used, axis=0)
        else:
            inverse, own = np.linalg.inv(shared + scatters[i] + scatters[j]), residuals[used]
            inverse_centers = centers @ inverse
            leverage, towards, among = _products(own @ inverse, own, inverse_centers, centers)
        scale, pulls = _left_out(i, j, codes[used], sizes, leverage, towards, among)
        weights = np.dot(basis, inverse_centers[i] - inverse_centers[j]) * scale
        yield Discriminant(weights, used, pulls)


def lent_share(rows: int, width: int) -> float:
    """Of the other groups' scatter: little while there are rows to spare, and all without them."""
    return min(BORROWED_ROWS * width / max(rows - width, BORROWED_ROWS), 1.0)


def _products(
    solved: Floats, residuals: Floats, solved_centers: Floats, centers: Floats
) -> tuple[Floats, Floats, Floats]:
    return np.einsum("ik,ik->i", solved, residuals), solved @ centers.T, solved_centers @ centers.T


def _left_out(
    i: int,
    j: int,
    codes: NDArray[np.int16],
    sizes: NDArray[np.intp],
    leverage: Floats,
    towards: Floats,
    among: Floats,
) -> tuple[float, Floats]:
    """The weights' scale, and each row's pull by Sherman and Morrison's formula.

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
    fitted, scale = with_gap + place[codes], 1 / (floor + squared_gap)
    scores = fitted + (downdate - pull) * with_row
    gaps = squared_gap - pull * (with_gap + with_new_gap) + downdate * with_new_gap
    return scale, scores / (floor + np.maximum(gaps, 0)) - scale * fitted


def best_pooled(residuals: Floats, means: Floats, sizes: NDArray[np.intp]) -> Pooled:
    """Choose the ridge, and whether to standardise the columns: neither way is safe alone."""
    n, width = residuals.shape
    means, sizes = means[sizes > 0], sizes[sizes > 0]
    means = means - sizes @ means / n
    within = np.einsum("ik,ik->k", residuals, residuals)
    if _isotropic(residuals, means, within):
        return Pooled(0.0, np.array(1 / np.sqrt(ENDLESS_RIDGE * within.sum())), np.ones(width))
    variances = (within + sizes @ (means * means)) / n
    varying = variances > 0
    if not varying.any():
        return Pooled(0.0, np.array(0.0), np.ones(width))
    scales = [varying / np.sqrt(np.where(varying, variances, 1)), 1.0 * varying][:width]
    scatter = residuals.T @ residuals if width <= n else None
    found = []
    for scale in scales:
        if scatter is not None:
            values, vectors = np.linalg.eigh(scatter * scale * scale[:, None])
        else:  # only the span of the rows matters
            span = np.vstack([residuals, means]) * scale
            lengths, turn = np.linalg.eigh(span @ span.T)
            kept = lengths > 1e-12 * lengths[-1]
            lengths, turn = np.sqrt(lengths[kept]), turn[:, kept]
            values, vectors = np.linalg.eigh((turn[:n] * lengths).T @ (turn[:n] * lengths))
            vectors = span.T @ (turn / lengths @ vectors)
        vectors *= scale[:, None]
        found.append(_best_ridge(np.maximum(values, 0), vectors, means @ vectors, sizes))
    return min(found, key=lambda pooled: pooled.error)


def _isotropic(residuals: Floats, means: Floats, within: Floats) -> bool:
    """Whether the columns' spreads differ, and the noise turns the means, by no more than luck.

    The difference of two means is then the best direction, as in the paper's model.
    """
    n, width = residuals.shape
    if min(width, n - len(means)) < FEWEST_ISOTROPIC or not within.all() or not means.any():
        return False
    freedom, logs = n - len(means), np.log(within)
    along = np.linalg.qr((means[1:] - means[0]).T)[0]
    scores = residuals @ along
    turned = residuals.T @ scores
    turned -= along @ (along.T @ turned)
    luck = within.mean() * np.vdot(scores, scores) / freedom * (width - along.shape[1])
    bar = 1 + LUCK * math.sqrt(2 / width)
    uneven = logs.var() > 2 / freedom * bar + SLIGHTLY_UNEVEN**2
    return not uneven and bool(np.vdot(turned, turned) < luck * bar)


def _best_ridge(values: Floats, vectors: Floats, means: Floats, sizes: NDArray[np.intp]) -> Pooled:
    """By each pair's separation in new rows, estimated as in generalised cross-validation."""
    total = values.sum() + (sizes @ (means * means)).sum()
    positive = values[values > 1e-12 * total]
    typical = positive[len(positive) // 2] if len(positive) else total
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
