# Sums over the coordinates of points, whose number is a multiple of four.

from fastclq._base.simd cimport QUAD_ZERO, quad, quad_at, quad_put, quad_sum

cdef enum:
    WIDEST = 64


cdef inline double inner(const double* a, const double* b, Py_ssize_t width) noexcept nogil:
    cdef quad total = QUAD_ZERO
    cdef Py_ssize_t j
    for j in range(0, width, 4):
        total += quad_at(a + j) * quad_at(b + j)
    return quad_sum(total)


cdef inline double squared_distance(const double* a, const double* b,
                                    Py_ssize_t width) noexcept nogil:
    cdef quad total = QUAD_ZERO, gap
    cdef Py_ssize_t j
    for j in range(0, width, 4):
        gap = quad_at(a + j) - quad_at(b + j)
        total += gap * gap
    return quad_sum(total)


cdef inline void add_scaled(double* total, const double* a, double factor,
                            Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(0, width, 4):
        quad_put(total + j, quad_at(total + j) + quad_at(a + j) * factor)


cdef inline void find_center(const double* values, Py_ssize_t width, const Py_ssize_t* rows,
                             Py_ssize_t count, double* center) noexcept nogil:
    cdef Py_ssize_t i = 0, j
    cdef const double* a
    cdef const double* b
    cdef const double* c
    cdef const double* d
    for j in range(width):
        center[j] = 0
    while i + 4 <= count:  # or each sum would wait for the one before to be stored
        a, b = values + rows[i] * width, values + rows[i + 1] * width
        c, d = values + rows[i + 2] * width, values + rows[i + 3] * width
        for j in range(0, width, 4):
            quad_put(center + j, quad_at(center + j) + (
                (quad_at(a + j) + quad_at(b + j)) + (quad_at(c + j) + quad_at(d + j))
            ))
        i += 4
    for i in range(i, count):
        add_scaled(center, values + rows[i] * width, 1, width)
    for j in range(width):
        center[j] /= max(count, 1)


cdef inline double center_and_scatter(const double* values, Py_ssize_t width,
                                      const Py_ssize_t* rows, Py_ssize_t count,
                                      double* center) noexcept nogil:
    """Fill in the centre of these rows, and return the sum of their squared distances from it."""
    cdef double scatter = 0
    cdef Py_ssize_t i
    find_center(values, width, rows, count, center)
    for i in range(count):
        scatter += squared_distance(values + rows[i] * width, center, width)
    return scatter
