"""Draw normal z-scores, plainly or tilted towards large sizes: |z| for two tails, and otherwise z.

One tilt draws them in turn. Given those before it, z_j is normal with some mean and standard
deviation, and the tilt multiplies that density by a gain where the size is at least a threshold.
The other puts one z-score beyond a threshold. Kernels work on a tile of draws, side by side.
"""

from libc.math cimport log

import numpy as np

from fastclq._base.simd cimport simd
from fastclq._higher.correlated.singles cimport (
    single_bits, single_log, single_of, single_quantile, single_tail, uniform_of,
)

cdef enum:
    TILE = 64

DRAWS_IN_TILE = TILE
LEAST_GAIN, MOST_GAIN = 1e-5, 1e30  # within these, single precision will do for the tails

cdef struct Turns:
    Py_ssize_t n
    const float* factor  # lower triangular
    float* innovations  # a row of TILE for each variable
    const float* thresholds
    const float* gains
    float mirror  # 1 for two tails, and otherwise 0


cdef simd make_normal(float* values, Py_ssize_t count) noexcept nogil:
    """Turn random bits into normal values, in place."""
    cdef unsigned bits
    cdef Py_ssize_t i
    for i in range(count):
        bits = single_bits(values[i])
        values[i] = single_quantile(uniform_of(bits), uniform_of(~bits))


def normals(rng, Py_ssize_t rows, Py_ssize_t columns):
    """Standard normal singles, several times quicker than the generator's own."""
    result = random_bits(rng, rows * columns + 1).view(np.float32)
    cdef float[::1] values = result
    with nogil:
        make_normal(&values[0], rows * columns)
    return result[: rows * columns].reshape(rows, columns)


