"""Smooth tied values: spread the steps of counts, and draw dropouts again."""

from libc.math cimport NAN, sqrt

from collections import namedtuple

import numpy as np

from fastclq._clustering._valley cimport count_below
from fastclq._data.rows cimport dot

from .._linalg._leverage import inverse_root

FEWEST_VALUES = 20  # a column with fewer is coarse, however they are spaced
TELLING_COLUMNS, MOST_DROPOUTS = 4, 0.3
cdef Py_ssize_t FEWEST_TIED = 5  # fewer equal values than this make no valley
cdef double STEP_SHARE = 0.03  # steps are too fine to show unless two hold this share of the rows
cdef double POINT_MASS = 5  # times as common as any value near it
# The share of a point mass's variance that other columns explain, if it is real.
cdef double FOLLOWS = 0.3

# What to add to the columns, which lie in rows. `spreads` are the standard deviations of `steps`.
Smoothing = namedtuple("Smoothing", "steps spreads dropouts")


cdef Py_ssize_t find_runs(const double* values, Py_ssize_t n, Py_ssize_t* edges) noexcept nogil:
    """Count the runs of equal values. Each lies between two `edges`."""
    cdef Py_ssize_t i, count = 1
    edges[0] = 0
    for i in range(1, n):
        edges[count] = i
        count += values[i] != values[i - 1]
    edges[count] = n
    return count


def runs(const double[::1] values):
    """The start of each run of equal values, and its length."""
    found = np.empty(values.shape[0] + 1, np.intp)
    cdef Py_ssize_t[::1] edges = found
    cdef Py_ssize_t count = find_runs(&values[0], values.shape[0], &edges[0])
    return found[:count], found[1 : count + 1] - found[:count]


cdef Py_ssize_t longer_runs(const Py_ssize_t* edges, Py_ssize_t count, double least) noexcept nogil:
    cdef Py_ssize_t k, found = 0
    for k in range(count):
        found += edges[k + 1] - edges[k] >= least
    return found


cdef Py_ssize_t point_mass(const Py_ssize_t* edges, Py_ssize_t count) noexcept nogil:
    """The run that is longest beside its neighbours, if it stands out as no step does; or -1."""
    cdef Py_ssize_t top = -1, near, j, k
    cdef double most = 0, ratio
    for k in range(count):
        if edges[k + 1] - edges[k] < POINT_MASS:
            continue
        near = 1
        for j in range(max(k - 2, 0), min(k + 3, count)):
            near = max(near, (edges[j + 1] - edges[j]) * (j != k))
        ratio = (edges[k + 1] - edges[k]) / <double>near
        if ratio > most:
            top, most = k, ratio
    return top if most >= POINT_MASS else -1


def lone_masses(columns):
    """For each column, which lies in a row: its point mass if no other value is half as common,
    and otherwise NaN.
    """
    cdef const double[:, ::1] rising = np.sort(np.ascontiguousarray(columns))
    cdef Py_ssize_t n = rising.shape[1], fewest = FEWEST_VALUES, j, count, top
    cdef Py_ssize_t[::1] edges = np.empty(n + 1, np.intp)
    found = np.full(rising.shape[0], np.nan)
    cdef double[::1] masses = found
    with nogil:
        for j in range(rising.shape[0]):
            count = find_runs(&rising[j, 0], n, &edges[0])
            while count and rising[j, edges[count - 1]] != rising[j, edges[count - 1]]:
                count -= 1
            top = point_mass(&edges[0], count) if count >= fewest else -1
            if top >= 0 and longer_runs(&edges[0], count, (edges[top + 1] - edges[top]) / 2.0) == 1:
                masses[j] = rising[j, edges[top]]
    return found


cdef double spread(const double* column, const double* rising, Py_ssize_t* edges, Py_ssize_t count,
                   const Py_ssize_t[::1] shuffled, double* shifts) except -1:
    """Returns the shifts' standard deviation. A gap over twice as wide as those beside it is no
    step, and stays.
    """
    cdef double[:, ::1] memory = np.zeros((4, count + 1))
    cdef double[::1] values = memory[0], gaps = memory[1], reach = memory[2], placed = memory[3]
    cdef Py_ssize_t n = shuffled.shape[0], i, k
    cdef double width, total = 0
    for k in range(count):
        values[k] = rising[edges[k]]
        gaps[k] = values[k] - values[max(k - 1, 0)]
    for k in range(1, count):
        reach[k] = min(gaps[k] / 2, max(gaps[k - 1], gaps[k + 1])) if count > 2 else gaps[k] / 2
    reach[0], reach[count] = reach[1], reach[count - 1]
    for i in range(n):
        k = count_below(&values[0], count, column[shuffled[i]])
        width = (reach[k] + reach[k + 1]) / (edges[k + 1] - edges[k])
        shifts[shuffled[i]] = (placed[k] + 0.5) * width - reach[k]
        placed[k] += 1
        total += shifts[shuffled[i]]
    return sqrt(max(dot(<const double*>shifts, 1, shifts, n) - total * total / n, 0) / n)


