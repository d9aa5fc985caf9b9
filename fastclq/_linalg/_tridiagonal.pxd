from fastclq._data.rows cimport Rows


# A symmetric matrix and some vectors, after the same rotation.
cdef struct Tridiagonal:
    Py_ssize_t n, step
    double* diagonal
    double* beside  # between each row and the one before
    double* turned  # a column for each vector, in rows that lie `step` apart


cdef Py_ssize_t room_to_reduce(Py_ssize_t n, Py_ssize_t vectors) noexcept nogil

# From the lower triangle of a float64 matrix with no eigenvalue far above 1, and rows of vectors.
cdef Tridiagonal reduce(const Rows* matrix, const Rows* vectors, double* room) noexcept nogil
