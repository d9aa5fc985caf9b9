# Both tails of the contrast's null law (39) at once, several times quicker than with erfc.

from libc.math cimport fabs


cdef inline double normal_tail(double u) noexcept nogil:
    """Phi(-u) for u >= 0, and 0 beyond u = 37.5."""
    return scaled_tail(u) * simd_exp_unclamped(-0.5 * u * u) if u < 37.5 else 0


cdef simd contrast_tails(double t, double a, double b, double* tails) noexcept nogil:
    """Write P(C- <= t) and P(C- > t)."""
    # Given z = 1, the chances that A is above c and that it is below -c, then the same for B.
    cdef double c = fabs(t) / 2
    cdef double[4] u = [a - c / a, -a - c / a, b - c / b, -b - c / b]
    cdef double[4] chance, complement
    cdef double tail
    cdef int i
    for i in range(4):
        tail = normal_tail(fabs(u[i]))
        chance[i] = 1 - tail if u[i] > 0 else tail
        complement[i] = tail if u[i] > 0 else 1 - tail
    if t >= 0:
        tails[1] = chance[0] * chance[3] + chance[1] * chance[2]
        tails[0] = 1 - tails[1]
    else:
        tails[0] = chance[0] * chance[2] + chance[1] * chance[3]
        tails[1] = complement[0] + chance[0] * complement[2] - chance[1] * chance[3]
