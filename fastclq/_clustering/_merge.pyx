"""Merge neighbouring groups of points until a valley lies between each two."""

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

import numpy as np

from fastclq._base.simd cimport simd
from fastclq._clustering._pair cimport Points, room_for_pair, score_pair
from fastclq._clustering._valley cimport Valley, find_valley
from fastclq._clustering.points cimport center_and_scatter, squared_distance

# studies/clusters.py measures what these constants give. A valley between sides that lie SEPARATION
# apart must be DEPTH deep among FEW points. That rises by RISE for each factor of e more points,
# which have more ways to look lumpy, up to MOST_DEPTH.
cdef double DEPTH = 2.8, FEW = 60, RISE = 1.2, MOST_DEPTH = 4.4
# Each standard deviation of separation beyond that stands for TRADE standard errors of depth.
cdef double SEPARATION = 4.2, TRADE = 2, LEAST_DEPTH = 1.5

# A side with under MEASURABLE points may look narrow by chance, so only a FAR one earns a little.
cdef double FAR = 7, FEW_CREDIT = 0.6
# Nor does a small group with DIFFUSE times the other's variance: it may be one side of its halo.
cdef double DIFFUSE = 5
# One wrong merger makes a blur that swallows its neighbours. So a pair that misses by under NEARLY
# is put off until all others are settled, which rids its groups of their neighbours' strays.
cdef double NEARLY = 1.5, NEAR_SEPARATION = 3.9, PUT_OFF = -1

cdef enum:
    MEASURABLE = 20
    NEIGHBOURS = 4  # the nearest groups that each must be parted from


cdef inline double excess_depth(Valley valley, Py_ssize_t n, bint diffuse) noexcept nogil:
    cdef double credit = TRADE * max(valley.separation - SEPARATION, 0)
    if valley.smaller < MEASURABLE:
        credit = FEW_CREDIT * (valley.separation > FAR)
    cdef double depth = min(DEPTH + RISE * log(max(n / FEW, 1)), MOST_DEPTH)
    return valley.depth - max(depth - credit * (not diffuse), LEAST_DEPTH)


cdef inline uint32_t flipped(uint32_t bits, bint negative) noexcept nogil:
    """Between a float's bits and a whole number that rises with it."""
    return bits ^ (<uint32_t>(-<int32_t>negative) | <uint32_t>1 << 31)


cdef void sort_roughly(const double* scores, Py_ssize_t n, uint32_t* keys,
                       double* rising) noexcept nogil:
    """A radix sort, in single precision. `keys` has room for 2 n."""
    cdef uint32_t[4][256] starts
    cdef uint32_t* spare = keys + n
    cdef uint32_t bits = 0, digit
    cdef uint32_t[4] totals = [0, 0, 0, 0]
    cdef Py_ssize_t i, byte
    cdef float single = 0
    memset(starts, 0, sizeof(starts))
    for i in range(n):
        single = scores[i]
        memcpy(&bits, &single, 4)
        keys[i] = bits = flipped(bits, bits >> 31)
        for byte in range(4):
            starts[byte][bits >> 8 * byte & 255] += 1
    for i in range(256):
        for byte in range(4):
            starts[byte][i], totals[byte] = totals[byte], totals[byte] + starts[byte][i]
    for byte in range(4):
        for i in range(n):
            digit = keys[i] >> 8 * byte & 255
            spare[starts[byte][digit]] = keys[i]
            starts[byte][digit] += 1
        keys, spare = spare, keys
    for i in range(n):
        bits = flipped(keys[i], not keys[i] >> 31)
        memcpy(&single, &bits, 4)
        rising[i] = single


cdef simd describe(const Points* points, const Py_ssize_t* rows, Py_ssize_t size, double* center,
                   double* variance) noexcept nogil:
    cdef double scatter = center_and_scatter(points.values, points.width, rows, size, center)
    variance[0] = scatter / max(size, 1)