def smooth_ties(columns, Py_ssize_t width, seed):
    """Spread each step evenly towards its neighbours, and draw each dropout again.

    A dropout is a point mass that the other columns cannot predict. In a view whose `width` leaves
    hardly any to try, a large one is a cluster, as the males are for a sex check's inbreeding.
    """
    cdef const double[:, ::1] cells = columns, rising = np.sort(columns)
    cdef Py_ssize_t p = cells.shape[0], n = cells.shape[1], fewest = FEWEST_VALUES, j, count, top
    cdef Py_ssize_t[::1] edges = np.empty(n + 1, np.intp)
    cdef double most = MOST_DROPOUTS * n if width < TELLING_COLUMNS else n
    cdef double heap = max(STEP_SHARE * n, FEWEST_TIED)
    cdef unsigned char[::1] stepped = np.zeros(p, np.uint8)
    cdef double[::1] masses = np.empty(p)  # NaN, which equals no cell, for a column without one
    with nogil:
        for j in range(p):
            masses[j], count = NAN, find_runs(&rising[j, 0], n, &edges[0])
            if count > n + 1 - FEWEST_TIED or not longer_runs(&edges[0], count, FEWEST_TIED):
                continue
            top = point_mass(&edges[0], count) if count >= fewest else -1
            if top >= 0 and edges[top + 1] - edges[top] <= most:
                masses[j] = rising[j, edges[top]]
            stepped[j] = 1 < count < fewest or longer_runs(&edges[0], count, heap) > 1
    massed = [j for j in range(p) if masses[j] == masses[j]]
    with_steps = [j for j in range(p) if stepped[j]]
    if not (massed or with_steps):
        return None
    found = Smoothing(np.zeros((p, n)), np.zeros(p), np.zeros((p, n)))
    cdef double[:, ::1] steps = found.steps
    rng = np.random.default_rng(seed)
    for j in with_steps:
        count = find_runs(&rising[j, 0], n, &edges[0])
        found.spreads[j] = spread(
            &cells[j, 0], &rising[j, 0], &edges[0], count, rng.permutation(n), &steps[j, 0]
        )
    if massed:
        redraw(cells, steps, masses, massed, rng, found.dropouts)
    return found


cdef double center_others(const double* cells, const double* steps, Py_ssize_t n, double mass,
                          double* centred, double* marks) noexcept nogil:
    """The cells outside the point mass, about their mean, which is returned; and, if there is a
    mass, its marks about theirs.
    """
    cdef Py_ssize_t i, lost = 0
    cdef double mean = 0, cell
    for i in range(n):
        cell = cells[i] + steps[i]
        centred[i] = 0 if cells[i] == mass else cell
        lost += cells[i] == mass
    for i in range(n):
        mean += centred[i]
    mean /= n - lost
    for i in range(n):
        centred[i] -= 0 if cells[i] == mass else mean
    for i in range(n if lost else 0):
        marks[i] = (cells[i] == mass) - lost / <double>n
    return mean


cdef redraw(const double[:, ::1] cells, const double[:, ::1] steps, const double[::1] masses,
            list massed, rng, double[:, ::1] shifts):
    """Turn each dropout into its prediction from its row, plus another row's residual."""
    cdef Py_ssize_t p = cells.shape[0], n = cells.shape[1], count = len(massed), i, j, k, lost
    table = np.empty((count + p, n))  # the marks of each point mass, and then the other cells
    cdef double[:, ::1] both = table
    cdef double[::1] means = np.empty(p), others = np.empty(n)
    cdef double total
    with nogil:
        k = 0
        for j in range(p):
            means[j] = center_others(&cells[j, 0], &steps[j, 0], n, masses[j], &both[count + j, 0],
                                     &both[k, 0])
            k += masses[j] == masses[j]
    products = table @ table.T
    squares = products.diagonal()
    scale = 1 / np.sqrt(np.where(squares > 0, squares / n, 1))
    products = products * scale * scale[:, None]

    # A row of the inverse, over its diagonal, turns the columns into the residuals of one's
    # regression on the others. The ridge is worth one row.
    root = inverse_root(products, 1)
    cdef double[:, ::1] inverse = root[:, :count].T @ root
    cdef double bar = (1 - FOLLOWS) * max(1 - (count + p) / <double>n, 1e-9)
    dropouts = []
    for k in range(count):
        total = dot(<const double*>&inverse[k, 0], 1, &inverse[k, 0], count + p)
        if (inverse[k, k] - total) / (n * inverse[k, k] * inverse[k, k]) > bar:
            dropouts.append(massed[k])
    if not dropouts:
        return
    root = inverse_root(products[count:, count:], 1)
    weights = root.T[dropouts] @ root * scale[count:]
    cdef double[:, ::1] residuals = weights @ table[count:]
    cdef const Py_ssize_t[::1] drawn
    cdef double unit
    for k, j in enumerate(dropouts):
        unit, lost = 1 / weights[k, j], 0
        for i in range(n):
            others[i - lost] = residuals[k, i]
            lost += cells[j, i] == masses[j]
        drawn, lost = rng.integers(n - lost, size=lost, dtype=np.intp), 0
        for i in range(n):
            if cells[j, i] == masses[j]:
                total = unit * (others[drawn[lost]] - residuals[k, i])
                shifts[j, i], lost = means[j] + total - (cells[j, i] + steps[j, i]), lost + 1
