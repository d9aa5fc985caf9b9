"""Two ways to tilt normal z-scores towards large sizes: |z| for two tails, and otherwise z.

One draws them in turn. Given those before it, z_j is normal with some mean and standard deviation,
and a tilt multiplies that density by a gain where the size is at least a threshold. The other puts
one z-score beyond a threshold.
"""

from libc.math cimport INFINITY, copysign, fabs, fabsf, sqrt
from libc.string cimport memcpy

import numpy as np

from fastclq._base.simd cimport (
    QUAD_ZERO, quad, quad_at, quad_sum, scaled_tail, simd, simd_exp, simd_log,
)

cdef enum:
    NEWTON_STEPS = 2  # they leave a quantile's tail within 1e-4, relative
    TILE = 64  # draws that stay in the cache together

DRAWS_IN_TILE = TILE
LEAST_GAIN, MOST_GAIN = 1e-5, 1e30  # within these, single precision will do for the tails

cdef struct Step:  # one variable, in some draws
    Py_ssize_t count
    const double* means
    double sd
    bint two_tailed


cdef inline double upper_tail(double x) noexcept nogil:
    cdef double u = min(fabs(x), 37.0), tail = scaled_tail(u) * simd_exp(-u * u / 2)
    return tail if x > 0 else 1 - tail


cdef inline double upper_quantile(double tail) noexcept nogil:
    """For a tail of at most a half. Newton's method on its log, which is concave."""
    cdef double target = simd_log(max(tail, 1e-300)), scaled
    cdef double u = sqrt(max(-2 * target - 0.7495, 0.0)) - 0.798  # right to first order at 0
    for _ in range(NEWTON_STEPS):
        scaled = scaled_tail(max(u, 0.0))
        u += (simd_log(scaled) - u * u / 2 - target) * scaled * 2.5066282746310002
    return u


cdef simd draw_step(Step step, const double* thresholds, const double* gains,
                    double* values) noexcept nogil:
    """Turn uniform values into the variable's standardised innovations."""
    cdef double left, right, gain, whole, x, y, below, above, per_sd = 1 / step.sd
    cdef Py_ssize_t i
    for i in range(step.count):
        gain = gains[i]
        right = upper_tail((thresholds[i] - step.means[i]) * per_sd)
        left = upper_tail((thresholds[i] + step.means[i]) * per_sd) * step.two_tailed
        whole = 1 + (gain - 1) * (left + right)
        x, y = values[i] * whole, (1 - values[i]) * whole  # the tilted mass on either side
        below = x / gain if x < gain * left else x - (gain - 1) * left
        above = y / gain if y < gain * right else y - (gain - 1) * right
        below = 1 - above if y < gain * right else below
        above = 1 - below if x < gain * left else above
        values[i] = copysign(upper_quantile(min(below, above)), below - above)


cdef simd write_means(const double* row, Py_ssize_t before, const double* innovations,
                      double* means) noexcept nogil:
    cdef double sums[TILE]
    cdef Py_ssize_t i, j
    for i in range(TILE):
        sums[i] = 0
    for j in range(before):
        if row[j]:
            for i in range(TILE):
                sums[i] += row[j] * innovations[j * TILE + i]
    for i in range(TILE):
        means[i] = sums[i]


def draw_in_turn(const double[:, ::1] factor, const double[::1] thresholds,
                 const double[::1] gains, double[:, :, ::1] values, bint two_tailed):
    """Turn uniform values, by tile, variable and draw, into innovations. Each draw has its tilt."""
    cdef double means[TILE]
    cdef Py_ssize_t t, j
    with nogil:
        for t in range(values.shape[0]):
            for j in range(factor.shape[0]):
                write_means(&factor[j, 0], j, &values[t, 0, 0], means)
                draw_step(Step(TILE, &means[0], factor[j, j], two_tailed), &thresholds[t * TILE],
                          &gains[t * TILE], &values[t, j, 0])