cdef class Groups:
    cdef Points points
    cdef Py_ssize_t count
    cdef Py_ssize_t[:, ::1] members
    cdef Py_ssize_t[::1] sizes, rows
    cdef double[:, ::1] centers, distances
    cdef double[:, ::1] depths  # of the valleys found; zero where a pair awaits its test
    cdef double[::1] variances, room, scores, rising
    cdef uint32_t[::1] keys

    def __init__(self, const double[:, ::1] values, Py_ssize_t size, const Py_ssize_t[::1] codes):
        cdef Py_ssize_t n = values.shape[0], count = np.max(codes) + 1, i
        self.points, self.count = Points(&values[0, 0], values.shape[1], size), count
        self.members = np.empty((count, n), np.intp)
        self.centers = np.zeros((count, values.shape[1]))
        self.sizes, self.rows = np.zeros(count, np.intp), np.empty(n, np.intp)
        self.distances, self.depths = np.zeros((count, count)), np.zeros((count, count))
        self.room, self.keys = np.empty(room_for_pair(&self.points, n)), np.empty(2 * n, np.uint32)
        self.variances, self.scores, self.rising = np.empty(count), np.empty(n), np.empty(n)
        for i in range(n):
            self.add(i, codes[i])
        for i in range(count):
            self.locate(i)

    cdef inline void add(self, Py_ssize_t row, Py_ssize_t group) noexcept nogil:
        self.members[group, self.sizes[group]] = row
        self.sizes[group] += 1

    cdef void locate(self, Py_ssize_t group) noexcept nogil:
        """Its centre, variance and distances from the others. An empty group is infinitely far."""
        cdef Py_ssize_t width = self.points.width, size = self.sizes[group], k
        cdef double* center = &self.centers[group, 0]
        describe(&self.points, &self.members[group, 0], size, center, &self.variances[group])
        for k in range(self.count):
            self.distances[group, k] = self.distances[k, group] = (
                squared_distance(center, &self.centers[k, 0], width)
                if size and self.sizes[k] and k != group else INFINITY
            )

    cdef bint near(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        cdef Py_ssize_t nearer = 0, k
        for k in range(self.count):
            nearer += self.distances[a, k] < self.distances[a, b]
        return nearer < NEIGHBOURS

    cdef void test(self, Py_ssize_t a, Py_ssize_t b, bint last) noexcept nogil:
        """Cut the two groups afresh at their valley, or else merge them."""
        cdef Py_ssize_t first = self.sizes[a], n = first + self.sizes[b], i
        memcpy(&self.rows[0], &self.members[a, 0], first * sizeof(Py_ssize_t))
        memcpy(&self.rows[first], &self.members[b, 0], (n - first) * sizeof(Py_ssize_t))
        score_pair(&self.points, &self.rows[0], first, n, &self.room[0], &self.scores[0])
        sort_roughly(&self.scores[0], n, &self.keys[0], &self.rising[0])
        cdef Valley valley = find_valley(&self.rising[0], n)
        cdef Py_ssize_t small = a if 2 * first < n else b
        cdef bint diffuse = self.variances[small] > DIFFUSE * self.variances[a + b - small]
        cdef double excess = excess_depth(valley, n, diffuse) if valley.smaller else -INFINITY
        if excess > 0:
            self.depths[a, b] = self.depths[b, a] = valley.depth
        elif not last and excess > -NEARLY and valley.smaller >= MEASURABLE and (
            valley.separation > NEAR_SEPARATION
        ):
            self.depths[a, b] = self.depths[b, a] = PUT_OFF
        else:
            valley.place = INFINITY
            for i in range(self.count):
                self.depths[a, i] = self.depths[i, a] = self.depths[b, i] = self.depths[i, b] = 0
        self.sizes[a] = self.sizes[b] = 0
        for i in range(n):
            self.add(self.rows[i], b if self.scores[i] > valley.place else a)
        self.locate(a)
        self.locate(b)

    cdef bint step(self, double state) noexcept nogil:
        """Deal with the nearest pair in this state. False if there is none."""
        cdef Py_ssize_t a = 0, b = 0, j, k
        cdef double least = INFINITY
        for j in range(self.count):
            for k in range(j + 1, self.count if self.sizes[j] else 0):
                if self.distances[j, k] < least and self.depths[j, k] == state:
                    a, b, least = j, k, self.distances[j, k]
        if least == INFINITY:
            return False
        if self.near(a, b) or self.near(b, a):
            self.test(a, b, state == PUT_OFF)
        else:
            self.depths[a, b] = self.depths[b, a] = INFINITY
        return True


def merge(const double[:, ::1] values, Py_ssize_t size, const Py_ssize_t[::1] codes):
    """New codes, from 0 up, and the depth of the shallowest valley between them."""
    cdef Groups groups = Groups(values, size, codes)
    merged = np.empty(codes.shape[0], np.intp)
    cdef Py_ssize_t[::1] out = merged
    cdef Py_ssize_t code = 0, i, k
    cdef double depth = INFINITY
    with nogil:
        while groups.step(0) or groups.step(PUT_OFF):
            pass
        for k in range(groups.count):
            for i in range(groups.sizes[k]):
                out[groups.members[k, i]] = code
            code += groups.sizes[k] > 0
            for i in range(groups.count):
                depth = min(depth, groups.depths[k, i] or INFINITY)
    return merged, depth
