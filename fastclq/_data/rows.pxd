# Products with a float32 or float64 matrix, read in place whatever its strides.

from cython cimport floating
from libc.stdlib cimport labs

from fastclq._base.simd cimport QUAD_ZERO, quad, quad_at, quad_put, quad_sum, simd

cdef enum:
    TILE = 256  # rows handled at a time, so that a second use finds them in cache

cdef struct Rows:
    const void* data
    Py_ssize_t n, p
    Py_ssize_t row_step, column_step  # in elements
    bint single  # float32


cdef inline double dot(const floating* line, Py_ssize_t step, const double* weights,
                       Py_ssize_t count) noexcept nogil:
    cdef quad even = QUAD_ZERO, odd = QUAD_ZERO
    cdef Py_ssize_t j = 0
    cdef double total
    if step == 1:
        while j + 8 <= count:
            even += quad_at(line + j) * quad_at(weights + j)
            odd += quad_at(line + j + 4) * quad_at(weights + j + 4)
            j += 8
    even += odd
    total = quad_sum(even)
    while j < count:
        total += line[j * step] * weights[j]
        j += 1
    return total


cdef inline void add_four_dots(const floating* line, Py_ssize_t apart, Py_ssize_t step,
                               const double* weights, Py_ssize_t count, double* out,
                               Py_ssize_t out_apart) noexcept nogil:
    """Add `dot` of four lines to `out`, with the same bits as one at a time."""
    cdef quad even[4]
    cdef quad odd[4]
    cdef double[4] each = [0, 0, 0, 0]
    cdef Py_ssize_t j = 0, k
    if step == 1 and count >= 8:
        for k in range(4):
            even[k] = odd[k] = QUAD_ZERO
        while j + 8 <= count:
            for k in range(4):
                even[k] += quad_at(line + k * apart + j) * quad_at(weights + j)
                odd[k] += quad_at(line + k * apart + j + 4) * quad_at(weights + j + 4)
            j += 8
        for k in range(4):
            each[k] = quad_sum(even[k] + odd[k])
    cdef quad totals = quad_at(each)
    while j < count:
        for k in range(4):
            each[k] = line[k * apart + j * step]
        totals += quad_at(each) * weights[j]
        j += 1
    quad_put(each, totals)
    for k in range(4):
        out[k * out_apart] += each[k]


cdef inline void combine_lines(const floating* data, Py_ssize_t line_step, Py_ssize_t step,
                               const double* weights, Py_ssize_t lines, Py_ssize_t count,
                               double* out) noexcept nogil:
    """Add to `out` the weighted sum of `lines` lines, four at a time to spare stores."""
    cdef Py_ssize_t i = 0, j
    cdef const floating* a
    cdef double w0, w1, w2, w3
    while i + 4 <= lines and step == 1:
        a = data + i * line_step
        w0, w1, w2, w3 = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for j in range(count):
            out[j] += ((a[j] * w0 + a[j + line_step] * w1)
                       + (a[j + 2 * line_step] * w2 + a[j + 3 * line_step] * w3))
        i += 4
    while i < lines:
        a = data + i * line_step
        w0 = weights[i]
        if step == 1:
            for j in range(count):
                out[j] += a[j] * w0
        else:
            for j in range(count):
                out[j] += a[j * step] * w0
        i += 1


cdef inline void add_product(const floating* data, Py_ssize_t n, Py_ssize_t p,
                             Py_ssize_t row_step, Py_ssize_t column_step, const double* weights,
                             double* out) noexcept nogil:
    """out += data @ weights, walking along whichever axis is contiguous."""
    if p == 1 or (n > 1 and labs(row_step) < labs(column_step)):
        combine_lines(data, column_step, row_step, weights, p, n, out)
        return
    cdef Py_ssize_t i, quarter = n // 4
    if column_step == 1 and row_step == p and p <= 3:  # vectorised once the length is a constant
        for i in range(n if p == 2 else 0):
            out[i] += dot(data + 2 * i, 1, weights, 2)
        for i in range(n if p == 3 else 0):
            out[i] += dot(data + 3 * i, 1, weights, 3)
        return
    # Memory delivers four distant runs of long rows sooner than one.
    cdef Py_ssize_t apart = quarter if p >= 16 else 1, advance = 1 if p >= 16 else 4
    for i in range(quarter):
        add_four_dots(data + i * advance * row_step, apart * row_step, column_step, weights, p,
                      out + i * advance, apart)
    for i in range(4 * quarter, n):
        out[i] += dot(data + i * row_step, column_step, weights, p)


cdef inline Rows some_rows(const Rows* rows, Py_ssize_t start, Py_ssize_t most) noexcept nogil:
    cdef Rows part = rows[0]
    part.data = <const char*>rows.data + start * rows.row_step * (4 if rows.single else 8)
    part.n = min(most, rows.n - start)
    return part


cdef inline simd add_projection(const Rows* rows, const double* weights,
                                double* out) noexcept nogil:
    if rows.single:
        add_product(<const float*>rows.data, rows.n, rows.p, rows.row_step, rows.column_step,
                    weights, out)
    else:
        add_product(<const double*>rows.data, rows.n, rows.p, rows.row_step, rows.column_step,
                    weights, out)


cdef inline void project_rows(const Rows* rows, const double* weights, double offset,
                              double* out) noexcept nogil:
    """out = rows @ weights - offset. Meant for a tile of rows."""
    cdef Py_ssize_t i
    for i in range(rows.n):
        out[i] = -offset
    add_projection(rows, weights, out)


cdef inline Rows rows_of(matrix) except *:
    """Point at an aligned, native float32 or float64 array, which the caller keeps alive."""
    cdef const float[:, :] singles
    cdef const double[:, :] doubles
    cdef Rows rows
    cdef Py_ssize_t size = matrix.itemsize
    rows.single = size == 4
    if rows.single:
        singles = matrix
        rows.data = &singles[0, 0]
    else:
        doubles = matrix
        rows.data = &doubles[0, 0]
    rows.n, rows.p = matrix.shape
    rows.row_step, rows.column_step = matrix.strides
    rows.row_step //= size
    rows.column_step //= size
    return rows
