"""Make a symmetric matrix tridiagonal, and find its eigenvectors from that."""

from libc.float cimport DBL_EPSILON
from libc.math cimport copysign, fabs, sqrt
from libc.string cimport memset

import numpy as np

from fastclq._base.lanes cimport (
    LANES,
    LINE,
    duo,
    lane_sum,
    lanes,
    next_line,
    octet,
    simd_fma,
    whole_lines,
)
from fastclq._base.simd cimport quad
from fastclq._data.rows cimport dot, rows_of

cdef double NOTHING = 1e-100  # beside a matrix of size 1; its square must not vanish

cdef enum:
    MOST_ROWS = 128  # with more, the eigenvectors leave the cache, and LAPACK's way is quicker
    MOST_SWEEPS = 60  # for one eigenvalue, which takes two or three
    WORK = 6  # lines: the diagonal, the one beside it, and a Reflections


cdef struct Reflections:  # u q' + q u' is taken from the matrix, which is then multiplied by v
    double* u
    double* q
    double* v
    double* product


cdef inline Py_ssize_t row_start(Py_ssize_t row) noexcept nogil:
    """Each row runs to the end of its square of LINE rows on the diagonal."""
    cdef Py_ssize_t squares = row // LINE
    return LINE * (squares + 1) * (row - squares * LINE // 2)


cdef inline void reflect_rows(lanes* rows, Py_ssize_t first, Reflections by) noexcept nogil:
    """Four rows. Left of the diagonal's square, they stand for columns too."""
    cdef Py_ssize_t count = sizeof(lanes) // sizeof(double), j, k
    cdef Py_ssize_t length = whole_lines(first + 1) // count, left = length - LINE // count
    cdef double[4] us, qs, vs
    cdef lanes[4] sums
    cdef lanes total, cells, u, q, v
    memset(&total, 0, sizeof(lanes))
    for j in range(4):
        us[j], qs[j], vs[j], sums[j] = by.u[first + j], by.q[first + j], by.v[first + j], total
    for k in range(length):
        u, q, v = (<lanes*>by.u)[k], (<lanes*>by.q)[k], (<lanes*>by.v)[k]
        total = (<lanes*>by.product)[k]
        for j in range(4):
            cells = rows[j * length + k] - q * us[j] - u * qs[j]
            rows[j * length + k] = cells
            total += cells * vs[j]
            if k < left:
                sums[j] += cells * v
        (<lanes*>by.product)[k] = total
    for j in range(4):
        total = sums[j]
        by.product[first + j] += lane_sum(&total)


cdef inline void reflect_columns(lanes* columns, Py_ssize_t step, const double* v,
                                 Py_ssize_t n) noexcept nogil:
    cdef lanes[4] sums
    cdef lanes total
    cdef Py_ssize_t j, k
    memset(&total, 0, sizeof(lanes))
    for j in range(4):
        sums[j] = total
    for k in range(0, n, 4):
        for j in range(4):
            sums[j] += columns[(k + j) * step] * v[k + j]
    total = (sums[0] + sums[1]) + (sums[2] + sums[3])
    for k in range(n):
        columns[k * step] -= total * v[k]


cdef inline void householder(lanes* matrix, Tridiagonal out, Reflections by) noexcept nogil:
    cdef Py_ssize_t count = sizeof(lanes) // sizeof(double), i, j, k, length
    cdef const double* row
    cdef double factor, at_u, at_q
    for i in range(out.n - 1, -1, -1):  # each reflection is applied while the next is worked out
        row, length = <double*>matrix + row_start(i), whole_lines(i + 1)
        memset(by.v, 0, length * sizeof(double))
        memset(by.product, 0, length * sizeof(double))
        at_u, at_q = by.u[i], by.q[i]
        for k in range(i):
            by.v[k] = row[k] - (at_u * by.q[k] + at_q * by.u[k])
        out.diagonal[i] = row[i] - 2 * at_u * at_q
        factor = dot(<const double*>by.v, 1, by.v, length)
        if factor > NOTHING * NOTHING:
            out.beside[i] = -copysign(sqrt(factor), by.v[i - 1])
            factor = 1 / sqrt(factor - by.v[i - 1] * out.beside[i])
            by.v[i - 1] -= out.beside[i]
        for k in range(length):
            by.v[k] *= factor
        for j in range(0, i, 4):
            reflect_rows(matrix + row_start(j) // count, j, by)
        factor = dot(<const double*>by.v, 1, by.product, length) / 2
        for k in range(length):
            by.product[k] -= factor * by.v[k]
        for j in range(out.step // count):
            reflect_columns(<lanes*>out.turned + j, out.step // count, by.v, i)
        by = Reflections(by.v, by.product, by.u, by.q)


cdef simd_fma reflect(double* matrix, Tridiagonal out, Reflections by) noexcept nogil:
    if LANES == 8:
        householder(<octet*>matrix, out, by)
    elif LANES == 4:
        householder(<quad*>matrix, out, by)
    else:
        householder(<duo*>matrix, out, by)


cdef Py_ssize_t room_to_reduce(Py_ssize_t n, Py_ssize_t vectors) noexcept nogil:
    return row_start(whole_lines(n)) + whole_lines(n) * (WORK + whole_lines(vectors)) + LINE


cdef Tridiagonal reduce(const Rows* matrix, double factor, const Rows* vectors,
                        double* room) noexcept nogil:
    cdef Py_ssize_t n = matrix.n, count = n if vectors == NULL else vectors.n, i, j
    cdef Py_ssize_t width = whole_lines(n), down = matrix.row_step, across = matrix.column_step
    memset(room, 0, room_to_reduce(n, count) * sizeof(double))
    cdef double* work = next_line(room)
    cdef Tridiagonal out = Tridiagonal(n, whole_lines(count), work, work + width,
                                       work + WORK * width)
    cdef double* lower = out.turned + width * out.step
    cdef double* row
    cdef const double* cells = <const double*>matrix.data
    for i in range(n):
        row = lower + row_start(i)
        for j in range(i + 1):
            row[j] = factor * cells[i * down + j * across]
        for j in range(i + 1, min(whole_lines(i + 1), n)):
            row[j] = factor * cells[j * down + i * across]
        if vectors == NULL:
            out.turned[i * out.step + i] = 1
            continue
        for j in range(count):
            out.turned[i * out.step + j] = (
                (<const double*>vectors.data)[j * vectors.row_step + i * vectors.column_step]
            )
    work += 2 * width
    reflect(lower, out, Reflections(work, work + width, work + 2 * width, work + 3 * width))
    return out


cdef inline void sweep(Tridiagonal of, lanes* turned, Py_ssize_t first,
                       Py_ssize_t last) noexcept nogil:
    """One step of the implicit QL method with Wilkinson's shift, on these rows."""
    cdef Py_ssize_t step = of.step // (sizeof(lanes) // sizeof(double)), i, k
    cdef double* diagonal = of.diagonal
    cdef double* after = of.beside + 1
    cdef double g = (diagonal[first + 1] - diagonal[first]) / (2 * after[first])
    cdef double sine = 1, cosine = 1, moved = 0, bulge, kept, square, length
    cdef lanes upper, lower
    g = diagonal[last] - diagonal[first] + after[first] / (g + copysign(sqrt(g * g + 1), g))
    for i in range(last - 1, first - 1, -1):
        bulge, kept = sine * after[i], cosine * after[i]
        square = bulge * bulge + g * g
        length, sine, cosine = sqrt(square), 0, 1
        if i + 1 < last:
            after[i + 1] = length
        if length > NOTHING:  # so that the division need not wait for the root
            sine, cosine = bulge * (1 / square) * length, g * (1 / square) * length
        g = diagonal[i + 1] - moved
        length = (diagonal[i] - g) * sine + 2 * cosine * kept
        moved = sine * length
        diagonal[i + 1], g = g + moved, cosine * length - kept
        for k in range(i * step, (i + 1) * step):
            upper, lower = turned[k], turned[k + step]
            turned[k] = upper * cosine - lower * sine
            turned[k + step] = upper * sine + lower * cosine
    diagonal[first] -= moved
    after[first] = g


cdef inline bint is_coupled(const Tridiagonal* of, Py_ssize_t i) noexcept nogil:
    """Whether this row is, with the one before."""
    cdef double around = fabs(of.diagonal[i - 1]) + fabs(of.diagonal[i])
    return fabs(of.beside[i]) > DBL_EPSILON * (around + DBL_EPSILON)


cdef simd_fma diagonalise(Tridiagonal of) noexcept nogil:
    cdef Py_ssize_t first, last
    for first in range(of.n):
        for _ in range(MOST_SWEEPS):
            last = first
            while last + 1 < of.n and is_coupled(&of, last + 1):
                last += 1
            if last == first:
                break
            if LANES == 8:
                sweep(of, <octet*>of.turned, first, last)
            elif LANES == 4:
                sweep(of, <quad*>of.turned, first, last)
            else:
                sweep(of, <duo*>of.turned, first, last)


def eigenpairs(matrix):
    """Of a positive semidefinite matrix, from its lower triangle: the eigenvalues, rising, and
    their vectors in rows.
    """
    if len(matrix) > MOST_ROWS:
        values, vectors = np.linalg.eigh(matrix)
        return values, vectors.T
    cdef const double[:] diagonal = matrix.diagonal()
    cdef Rows rows = rows_of(matrix)
    cdef Py_ssize_t n = rows.n, i
    memory = np.empty(room_to_reduce(n, n))
    cdef double[::1] room = memory
    cdef double size = 0
    cdef Tridiagonal found
    with nogil:
        for i in range(n):
            size = max(size, diagonal[i])
        found = reduce(&rows, 1 / (size or 1), NULL, &room[0])
        diagonalise(found)
    values = memory[found.diagonal - &room[0]:][:n]
    vectors = memory[found.turned - &room[0]:][: n * found.step].reshape(n, -1)
    order = values.argsort(kind="stable")
    return values[order] * size, vectors[order, :n]
