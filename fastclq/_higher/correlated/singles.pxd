# The normal law in single precision, which vectorises twice as wide. Cython's literals are doubles.

from libc.math cimport copysignf, fabsf, sqrtf
from libc.string cimport memcpy


cdef inline int single_bits(float value) noexcept nogil:
    cdef int bits = 0
    memcpy(&bits, &value, 4)
    return bits


cdef inline float single_of(int bits) noexcept nogil:
    cdef float value = 0
    memcpy(&value, &bits, 4)
    return value


cdef inline float horner(const float* coefficients, int count, float x) noexcept nogil:
    cdef float total = coefficients[count - 1]
    cdef int k
    for k in range(count - 2, -1, -1):
        total = total * x + coefficients[k]
    return total


cdef inline float single_log(float x) noexcept nogil:
    """As `simd_log`, for a positive normal x."""
    cdef float[5] series = [2, 2 / 3.0, 2 / 5.0, 2 / 7.0, 2 / 9.0]
    cdef int bits = single_bits(x) - 0x3F3504F3  # those of sqrt(1/2)
    cdef float one = 1, m = single_of((bits & 0x7FFFFF) + 0x3F3504F3), s = (m - one) / (m + one)
    return (bits >> 23) * <float>0.69314718 + s * horner(series, 5, s * s)


cdef inline float single_tail(float x) noexcept nogil:
    """Phi(-x) to 1e-5, relative. Past 12.5, where it is about to underflow, it is constant.

    The first polynomial interpolates scaled_tail(u) / t at eight Chebyshev points of t.
    """
    cdef float[8] scaled = [0.133072208, 0.131435393, 0.128614851, 0.0533448315,
                            0.109591004, -0.0252137056, -0.0517648775, 0.0209204345]
    cdef float[6] two_to = [1, 0.69314718, 0.24022651, 0.05550411, 0.00967, 0.00133336]
    # The bits of positive numbers are in their order, and compile to a plain minimum.
    cdef float u = single_of(min(single_bits(fabsf(x)), single_bits(12.5)))
    cdef float t = <float>3 / (u + <float>3), power = u * u * <float>-0.72134752
    cdef int whole = <int>(power - <float>0.5)
    cdef float tail = (horner(scaled, 8, t) * t * horner(two_to, 6, power - whole)
                       * single_of((whole + 127) << 23))
    return tail if x > 0 else <float>1 - tail


cdef inline float single_quantile(float below, float above) noexcept nogil:
    """The point with these chances on either side, to 3e-6.

    For s = sqrt(-2 log tail), the polynomial interpolates s - |point| at eight Chebyshev points of
    1 / (s + 2).
    """
    cdef float[8] excess = [0.0201653205, 4.35327507, -13.9137314, 91.9985455,
                            -373.454813, 1030.35735, -1628.98121, 1186.64241]
    cdef float tail = single_of(max(single_bits(min(below, above)), single_bits(1e-35)))
    cdef float s = sqrtf(<float>-2 * single_log(tail))
    return copysignf(s - horner(excess, 8, <float>1 / (s + <float>2)), below - above)


cdef inline float uniform_of(unsigned bits) noexcept nogil:
    """Strictly above 0. That of the opposite bits is its complement, with its own precision."""
    return (<int>(bits >> 1) + <float>0.5) * <float>(1 / 2147483648.0)
