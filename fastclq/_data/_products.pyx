"""Products of matrices. Kernels cannot call NumPy's BLAS, and SciPy's is slow to import.

Equal rows give equal bits, wherever they stand.
"""

from cython cimport floating
from libc.string cimport memset

import numpy as np

from fastclq._base.lanes cimport (
    LANES,
    LINE,
    duo,
    lanes,
    next_line,
    octet,
    pieces,
    simd_fma,
    whole_lines,
)
from fastclq._base.simd cimport quad, simd
from fastclq._data.rows cimport rows_of, some_rows

cdef enum:
    HEIGHT = 4  # rows of a tile of the product, which stays in registers, and
    VECTORS = 3  # its vectors in each
    DEPTH = 128  # rows of a panel of the right factor, which stays in the nearest cache
    BAND = 256  # rows of the left factor, which stay in the next


cdef inline void copy_cells(const floating* cells, Py_ssize_t n, Py_ssize_t p, const Rows* rows,
                            double* out, Py_ssize_t step) noexcept nogil:
    cdef Py_ssize_t i, j, k, down = rows.row_step, across = rows.column_step
    if across == 1:
        for i in range(n):
            for j in range(p):
                out[i * step + j] = cells[i * down + j]
        return
    for j in range(0, p - 3, 4):
        for i in range(n):
            for k in range(4):
                out[i * step + j + k] = cells[i * down + (j + k) * across]
    for j in range(p - p % 4, p):
        for i in range(n):
            out[i * step + j] = cells[i * down + j * across]


cdef inline void pack(const Rows* rows, Py_ssize_t first, Py_ssize_t count, double* out,
                      Py_ssize_t step) noexcept nogil:
    """Copy `count` columns from the `first`, to rows that lie `step` apart."""
    first *= rows.column_step
    if rows.single:
        copy_cells(<const float*>rows.data + first, rows.n, count, rows, out, step)
    else:
        copy_cells(<const double*>rows.data + first, rows.n, count, rows, out, step)


cdef inline void add_tile(const Rows* left, const lanes* panel, Py_ssize_t vectors, double* out,
                          Py_ssize_t step, Py_ssize_t columns) noexcept nogil:
    """`vectors` must be a constant, for the sums to stay in registers."""
    cdef lanes[HEIGHT][VECTORS] sums
    cdef lanes zero
    cdef const double* lines[HEIGHT]
    cdef double[HEIGHT][VECTORS * LINE] edge
    cdef Py_ssize_t i, j, k, count = sizeof(lanes) // sizeof(double)
    memset(&zero, 0, sizeof(lanes))
    for i in range(HEIGHT):
        lines[i] = <const double*>left.data + min(i, left.n - 1) * left.row_step
        for j in range(vectors):
            sums[i][j] = zero
    for k in range(left.p):
        for i in range(HEIGHT):
            for j in range(vectors):
                sums[i][j] += panel[k * VECTORS + j] * lines[i][k * left.column_step]
    if left.n == HEIGHT and columns >= vectors * count:
        for i in range(HEIGHT):
            for j in range(vectors):
                (<lanes*>(out + i * step))[j] += sums[i][j]
        return
    for i in range(HEIGHT):
        for j in range(vectors):
            (<lanes*>edge[i])[j] = sums[i][j]
    for i in range(left.n):
        for j in range(min(columns, vectors * count)):
            out[i * step + j] += edge[i][j]


