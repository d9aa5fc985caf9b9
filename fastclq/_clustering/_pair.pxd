cdef struct Points:
    const double* values  # a row for each point, padded with zeros
    Py_ssize_t width, size  # with and without the padding


cdef Py_ssize_t room_for_pair(const Points* points, Py_ssize_t count) noexcept nogil
cdef void score_pair(const Points* points, const Py_ssize_t* rows, Py_ssize_t first,
                     Py_ssize_t count, double* room, double* scores) noexcept nogil
