"""Whether sorted scores look more like one flat top than like two clusters."""

from libc.math cimport M_PI, fabs, log, sqrt

from fastclq._base.simd cimport simd_exp, simd_log
from fastclq._clustering._valley cimport count_below

cdef double[2] SHOULDERS = [0.1, 0.2]  # of a flat top: their sds, in its half widths
cdef double WIDEST_GAP = 5.5  # plus log n mean gaps; one uniform law exceeds it once in 250 times
cdef double ROOT = sqrt(2 * M_PI)


cdef (double, double) mean_and_sd(const double* scores, Py_ssize_t n) noexcept nogil:
    cdef double mean = 0, squares = 0
    cdef Py_ssize_t i
    for i in range(n):
        mean += scores[i] / n
    for i in range(n):
        squares += (scores[i] - mean) * (scores[i] - mean)
    return mean, sqrt(squares / max(n, 1))


cdef double two_bells(const double* rising, Py_ssize_t n, Py_ssize_t lower,
                      double sd) noexcept nogil:
    cdef double total = 0, first, second
    cdef Py_ssize_t i
    low, low_sd = mean_and_sd(rising, lower)
    high, high_sd = mean_and_sd(rising + lower, n - lower)
    low_sd, high_sd = low_sd + 1e-9 * sd, high_sd + 1e-9 * sd
    for i in range(n):
        first, second = (rising[i] - low) / low_sd, (rising[i] - high) / high_sd
        total += simd_log(1e-300 + sd / n * (
            lower / low_sd * simd_exp(-first * first / 2)
            + (n - lower) / high_sd * simd_exp(-second * second / 2)
        ))
    return total / n - log(ROOT)


cdef double with_shoulders(const double* rising, Py_ssize_t n, double mean, double sd,
                           double shoulder) noexcept nogil:
    cdef double area = 2 + shoulder * ROOT, squares = 0, beyond
    cdef double moment = 2 / 3.0 + shoulder * (ROOT * (1 + shoulder * shoulder) + 4 * shoulder)
    cdef double half = sqrt(area / moment)  # which gives it a variance of one
    cdef Py_ssize_t i
    for i in range(n):
        beyond = max(fabs(rising[i] - mean) / (sd * half) - 1, 0.0)
        squares += beyond * beyond
    return -squares / (2 * n * shoulder * shoulder) - log(area * half)


def flatness(const double[::1] rising, double place):
    """The log likelihood ratio of one flat top to a normal or uniform law either side of `place`.

    The top ends abruptly, or in normal shoulders.
    """
    cdef Py_ssize_t n = rising.shape[0], i
    cdef const double* scores = &rising[0]
    cdef double span = scores[n - 1] - scores[0], widest = 0
    mean, sd = mean_and_sd(scores, n)
    for i in range(1, n):
        widest = max(widest, scores[i] - scores[i - 1])
    cdef double flat = -log(span / sd), holed = flat + widest / span - (log(n) + WIDEST_GAP) / n
    for i in range(2):
        flat = max(flat, with_shoulders(scores, n, mean, sd, SHOULDERS[i]))
    return n * (flat - max(two_bells(scores, n, count_below(scores, n, place), sd), holed))