cdef inline void add_band(const Rows* left, const Rows* right, lanes* panel, double* out,
                          Py_ssize_t step, Shape shape, Py_ssize_t top,
                          Py_ssize_t deep) noexcept nogil:
    """The part of the product from BAND rows at `top`, and DEPTH terms at `deep`."""
    cdef Py_ssize_t count = sizeof(lanes) // sizeof(double), width = VECTORS * count
    cdef Py_ssize_t end = min(top + BAND, left.n), i, j, k, columns, wanted
    cdef Rows terms, tile
    for k in range(pieces(end if shape == LOWER_OUT else right.p, width)):
        j = k * width
        columns = min(width, right.p - j)
        terms = some_rows(right, deep, DEPTH)
        if shape == UPPER_RIGHT:
            terms.n = min(terms.n, j + columns - deep)
        if terms.n <= 0:
            continue
        if columns == width:
            pack(&terms, j, width, <double*>panel, width)
        else:
            memset(panel, 0, terms.n * width * sizeof(double))
            pack(&terms, j, columns, <double*>panel, width)
        i = max(top, j) if shape == LOWER_OUT else top
        while i < end:
            tile = some_rows(left, i, min(HEIGHT, end - i))
            tile.data, tile.p = <const double*>tile.data + deep * left.column_step, terms.n
            wanted = min(columns, i + HEIGHT - j) if shape == LOWER_OUT else columns
            if wanted > 2 * count:
                add_tile(&tile, panel, 3, out + i * step + j, step, columns)
            elif wanted > count:
                add_tile(&tile, panel, 2, out + i * step + j, step, columns)
            else:
                add_tile(&tile, panel, 1, out + i * step + j, step, columns)
            i += HEIGHT


cdef simd_fma add_bands(const Rows* left, const Rows* right, double* out, Py_ssize_t step,
                        Shape shape) noexcept nogil:
    cdef double[(DEPTH * VECTORS + 1) * LINE] memory
    cdef double* panel = next_line(memory)
    cdef Py_ssize_t i, k
    for i in range(pieces(left.n, BAND)):
        for k in range(pieces(left.p, DEPTH)):
            if LANES == 8:
                add_band(left, right, <octet*>panel, out, step, shape, i * BAND, k * DEPTH)
            elif LANES == 4:
                add_band(left, right, <quad*>panel, out, step, shape, i * BAND, k * DEPTH)
            else:
                add_band(left, right, <duo*>panel, out, step, shape, i * BAND, k * DEPTH)


cdef void multiply(Rows left, Rows right, double* out, Py_ssize_t step, Shape shape) noexcept nogil:
    add_bands(&left, &right, out, step, shape)


def product(left, right):
    """left @ right."""
    left, found = np.asarray(left, np.float64), np.zeros((len(left), right.shape[1]))
    if left.shape[1] != len(right):
        raise ValueError(f"cannot multiply the shapes {left.shape} and {right.shape}")
    if left.size == 0 or right.size == 0:
        return found
    cdef Rows first = rows_of(left), second = rows_of(right)
    cdef double[:, ::1] out = found
    with nogil:
        multiply(first, second, &out[0, 0], second.p, FULL)
    return found


cdef simd adjust(const Rows* rows, const double* center, const double* factors, double* out,
                 Py_ssize_t step) noexcept nogil:
    cdef Py_ssize_t i, j
    pack(rows, 0, rows.p, out, step)
    for i in range(rows.n):
        for j in range(rows.p if center != NULL else 0):
            out[i * step + j] -= center[j]
        for j in range(rows.p if factors != NULL else 0):
            out[i * step + j] *= factors[i]


def scatter(matrix, const double[::1] center=None, const double[::1] factors=None):
    """Z'Z, where Z is `(matrix - center) * factors[:, None]`."""
    found = np.zeros((matrix.shape[1], matrix.shape[1]))
    if matrix.size == 0:
        return found
    cdef Rows rows = rows_of(matrix), slab
    cdef Py_ssize_t p = rows.p, step = whole_lines(p) | LINE, start = 0, i, j
    cdef const double* shift = NULL
    cdef const double* scale = NULL
    if center is not None:
        shift = &center[0]
    cdef bint plain = center is None and factors is None and not rows.single
    cdef double[::1] memory = np.empty(LINE + (not plain) * min(DEPTH, rows.n) * step)
    cdef double[:, ::1] out = found
    with nogil:
        while start < rows.n:
            slab = some_rows(&rows, start, DEPTH)
            if factors is not None:
                scale = &factors[start]
            if not plain:
                adjust(&slab, shift, scale, next_line(&memory[0]), step)
                slab = rows_at(next_line(&memory[0]), slab.n, p, step)
            multiply(transposed(slab), slab, &out[0, 0], p, LOWER_OUT)
            start += DEPTH
        for i in range(p):
            for j in range(i + 1, p):
                out[i, j] = out[j, i]
    return found
