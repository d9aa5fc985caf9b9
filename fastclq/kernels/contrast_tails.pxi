# Both tails of the contrast's null law (39) at once, several times quicker than with erfc.

from libc.math cimport fabs


cdef inline double normal_tail(double u) noexcept nogil:
    """Phi(-u) for u >= 0, to 1e-13 relative, and 0 beyond u = 37.5. Compilers can vectorise it.

    (u + 5) exp(u^2 / 2) Phi(-u) is smooth in s = (u - 5) / (u + 5). The polynomial interpolates it
    at the 20 Chebyshev points of the range of s for u from 0 to 38.
    """
    cdef double[20] c = [
        0.7691930497500634, -0.6653825028900522, 0.49530561596980394, -0.3135331566718305,
        0.16502036617752322, -0.0691186386892819, 0.02079506669116202, -0.0029933770079193637,
        -0.000797868605395109, 0.0005449008183162897, -5.9378750946797204e-05,
        -4.9770336526510434e-05, 1.668689625438153e-05, 4.000173773246309e-06,
        -2.7717292195178225e-06, -3.6529650614474787e-07, 4.2406113153863977e-07,
        6.421974641937434e-08, -5.052547989074719e-08, -1.4384821286368039e-08,
    ]
    cdef double inverse = 1 / (u + 5), s = (u - 5) * inverse, s2 = s * s, s4 = s2 * s2, total = 0
    cdef int k
    for k in range(16, -1, -4):
        total = total * s4 + ((c[k] + s * c[k + 1]) + s2 * (c[k + 2] + s * c[k + 3]))
    return total * inverse * simd_exp_unclamped(-0.5 * u * u) if u < 37.5 else 0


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
