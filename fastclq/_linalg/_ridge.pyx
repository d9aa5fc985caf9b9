"""Try many ridges on a scatter matrix, at a small part of the cost of its eigenvectors."""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memset

import numpy as np

from fastclq._data.rows cimport Rows, rows_of
from fastclq._linalg._tridiagonal cimport Tridiagonal, reduce, room_to_reduce

RIDGES = np.r_[1e-6, np.logspace(-2, 3, 11)]  # in units of the typical eigenvalue
LEAST_ERROR = 0.01  # a better fit gains nothing, and may stake all on one column's lucky run
cdef const double[::1] TRIED = RIDGES
cdef double FLOOR = LEAST_ERROR
# Of the total scatter: a smaller eigenvalue or ridge is rounding.
cdef double NULL_VALUE = 1e-12, LEAST_RIDGE = 1e-13
# Estimates of a loose fit's error are noisy, so each parameter counts extra.
cdef double FREEDOM_COST = 0.3

cdef enum:
    BISECTIONS = 30


cdef struct Groups:
    Py_ssize_t count
    const Py_ssize_t* sizes
    double freedom


cdef Py_ssize_t count_below(const Tridiagonal* of, double value) noexcept nogil:
    """Of the eigenvalues, by Sturm's sequence."""
    cdef Py_ssize_t i, count = 0
    cdef double pivot = 1
    for i in range(of.n):
        pivot = of.diagonal[i] - value - of.beside[i] * of.beside[i] / pivot or 1e-300
        count += pivot < 0
    return count


cdef double typical_eigenvalue(const Tridiagonal* of, Py_ssize_t size) noexcept nogil:
    """The median of the `size` least, without those that are null."""
    cdef Py_ssize_t null = count_below(of, NULL_VALUE)
    cdef double low = NULL_VALUE, high = 1, middle
    for _ in range(BISECTIONS if null < size else 0):
        middle = sqrt(low * high)
        if count_below(of, middle) > (null + size) // 2:
            high = middle
        else:
            low = middle
    return high


cdef double solve(const Tridiagonal* of, double ridge, Py_ssize_t count, double* solved,
                  double* once, double* twice) noexcept nogil:
    """With A the matrix plus the ridge, the trace of A^-1. For each two vectors, with g their
    difference, add g' A^-1 g to `once` and g' A^-2 g to `twice`.

    `solved` has rows of the solutions and the factors L and D^-1, between two rows of zeros.
    """
    cdef Py_ssize_t step = count + 2, i, j, k, pair
    cdef double slope = 0, inverse = 0, trace = 0, lower, gap
    cdef const double* turned
    cdef double* row
    for i in range(of.n):
        row, turned = solved + (i + 1) * step, of.turned + i * of.step
        lower = of.beside[i] * inverse
        inverse = 1 / (of.diagonal[i] + ridge - lower * of.beside[i])
        slope = 1 + lower * lower * slope  # of the pivot, as the ridge grows
        trace += slope * inverse
        row[count], row[count + 1] = lower, inverse
        for k in range(count):
            row[k] = turned[k] - lower * row[k - step]
    for i in range(of.n - 1, -1, -1):
        row, turned, pair = solved + (i + 1) * step, of.turned + i * of.step, 0
        lower, inverse = row[step + count], row[count + 1]
        for k in range(count):
            row[k] = row[k] * inverse - lower * row[step + k]
        for j in range(count):
            for k in range(j + 1, count):
                gap = row[j] - row[k]
                once[pair] += gap * (turned[j] - turned[k])
                twice[pair] += gap * gap
                pair += 1
    return trace


cdef double error_of(Groups groups, double spent, const double* reach,
                     const double* noise) noexcept nogil:
    """By each pair's separation in new rows, as GCV estimates it.

    `spent` counts the degrees of freedom. `reach` is the gap between each pair's mean scores, and
    `noise` the scatter of the scores.
    """
    cdef double share = spent / groups.freedom, total = 0, first, second, distance, variance
    cdef Py_ssize_t j, k, pair = 0
    for j in range(groups.count):
        for k in range(j + 1, groups.count):
            first, second = groups.sizes[j], groups.sizes[k]
            distance = max(reach[pair] * max(1 - share, 1e-9) - share * (1 / first + 1 / second), 0)
            variance = noise[pair] / groups.freedom + 1e-300
            total += (first + second) * max(variance / (variance + distance * distance / 4), FLOOR)
            pair += 1
    return total * (1 + FREEDOM_COST * share)


def best_ridge(products, vectors, const Py_ssize_t[::1] sizes, const double[:, ::1] among=None):
    """The least error and its ridge, for products whose eigenvalues are about 0 to 1.

    These are the columns' products, and `vectors` the groups' means. Or else, by Woodbury's
    identity, they are the rows'; `vectors` are then the means' products with the rows, and `among`
    those with each other.
    """
    cdef Rows matrix = rows_of(products), means = rows_of(vectors)
    cdef Py_ssize_t n = matrix.n, count = means.n, pairs = count * (count - 1) // 2, r, j, k, pair
    cdef Groups groups = Groups(count, &sizes[0], -count)
    for k in range(count):
        groups.freedom += sizes[k]
    groups.freedom = max(groups.freedom, 1)
    cdef double[::1] room = np.empty(room_to_reduce(n, count))
    cdef double[::1] memory = np.zeros(2 * pairs + (n + 2) * (count + 2))
    cdef double* reach = &memory[0]
    cdef double* noise = reach + pairs
    cdef double least = INFINITY, best = 0, typical, ridge, spent, error
    cdef Tridiagonal reduced
    with nogil:
        reduced = reduce(&matrix, &means, &room[0])
        typical = typical_eigenvalue(&reduced, n if among is None else n - count)
        for r in range(TRIED.shape[0]):
            ridge, pair = max(typical * TRIED[r], LEAST_RIDGE), 0
            memset(reach, 0, 2 * pairs * sizeof(double))
            spent = n - ridge * solve(&reduced, ridge, count, noise + pairs, reach, noise)
            if among is None:
                for pair in range(pairs):
                    noise[pair] = max(reach[pair] - ridge * noise[pair], 0)
            else:
                spent -= count / (1 + ridge)
                for j in range(count):
                    for k in range(j + 1, count):
                        reach[pair] = (
                            among[j, j] + among[k, k] - 2 * among[j, k] - reach[pair]
                        ) / ridge
                        pair += 1
            error = error_of(groups, spent, reach, noise)
            if r == 0 or error < least:
                least, best = error, ridge
    return least, best