cdef random_bits(rng, Py_ssize_t count):
    return rng.bit_generator.random_raw((count + 1) // 2).view(np.uint32)


cdef inline void read_column(const float* rows, Py_ssize_t n, Py_ssize_t count,
                             float* column) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        column[i] = rows[i * n]


cdef inline void write_means(const Turns* turns, Py_ssize_t j, float* means) noexcept nogil:
    cdef const float* row = turns.factor + j * turns.n
    cdef Py_ssize_t i, before
    for i in range(TILE):
        means[i] = 0
    for before in range(j):
        if row[before]:
            for i in range(TILE):
                means[i] += row[before] * turns.innovations[before * TILE + i]


cdef simd multiply_tile(Turns turns, const float* rows, Py_ssize_t count,
                        float* out) noexcept nogil:
    cdef float means[TILE]
    cdef Py_ssize_t i, j, n = turns.n
    for j in range(n):
        read_column(rows + j, n, count, turns.innovations + j * TILE)
        write_means(&turns, j, means)
        for i in range(TILE):
            means[i] += turns.factor[j * n + j] * turns.innovations[j * TILE + i]
        for i in range(count):
            out[i * n + j] = means[i]


def lower_product(const float[:, ::1] factor, const float[:, ::1] innovations):
    """innovations @ factor.T. Skipping the factor's zeros makes it quicker than BLAS."""
    cdef Py_ssize_t t, n = factor.shape[0], draws = innovations.shape[0]
    result = np.empty((draws, n), np.float32)
    cdef float[:, ::1] out = result
    cdef float[::1] room = np.zeros(n * TILE, np.float32)
    with nogil:
        for t in range((draws + TILE - 1) // TILE):
            multiply_tile(Turns(n, &factor[0, 0], &room[0], NULL, NULL, 0),
                          &innovations[t * TILE, 0], min(draws - t * TILE, TILE), &out[t * TILE, 0])
    return result


cdef simd draw_tile(Turns turns, const unsigned* bits) noexcept nogil:
    """Turn random bits into innovations. Each draw has its own threshold and gain."""
    cdef float means[TILE]
    cdef float below[TILE]
    cdef float above[TILE]
    cdef float left, right, gain, whole, x, y, per_sd, one = 1
    cdef Py_ssize_t i, j
    for j in range(turns.n):
        write_means(&turns, j, means)
        per_sd = one / turns.factor[j * turns.n + j]
        for i in range(TILE):
            above[i] = single_tail((turns.thresholds[i] - means[i]) * per_sd)
            below[i] = single_tail((turns.thresholds[i] + means[i]) * per_sd) * turns.mirror
        for i in range(TILE):
            left, right, gain = below[i], above[i], turns.gains[i]
            whole = one + (gain - one) * (left + right)
            # The tilted mass on either side, and then the plain.
            x, y = uniform_of(bits[j * TILE + i]) * whole, uniform_of(~bits[j * TILE + i]) * whole
            below[i] = x / gain if x < gain * left else x - (gain - one) * left
            above[i] = y / gain if y < gain * right else y - (gain - one) * right
            below[i] = one - above[i] if y < gain * right else below[i]
            above[i] = one - below[i] if x < gain * left else above[i]
        for i in range(TILE):
            turns.innovations[j * TILE + i] = single_quantile(below[i], above[i])


def draw_in_turn(const float[:, ::1] factor, const float[::1] thresholds, const float[::1] gains,
                 bint two_tailed, rng):
    """A row of innovations for each tilt. There are a whole number of tiles of them."""
    cdef Py_ssize_t t, n = factor.shape[0]
    result = np.empty((gains.shape[0] // TILE, n, TILE), np.float32)
    cdef float[:, :, ::1] out = result
    cdef const unsigned[::1] bits = random_bits(rng, result.size)
    with nogil:
        for t in range(out.shape[0]):
            draw_tile(Turns(n, &factor[0, 0], &out[t, 0, 0], &thresholds[t * TILE],
                            &gains[t * TILE], two_tailed), &bits[t * n * TILE])
    return result.transpose(0, 2, 1).reshape(-1, n)


cdef simd weigh_tile(Turns turns, const float* rows, Py_ssize_t count, Py_ssize_t tilts,
                     float* products, int* powers) noexcept nogil:
    """The plain density over each tilt's, as products times 2^powers, in a row of TILE a tilt."""
    cdef float means[TILE]
    cdef float sizes[TILE]
    cdef float chances[TILE]
    cdef float sd, per_sd, threshold, gain, per_gain, size, one = 1
    cdef int bits
    cdef Py_ssize_t i, j, t
    for i in range(tilts * TILE):
        products[i], powers[i] = 1, -127 * turns.n
    for j in range(turns.n):
        read_column(rows + j, turns.n, count, turns.innovations + j * TILE)
        write_means(&turns, j, means)
        sd = turns.factor[j * turns.n + j]
        per_sd = one / sd
        for i in range(TILE):
            size = means[i] + sd * turns.innovations[j * TILE + i]
            sizes[i] = max(size, size - 2 * turns.mirror * size)
        for t in range(tilts):
            threshold, gain, per_gain = turns.thresholds[t], turns.gains[t], one / turns.gains[t]
            if t == 0 or threshold != turns.thresholds[t - 1]:
                for i in range(TILE):
                    chances[i] = single_tail((threshold - means[i]) * per_sd)
                for i in range(TILE if turns.mirror else 0):
                    chances[i] += single_tail((threshold + means[i]) * per_sd)
            for i in range(TILE):
                bits = single_bits(products[t * TILE + i] * (one + (gain - one) * chances[i])
                                   * (per_gain if sizes[i] >= threshold else one))
                powers[t * TILE + i] += bits >> 23
                products[t * TILE + i] = single_of(bits & 0x7FFFFF | single_bits(1))
    for i in range(tilts * TILE):
        products[i] = powers[i] * <float>-log(2) - single_log(products[i])


def log_ratios_in_turn(const float[:, ::1] factor, const float[::1] thresholds,
                       const float[::1] gains, bint two_tailed, const float[:, ::1] innovations):
    """For each tilt and draw, the log of the tilted density over the plain one."""
    cdef Py_ssize_t t, n = factor.shape[0], draws = innovations.shape[0], tilts = gains.shape[0]
    result = np.empty((draws // TILE + 1, tilts, TILE), np.float32)
    cdef float[:, :, ::1] out = result
    cdef float[::1] room = np.zeros(n * TILE, np.float32)
    cdef int[::1] powers = np.empty(tilts * TILE, np.intc)
    cdef Turns turns = Turns(n, &factor[0, 0], &room[0], &thresholds[0], &gains[0], two_tailed)
    with nogil:
        for t in range((draws + TILE - 1) // TILE):
            weigh_tile(turns, &innovations[t * TILE, 0], min(draws - t * TILE, TILE), tilts,
                       &out[t, 0, 0], &powers[0])
    return by_law(result, draws)


cdef by_law(tiles, Py_ssize_t draws):
    return tiles.transpose(1, 0, 2).reshape(tiles.shape[1], -1)[:, :draws]


cdef simd add_shares(const float* sizes, Py_ssize_t n, Py_ssize_t count, const float* shares,
                     const float* lows, const float* highs, Py_ssize_t tails,
                     float* sums) noexcept nogil:
    cdef float column[TILE]
    cdef float low, high, share
    cdef Py_ssize_t i, j, t
    for i in range(TILE):
        column[i] = 0
    for j in range(n):
        read_column(sizes + j, n, count, column)
        for t in range(tails):
            low, high, share = lows[t], highs[t], shares[j]
            for i in range(TILE):
                sums[t * TILE + i] += share if min(max(column[i], low), high) == column[i] else 0


def shares_beyond(const float[:, ::1] sizes, const float[::1] shares, const float[::1] lows,
                  const float[::1] highs):
    """For each tail and draw, the sum of the shares of the columns from its low to its high."""
    cdef Py_ssize_t t, draws = sizes.shape[0], tails = lows.shape[0]
    result = np.zeros((draws // TILE + 1, tails, TILE), np.float32)
    cdef float[:, :, ::1] out = result
    with nogil:
        for t in range((draws + TILE - 1) // TILE):
            add_shares(&sizes[t * TILE, 0], sizes.shape[1], min(draws - t * TILE, TILE), &shares[0],
                       &lows[0], &highs[0], tails, &out[t, 0, 0])
    return by_law(result, draws)