cdef inline float single_tail(float x, float reach) noexcept nogil:
    """`upper_tail` to 1e-5, relative, and four times as fast. Past `reach` it is constant.

    The first polynomial interpolates scaled_tail(u) / t at eight Chebyshev points of t, for u
    up to 12.5, where the tail is about to underflow. As a literal, that would stop vectorisation.
    """
    cdef float[8] c = [0.133072208, 0.131435393, 0.128614851, 0.0533448315,
                       0.109591004, -0.0252137056, -0.0517648775, 0.0209204345]
    cdef float[6] e = [1, 0.69314718, 0.24022651, 0.05550411, 0.00967, 0.00133336]  # 2^r
    cdef float u = min(fabsf(x), reach), t = <float>3 / (u + <float>3)
    cdef float power = u * u * <float>-0.72134752
    cdef int k, whole = <int>(power - <float>0.5), bits = (whole + 127) << 23
    cdef float scaled = c[7], fraction = e[5], scale = 0
    for k in range(6, -1, -1):
        scaled = scaled * t + c[k]
    for k in range(4, -1, -1):
        fraction = fraction * (power - whole) + e[k]
    memcpy(&scale, &bits, 4)
    scaled = scaled * t * fraction * scale
    return scaled if x > 0 else <float>1 - scaled


cdef simd write_chances(const float* means, const float* per_sd, Py_ssize_t n, float threshold,
                        bint two_tailed, float reach, float* chances) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        chances[j] = single_tail((threshold - means[j]) * per_sd[j], reach)
    if two_tailed:
        for j in range(n):
            chances[j] += single_tail((threshold + means[j]) * per_sd[j], reach)


cdef simd write_log_ratio(const float* sizes, const float* chances, Py_ssize_t n,
                          float threshold, double gain, double* logs, double* out) noexcept nogil:
    """One log serves four factors, which MOST_GAIN keeps from overflowing. Zeros pad `chances`."""
    cdef int reached = 0
    cdef Py_ssize_t j, step = (n + 31) // 32 * 8
    cdef double excess = gain - 1
    cdef quad total = QUAD_ZERO
    for j in range(n):
        reached += sizes[j] >= threshold
    for j in range(step):
        logs[j] = simd_log((1 + excess * chances[j]) * (1 + excess * chances[j + step]) * (
            (1 + excess * chances[j + 2 * step]) * (1 + excess * chances[j + 3 * step])))
    for j in range(0, step, 4):
        total += quad_at(logs + j)
    out[0] = reached * simd_log(gain) - quad_sum(total)


def log_ratios_in_turn(const float[:, ::1] means, const float[:, ::1] sizes,
                       const float[::1] per_sd, const double[::1] thresholds,
                       const double[::1] gains, bint two_tailed):
    """For each draw and tilt, the log of the tilted density over the plain one."""
    result = np.empty((means.shape[0], gains.shape[0]))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t i, t, n = means.shape[1]
    cdef float[::1] chances = np.zeros(n + 32, np.float32)
    cdef double[::1] logs = np.empty(n + 32)
    with nogil:
        for i in range(means.shape[0]):
            for t in range(gains.shape[0]):
                if t == 0 or thresholds[t] != thresholds[t - 1]:
                    write_chances(&means[i, 0], &per_sd[0], n, thresholds[t], two_tailed, 12.5,
                                  &chances[0])
                write_log_ratio(&sizes[i, 0], &chances[0], n, thresholds[t], gains[t], &logs[0],
                                &out[i, t])
    return result


def shares_beyond(const float[:, ::1] sizes, const float[::1] shares, const float[::1] lows,
                  const float[::1] highs):
    """For each draw and tail, the sum of the shares of the columns from its low to its high."""
    result = np.zeros((sizes.shape[0], lows.shape[0]), np.float32)
    cdef float[:, ::1] out = result
    cdef float size, inner_high = INFINITY, inner_low = -INFINITY  # no tail lies between these
    cdef Py_ssize_t i, j, t
    for t in range(lows.shape[0]):
        if highs[t] == INFINITY:
            inner_high = min(inner_high, lows[t])
        else:
            inner_low = max(inner_low, highs[t])
    with nogil:
        for i in range(sizes.shape[0]):
            for j in range(sizes.shape[1]):
                size = sizes[i, j]
                if not inner_low < size < inner_high:
                    add_share(size, shares[j], &lows[0], &highs[0], lows.shape[0], &out[i, 0])
    return result


cdef simd add_share(float size, float share, const float* lows, const float* highs,
                    Py_ssize_t count, float* sums) noexcept nogil:
    cdef Py_ssize_t t
    for t in range(count):
        sums[t] += share if (lows[t] <= size) & (size <= highs[t]) else 0
