# Run-time choice of vector instructions, and special functions that compilers can vectorise.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

cdef extern from *:
    """
    #include <stdlib.h>
    #if FCLQ_DISPATCH && defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
    #define FCLQ_SIMD __attribute__((flatten, target_clones("avx512f", "avx2", "default"))) void
    #else
    #define FCLQ_SIMD void
    #endif
    typedef double fclq_quad __attribute__((vector_size(32), aligned(8), may_alias));
    #define FCLQ_QUAD_ZERO ((fclq_quad){0, 0, 0, 0})
    #define FCLQ_QUAD_SUM(q) (((q)[0] + (q)[2]) + ((q)[1] + (q)[3]))
    #define FCLQ_QUAD_AT(p) ((fclq_quad){(p)[0], (p)[1], (p)[2], (p)[3]})
    #define FCLQ_QUAD_PUT(p, q) (*(fclq_quad*)(p) = (q))
    """
    # A function declared to return `simd` returns nothing and is compiled once per instruction
    # set, with everything that it calls inlined.
    ctypedef void simd "FCLQ_SIMD"

    # Four doubles that + - * / act on at once. Sums kept in quads vectorise in a fixed order.
    ctypedef double quad "fclq_quad"
    const quad QUAD_ZERO "FCLQ_QUAD_ZERO"
    double quad_sum "FCLQ_QUAD_SUM"(quad) noexcept nogil
    quad quad_at "FCLQ_QUAD_AT"(const void*) noexcept nogil  # from a float or a double pointer
    void quad_put "FCLQ_QUAD_PUT"(double*, quad) noexcept nogil


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits = 0
    memcpy(&bits, &value, 8)
    return bits


cdef inline double double_of(uint64_t bits) noexcept nogil:
    cdef double value = 0
    memcpy(&value, &bits, 8)
    return value


cdef inline double simd_exp(double x) noexcept nogil:
    """exp(x) to 1e-14 relative, with x held to [-708, 708]."""
    x = -708.0 if x < -708.0 else x
    return simd_exp_unclamped(708.0 if x > 708.0 else x)


cdef inline double simd_exp_unclamped(double x) noexcept nogil:
    # Adding 1.5 * 2^52 rounds to an integer and leaves it in the low bits.
    cdef double rounded = x * 1.4426950408889634 + 6755399441055744.0
    cdef double k = rounded - 6755399441055744.0
    cdef double r = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10
    cdef double r2 = r * r, r4 = r2 * r2
    cdef double low = (1 + r) + r2 * (1 / 2.0 + r * (1 / 6.0))
    cdef double middle = (1 / 24.0 + r * (1 / 120.0)) + r2 * (1 / 720.0 + r * (1 / 5040.0))
    cdef double high = ((1 / 40320.0 + r * (1 / 362880.0))
                        + r2 * (1 / 3628800.0 + r * (1 / 39916800.0)))
    return (low + r4 * (middle + r4 * high)) * double_of((bits_of(rounded) + 1023) << 52)


cdef inline double simd_log(double x) noexcept nogil:
    """log(x) to 1e-14 relative, for a positive normal x."""
    # Split x into 2^k m with m in [sqrt(1/2), sqrt(2)), then log m = 2 atanh((m - 1) / (m + 1)).
    cdef uint64_t bits = bits_of(x) + <uint64_t>0x00095F619980C433
    cdef double k = double_of((bits >> 52) | <uint64_t>0x4330000000000000) - 4503599627371519.0
    cdef double m = double_of((bits & <uint64_t>0x000FFFFFFFFFFFFF) + <uint64_t>0x3FE6A09E667F3BCD)
    cdef double s = (m - 1) / (m + 1), z = s * s, z2 = z * z, z4 = z2 * z2
    cdef double low = (1 / 3.0 + z * (1 / 5.0)) + z2 * (1 / 7.0 + z * (1 / 9.0))
    cdef double high = (1 / 11.0 + z * (1 / 13.0)) + z2 * (1 / 15.0 + z * (1 / 17.0))
    return k * 0.6931471805599453 + 2 * (s + s * z * (low + z4 * high))


cdef inline double scaled_tail(double u) noexcept nogil:
    """exp(u^2 / 2) Phi(-u) for u >= 0: to 1e-13 relative up to u = 38, and to 1e-8 beyond.

    Times u + 5, it is smooth in s = (u - 5) / (u + 5). The polynomial interpolates that at the 20
    Chebyshev points of the range of s for u from 0 to 38.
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
    return total * inverse
