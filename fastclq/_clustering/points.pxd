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
