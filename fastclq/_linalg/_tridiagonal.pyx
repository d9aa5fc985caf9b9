"""Make a symmetric matrix tridiagonal by Householder's method, and turn some vectors with it."""

from libc.math cimport copysign, sqrt
from libc.string cimport memset

from fastclq._base.simd cimport QUAD_ZERO, quad, quad_sum, simd
from fastclq._data.rows cimport dot

cdef double NOTHING = 1e-200  # a sum of squares, beside a matrix of size 1

cdef enum:
    LINE = 8  # doubles in a line of cache
    WORK = 6  # rows: the diagonal, the one beside it, and a Reflections


cdef struct Reflections:  # u q' + q u' is taken from the matrix, which is then multiplied by v
    double* u
    double* q
    double* v
    double* product


cdef inline Py_ssize_t whole_lines(Py_ssize_t count) noexcept nogil:
    return (count + LINE - 1) & -LINE


cdef inline Py_ssize_t row_start(Py_ssize_t row) noexcept nogil:
    """Each row runs to the end of its square of LINE rows on the diagonal."""
    cdef Py_ssize_t squares = row // LINE
    return LINE * (squares + 1) * (row - squares * LINE // 2)


cdef inline void reflect_rows(quad* rows, Py_ssize_t first, Reflections by) noexcept nogil:
    """Four rows. Left of the diagonal's square, they stand for columns too."""
    cdef Py_ssize_t j, k
    cdef Py_ssize_t length = whole_lines(first + 1) // 4, left = length - LINE // 4
    cdef double[4] us, qs, vs
    cdef quad[4] sums
    cdef quad total, cells, u, q, v
    for j in range(4):
        us[j], qs[j], vs[j], sums[j] = by.u[first + j], by.q[first + j], by.v[first + j], QUAD_ZERO
    for k in range(length):
        u, q, v = (<quad*>by.u)[k], (<quad*>by.q)[k], (<quad*>by.v)[k]
        total = (<quad*>by.product)[k]
        for j in range(4):
            cells = rows[j * length + k] - q * us[j] - u * qs[j]
            rows[j * length + k] = cells
            total += cells * vs[j]
            if k < left:
                sums[j] += cells * v
        (<quad*>by.product)[k] = total
    for j in range(4):
        by.product[first + j] += quad_sum(sums[j])


cdef inline void reflect_columns(quad* columns, Py_ssize_t step, const double* v,
                                 Py_ssize_t n) noexcept nogil:
    cdef quad[4] sums
    cdef quad total
    cdef Py_ssize_t j, k
    for j in range(4):
        sums[j] = QUAD_ZERO
    for k in range(0, n, 4):
        for j in range(4):
            sums[j] += columns[(k + j) * step] * v[k + j]
    total = (sums[0] + sums[1]) + (sums[2] + sums[3])
    for k in range(n):
        columns[k * step] -= total * v[k]


cdef simd reflect(double* matrix, Tridiagonal out, Reflections by) noexcept nogil:
    cdef Py_ssize_t i, j, k, length
    cdef const double* row
    cdef double factor, at_u, at_q
    for i in range(out.n - 1, -1, -1):  # each reflection is applied while the next is worked out
        row, length = matrix + row_start(i), whole_lines(i + 1)
        memset(by.v, 0, length * sizeof(double))
        memset(by.product, 0, length * sizeof(double))
        at_u, at_q = by.u[i], by.q[i]
        for k in range(i):
            by.v[k] = row[k] - (at_u * by.q[k] + at_q * by.u[k])
        out.diagonal[i] = row[i] - 2 * at_u * at_q
        factor = dot(<const double*>by.v, 1, by.v, length)
        if factor > NOTHING:
            out.beside[i] = -copysign(sqrt(factor), by.v[i - 1])
            factor = 1 / sqrt(factor - by.v[i - 1] * out.beside[i])
            by.v[i - 1] -= out.beside[i]
        for k in range(length):
            by.v[k] *= factor
        for j in range(0, i, 4):
            reflect_rows(<quad*>(matrix + row_start(j)), j, by)
        factor = dot(<const double*>by.v, 1, by.product, length) / 2
        for k in range(length):
            by.product[k] -= factor * by.v[k]
        for j in range(out.step // 4):
            reflect_columns(<quad*>out.turned + j, out.step // 4, by.v, i)
        by = Reflections(by.v, by.product, by.u, by.q)


cdef Py_ssize_t room_to_reduce(Py_ssize_t n, Py_ssize_t vectors) noexcept nogil:
    return row_start(whole_lines(n)) + whole_lines(n) * (WORK + whole_lines(vectors)) + LINE


cdef Tridiagonal reduce(const Rows* matrix, const Rows* vectors, double* room) noexcept nogil:
    cdef Py_ssize_t n = matrix.n, count = vectors.n, i, j
    cdef Py_ssize_t width = whole_lines(n), down = matrix.row_step, across = matrix.column_step
    memset(room, 0, room_to_reduce(n, count) * sizeof(double))
    cdef double* work = room + (-(<Py_ssize_t>room >> 3) & (LINE - 1))  # where a line starts
    cdef Tridiagonal out = Tridiagonal(n, whole_lines(count), work, work + width,
                                       work + WORK * width)
    cdef double* lower = out.turned + width * out.step
    cdef double* row
    cdef const double* cells = <const double*>matrix.data
    for i in range(n):
        row = lower + row_start(i)
        for j in range(i + 1):
            row[j] = cells[i * down + j * across]
        for j in range(i + 1, min(whole_lines(i + 1), n)):
            row[j] = cells[j * down + i * across]
        for j in range(count):
            out.turned[i * out.step + j] = (
                (<const double*>vectors.data)[j * vectors.row_step + i * vectors.column_step]
            )
    work += 2 * width
    reflect(lower, out, Reflections(work, work + width, work + 2 * width, work + 3 * width))
    return out
