cdef struct Valley:
    double place
    double depth  # in standard errors
    double separation  # between its two sides, in their standard deviations
    Py_ssize_t smaller  # the subjects on the smaller side


cdef Valley find_valley(const double* rising, Py_ssize_t n) noexcept nogil
