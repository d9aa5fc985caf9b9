cdef struct Valley:
    double place
    double depth  # in standard errors
    double separation  # between its two sides, in their standard deviations
    Py_ssize_t smaller  # the subjects on the smaller side


cdef Valley find_valley(const double* rising, Py_ssize_t n) noexcept nogil


cdef inline Py_ssize_t count_below(const double* rising, Py_ssize_t size,
                                   double value) noexcept nogil:
    cdef Py_ssize_t low = 0, half
    while size > 1:
        half = size >> 1
        low += half * (rising[low + half] < value)
        size -= half
    return low + (rising[low] < value)
