# The chance that n sorted uniforms cross a boundary. A point u of (0, 1) is given by its odds,
# u / (1 - u), which keep their precision at both ends. N(u) counts the uniforms up to u.

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport ceil, exp, sqrt

import numpy as np

cdef enum:
    LONGEST_STEP = 32  # in expected points
    MOST_JUMPS = 512  # more points than this in one step have a chance that underflows
    WALK_MARGIN = MOST_JUMPS + 32

cdef extern from *:
    # The whole mass of a walk, so large that no mass that matters is subnormal.
    const double WHOLE_MASS "0x1p600"

# A Poisson process of rate n, which given n points in all is the n uniforms. mass[j], for j from
# low to high, is the chance that N = j so far and that nothing has crossed.
cdef struct Walk:
    double n, log_peak, crossed
    double* mass
    double* spare
    Py_ssize_t low, high


cdef simd convolve(const double* mass, const double* jumps, Py_ssize_t count, Py_ssize_t low,
                   Py_ssize_t high, double* out) noexcept nogil:
    """out[j] = sum of jumps[d] mass[j - d], from low to high and up to 15 places beyond."""
    cdef quad a, b, c, e
    cdef const quad* source
    cdef Py_ssize_t d
    while low <= high:
        a = b = c = e = QUAD_ZERO
        for d in range(count - 1, -1, -1):
            source = <const quad*>(mass + low - d)
            a += source[0] * jumps[d]
            b += source[1] * jumps[d]
            c += source[2] * jumps[d]
            e += source[3] * jumps[d]
        quad_put(out + low, a)
        quad_put(out + low + 4, b)
        quad_put(out + low + 8, c)
        quad_put(out + low + 12, e)
        low += 16


cdef inline Py_ssize_t poisson_jumps(double mean, double steepest, double* jumps) noexcept nogil:
    """Fill in Poisson(mean) as far as matters to paths that gain `steepest` points on average."""
    cdef double relevance = 1, share
    cdef Py_ssize_t count = 1
    jumps[0] = exp(-mean)
    while count < MOST_JUMPS and relevance > 1e-15 and jumps[count - 1] > 1e-305:
        share = 1.0 / count
        jumps[count] = jumps[count - 1] * (mean * share)
        relevance *= min(1.0, steepest * share)
        count += 1
    return count


cdef inline void add_crossed(Walk* walk, const double* mass, Py_ssize_t low, Py_ssize_t high,
                             double to_come) noexcept nogil:
    """Count the mass from low to high, given that the points still to come make n in all."""
    cdef double weight = 0, total = 0, per_point = 1 / to_come
    cdef Py_ssize_t j
    while low <= high and not weight > 1e-280:  # from there on, each weight gives the next
        weight = exp(log_poisson_pmf(walk.n - low, to_come) - walk.log_peak)
        walk.crossed += mass[low] * weight
        low += 1
    for j in range(low, high + 1):
        weight *= (walk.n - j + 1) * per_point
        total += mass[j] * weight
    walk.crossed += total


cdef void take_step(Walk* walk, double length, double so_far, double to_come, Py_ssize_t ceiling,
                    bint counted) noexcept nogil:
    """Move on by `length` expected points, and stop the paths that jump to above `ceiling`."""
    cdef double jumps[MOST_JUMPS]
    cdef double pace = max(1.0, (min(ceiling, walk.high + MOST_JUMPS) + 1) / so_far)
    cdef Py_ssize_t count = poisson_jumps(length, pace * length, jumps), j
    cdef Py_ssize_t top = min(walk.high + count - 1, <Py_ssize_t>walk.n)
    cdef Py_ssize_t above = max(ceiling + 1, walk.low)
    cdef double* mass = walk.mass
    cdef double* out = walk.spare
    for j in range(0, count + 16, 4):
        quad_put(mass + walk.low - 4 - j, QUAD_ZERO)
        quad_put(mass + walk.high + 1 + j, QUAD_ZERO)
    convolve(mass, jumps, count, walk.low, min(top, ceiling), out)
    if counted:
        convolve(mass - 1, jumps + 1, count - 1, above, top, out)
        add_crossed(walk, out, above, top, to_come)
    # A path can be above the ceiling already, through p-values too small to count.
    for j in range(above, walk.high + 1):
        out[j] = mass[j] * jumps[0]
    walk.high = max(walk.high, min(top, ceiling))
    walk.mass, walk.spare = out, mass

    cdef double negligible = max(1e-16 * walk.crossed * sqrt(to_come / walk.n),
                                 WHOLE_MASS * 1e-300 * 1e-25)
    cdef double behind
    while walk.low <= walk.high:
        # Bernstein's inequality bounds the chance of catching up to n points from so far behind.
        behind = max(so_far - walk.low, 0.0)
        if out[walk.low] * exp(-behind * behind / (2 * (to_come + behind / 3))) >= negligible:
            break
        walk.low += 1
    while walk.low <= walk.high and out[walk.high] < negligible:
        walk.high -= 1


def first_passage(double n, const double[::1] odds, const Py_ssize_t[::1] floors,
                  const Py_ssize_t[::1] ceilings, const unsigned char[::1] counted):
    """The chance that, at some checkpoint, N is below its floor or has jumped above its ceiling.

    Where `counted` is false, paths above the ceiling can no longer cross and are just dropped.
    Only positive terms are added, so a small result keeps its relative accuracy.
    """
    cdef double[:, ::1] space = np.zeros((2, np.max(ceilings) + 2 * WALK_MARGIN))
    cdef Walk walk = Walk(n, log_poisson_peak(n), 0, &space[0, WALK_MARGIN],
                          &space[1, WALK_MARGIN], 0, 0)
    cdef double before = 0, gap, length, steps, so_far, to_come, reach
    cdef Py_ssize_t k, work = 0
    walk.mass[0] = WHOLE_MASS
    with nogil:
        for k in range(odds.shape[0]):
            gap = n * ((odds[k] - before) / (1 + odds[k])) / (1 + before)
            so_far, to_come = n * (odds[k] / (1 + odds[k])), n / (1 + odds[k])
            if k + 1 < odds.shape[0] and gap < LONGEST_STEP and floors[k] <= walk.low:
                # Pass over a checkpoint that none of the jumps of `take_step` could reach.
                reach = walk.high + 3 * gap * max(1.0, (ceilings[k] + 1) / so_far) + 36
                if reach <= min(ceilings[k], ceilings[k + 1]):
                    continue
            before = odds[k]
            steps = ceil(gap / <double>LONGEST_STEP)
            length = gap / steps
            while steps > 0 and walk.low <= walk.high:
                steps -= 1
                take_step(&walk, length, so_far - steps * length, to_come + steps * length,
                          ceilings[k], counted[k])
                work += walk.high - walk.low + 100
                if work > 2_000_000:
                    work = 0
                    with gil:
                        PyErr_CheckSignals()
            add_crossed(&walk, walk.mass, walk.low, min(walk.high, floors[k] - 1), to_come)
            walk.low = max(walk.low, floors[k])
    return walk.crossed / WHOLE_MASS
