# All that the three tests need to know of any number of subjects, in one struct without pointers.
#
# The structs are also the stored format: see docs/streams.md before changing them. Everything that
# a statistic depends on is added exactly, so no order of additions can change a result.

from libc.math cimport INFINITY, copysign, fabs, ilogb, ldexp, sqrt
from libc.stdint cimport int64_t, uint32_t

import numpy as np

from fastclq.libfastclq cimport fastclq_result

cdef enum:
    EXTREMES = 1024  # contrasts kept exactly at each end
    STREAM_BINS = 4194304  # enough to bound HC within 0.03 at n = 1e8
    COUNTS_AHEAD = 128  # fetched before they are needed, since the bins do not fit in the cache

cdef struct Sums:  # only doubles, starting as zeros; two of them merge by adding
    double n
    Residuals residuals[2]
    Ratios ratios

cdef struct Stream:
    double a, b
    Sums sums
    double extremes[2][EXTREMES]  # heaps of the greatest C- and C+, the least of each on top
    uint32_t counts[STREAM_BINS]

# Bins are even in z / (1 + |z|), for z = (|C-| - centre) / width. So they are narrow where
# subjects are dense, and still reach any contrast.
cdef struct Warp:
    double centre, width, zero
    Bins bins


cdef void start_stream(Stream* stream, double a, double b) noexcept nogil:
    """Make zeroed memory an empty stream for means of lengths a and b."""
    cdef int i
    stream.a, stream.b = a, b
    for i in range(EXTREMES):
        stream.extremes[0][i] = stream.extremes[1][i] = -INFINITY


cdef inline Warp warp_of(double a, double b) noexcept nogil:
    # The lesser of two scores peaks up to half a standard deviation below their mean.
    cdef double length = min(a, b), peak = max(length - 0.4, 0.0)
    cdef Warp warp
    warp.centre, warp.width, warp.zero = 2 * length * peak, 4 * length, -peak / (peak + 2)
    warp.bins = signed_bins(STREAM_BINS // 2, 0, 1 - warp.zero)
    return warp


cdef inline double warped(const Warp* warp, double key) noexcept nogil:
    cdef double beyond = fabs(key) - warp.centre
    return copysign(beyond / (warp.width + fabs(beyond)) - warp.zero, key)


cdef inline double warped_edge(const Warp* warp, int index) noexcept nogil:
    """The contrast at the lower edge of a bin."""
    cdef double edge = bin_edge(&warp.bins, index), u = fabs(edge) + warp.zero
    if edge == 0 or fabs(edge) == INFINITY:
        return edge
    return copysign(warp.centre + warp.width * u / (1 - fabs(u)), edge)


cdef void summarise(Source* source, Sums* sums, double* contrasts) noexcept nogil:
    """Fill zeroed `sums` from a fresh source, and write its contrasts unless that is NULL.

    This touches no stream, so the caller can still refuse the chunk for its residuals.
    """
    # The ratios' powers are below 1/16, so rounded to multiples of 2^-26 they add exactly for over
    # 2e9 subjects. With very short means they are about a b, and the rounding shrinks with them.
    cdef int exponent = ilogb(source.x.length * source.y.length)
    cdef double rounder = ldexp(1.5, 30 + max(-24, min(exponent, -4)))
    add_ratios(source, &sums.ratios, rounder, contrasts)
    sums.n = source.x.rows.n
    sums.residuals[0], sums.residuals[1] = source.residuals[0], source.residuals[1]


cdef simd add_sums(Stream* stream, const Sums* sums) noexcept nogil:
    cdef size_t i
    for i in range(sizeof(Sums) // sizeof(double)):
        (<double*>&stream.sums)[i] += (<const double*>sums)[i]


cdef inline void offer(double* heap, double value) noexcept nogil:
    """Put the value in place of the heap's least, if it is greater."""
    cdef int parent = 0, child = 1
    if not value > heap[0]:
        return
    while child < EXTREMES:
        child += child + 1 < EXTREMES and heap[child + 1] < heap[child]
        if heap[child] >= value:
            break
        heap[parent] = heap[child]
        parent, child = child, 2 * child + 1
    heap[parent] = value


cdef simd place_contrasts(double a, double b, const double* contrasts, Py_ssize_t count,
                          int* places) noexcept nogil:
    """Find the contrasts' bins. This too touches no stream, so threads can share it."""
    cdef double bent[TILE]
    cdef Warp warp = warp_of(a, b)
    cdef Py_ssize_t i, size, start = 0
    while start < count:
        size = min(<Py_ssize_t>TILE, count - start)
        for i in range(size):
            bent[i] = warped(&warp, contrasts[start + i])
        find_bins(&warp.bins, bent, size, places + start)
        start += size


cdef simd sift_extremes(const double* contrasts, Py_ssize_t count, double high, double low,
                        double* out, Py_ssize_t* kept) noexcept nogil:
    """Write the contrasts above `high` or below `low` to `out`, which may be where they lie."""
    cdef int64_t beyond
    cdef Py_ssize_t i, stop, start = 0, size = 0
    while start < count:
        stop, beyond = min(start + TILE, count), 0
        for i in range(start, stop):
            beyond += (contrasts[i] > high) | (contrasts[i] < low)
        for i in range(start, stop if beyond else 0):
            if contrasts[i] > high or contrasts[i] < low:
                out[size] = contrasts[i]
                size += 1
        start = stop
    kept[0] = size


cdef void add_contrasts(Stream* stream, const double* extremes, Py_ssize_t kept, const int* places,
                        Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(kept):
        offer(stream.extremes[0], extremes[i])
        offer(stream.extremes[1], -extremes[i])
    for i in range(count):
        prefetch(stream.counts + places[min(i + COUNTS_AHEAD, count - 1)])
        stream.counts[<unsigned>places[i] % STREAM_BINS] += 1  # the remainder is for a NaN


cdef simd add_keys(Stream* stream, const Keys* keys) noexcept nogil:
    """Place and add contrasts a tile at a time, which needs no memory."""
    cdef double room[TILE]
    cdef int places[TILE]
    cdef const double* tile
    cdef Py_ssize_t size, kept = 0, start = 0
    while start < keys.column.n:
        size = min(<Py_ssize_t>TILE, keys.column.n - start)
        tile = read_keys(keys, start, size, room)
        place_contrasts(stream.a, stream.b, tile, size, places)
        sift_extremes(tile, size, stream.extremes[0][0], -stream.extremes[1][0], room, &kept)
        add_contrasts(stream, room, kept, places, size)
        start += size


cdef simd merge_streams(Stream* stream, const Stream* other) noexcept nogil:
    """Add in another stream, which must have the same means."""
    cdef int i
    add_sums(stream, &other.sums)
    for i in range(EXTREMES):
        offer(stream.extremes[0], other.extremes[0][i])
        offer(stream.extremes[1], other.extremes[1][i])
    for i in range(STREAM_BINS):
        stream.counts[i] += other.counts[i]


cdef simd add_counts(const uint32_t* counts, int size, int64_t* total) noexcept nogil:
    cdef int64_t added = 0
    cdef int i
    for i in range(size):
        added += counts[i]
    total[0] += added


cdef double bound_bins(const Stream* stream, const Rule* rule, int start, int stop, int64_t before,
                       int64_t through, const Point* low, const Point* high,
                       Best* best) noexcept nogil:
    """Raise `best` to what bins start..stop - 1 surely attain, and return what they may attain.

    Where they cannot beat `best`, the answer is -inf.
    """
    cdef double bound = assess(rule, before, through, low, high, best)
    if not bound > best.value:
        return -INFINITY
    if stop - start == 1:
        return bound
    cdef Warp warp = warp_of(stream.a, stream.b)
    cdef int middle = (start + stop) // 2
    cdef Point cut = rule.cdf(warped_edge(&warp, middle), rule.a, rule.b)
    cdef int64_t split = before
    add_counts(stream.counts + start, middle - start, &split)
    bound = bound_bins(stream, rule, start, middle, before, split, low, &cut, best)
    return max(bound, bound_bins(stream, rule, middle, stop, split, through, &cut, high, best))


cdef void bound_orientation(const Stream* stream, Rule rule, double* bounds) noexcept nogil:
    cdef double keys[EXTREMES]
    cdef int64_t n = <int64_t>rule.n, count
    cdef Best best = Best(-INFINITY, INFINITY)
    cdef int end, i
    for end in range(2):
        count = 0
        for i in range(EXTREMES):
            keys[count] = -stream.extremes[end][i] if end else stream.extremes[end][i]
            count += stream.extremes[end][i] > -INFINITY
        search_keys(&rule, keys, count, 0 if end else n - count, &best)
    cdef Point low = rule.cdf(-INFINITY, rule.a, rule.b), high = rule.cdf(INFINITY, rule.a, rule.b)
    rule.first, rule.last = EXTREMES + 1, n - EXTREMES
    cdef double upper = bound_bins(stream, &rule, 0, STREAM_BINS, 0, n, &low, &high, &best)
    cdef double margin = 1e-10 + 1e-13 * sqrt(rule.n)  # more than rounding can have moved them
    bounds[0], bounds[1] = best.value * (1 - margin), max(upper, best.value) * (1 + margin)


cdef bint stream_is_whole(const Stream* stream) noexcept nogil:
    """Whether the bins hold n subjects. They do unless 2^32 subjects have fallen into one bin."""
    cdef int64_t total = 0
    if stream.sums.n < 2.0**32:
        return True
    add_counts(stream.counts, STREAM_BINS, &total)
    return total == stream.sums.n


cdef bint test_stream(KnownTest test, const Stream* stream, fastclq_result* result,
                      double* upper) noexcept nogil:
    """Test a stream that is not empty. False if HC is asked of one that is not whole.

    The statistic of HC is a lower bound, and only then is `upper` written.
    """
    cdef Search search
    cdef double[2] orientations
    cdef double[2][2] bounds
    cdef int side
    if test == BONFERRONI_TEST:
        for side in range(2):
            orientations[side] = greatest_of(stream.extremes[side], EXTREMES, 1)
    elif test != LR_TEST:
        if not stream_is_whole(stream):
            return False
        plan_contrasts(&search, stream.sums.n, stream.a, stream.b, test == TWO_SIDED_HC_TEST)
        for side in range(2):
            bound_orientation(stream, search.rules[side], bounds[side])
            orientations[side] = bounds[side][0]
        if upper:
            upper[0] = min(bounds[0][1], bounds[1][1])
    cdef const double* ratios = <const double*>&stream.sums.ratios
    result[0] = conclude(test, ratios if test == LR_TEST else &orientations[0], stream.sums.n,
                         stream.a, stream.b)
    return True


cdef bint same_mean(const Projection* one, const Projection* other) noexcept nogil:
    """Whether two streams may merge. The length and the offset are sums, whose rounding depends
    on the program that made the stream.
    """
    cdef double rounding = 1e-11
    cdef Py_ssize_t j
    if one.rows.p != other.rows.p:
        return False
    for j in range(one.rows.p):
        if one.weights[j] != other.weights[j]:
            return False
    return (fabs(one.length - other.length) <= rounding * one.length
            and fabs(one.offset - other.offset) <= rounding * max(fabs(one.offset), one.length))


def are_same_mean(one, other):
    cdef Projection[2] views = [projection_of(one), projection_of(other)]
    return same_mean(&views[0], &views[1])


def summarise_block(ScoreBlock block, double high, double low):
    """For `StreamState.add`: a block's sums, its contrasts beyond the `limits`, and all bins."""
    cdef Source* source = &block.source
    cdef Py_ssize_t n = source.x.rows.n, kept = 0
    summary = np.zeros(sizeof(Sums) // sizeof(double)), np.empty(n), np.empty(n, np.intc)
    cdef Sums* sums = <Sums*>doubles_of(summary[0])
    cdef double* contrasts = doubles_of(summary[1])
    cdef int[::1] places = summary[2]
    with nogil:
        summarise(source, sums, contrasts)
        place_contrasts(source.x.length, source.y.length, contrasts, n, &places[0])
        sift_extremes(contrasts, n, high, low, contrasts, &kept)
    return summary[0], summary[1][:kept].copy(), summary[2]


cdef class StreamState:
    """A `Stream` struct, in the bytes of `memory`. The caller keeps other threads away."""

    cdef readonly object memory
    cdef Stream* stream

    def __init__(self, double a, double b):
        self.memory = np.zeros(sizeof(Stream), np.uint8)
        cdef unsigned char[::1] memory = self.memory
        self.stream = <Stream*>&memory[0]
        start_stream(self.stream, a, b)

    @property
    def n(self):
        return int(self.stream.sums.n)

    @property
    def residuals(self):
        return listed_residuals(self.stream.sums.residuals)

    @property
    def limits(self):
        """No contrast between these can become an extreme. They only ever move apart."""
        return self.stream.extremes[0][0], -self.stream.extremes[1][0]

    def add(self, list summaries):
        """Add all the blocks in one call, which Ctrl-C cannot cut short."""
        cdef const double[::1] sums, extremes
        cdef const int[::1] places
        cdef const double* first
        for sums, extremes, places in summaries:
            first = &extremes[0] if extremes.shape[0] else NULL
            with nogil:
                add_sums(self.stream, <const Sums*>&sums[0])
                add_contrasts(self.stream, first, extremes.shape[0], &places[0], places.shape[0])

    def merge(self, StreamState other):
        with nogil:
            merge_streams(self.stream, other.stream)

    def test(self, str name):
        """The statistic, the p-value and HC's upper bound, or None if `test_stream` refuses."""
        cdef KnownTest test = test_named(name)
        cdef fastclq_result result
        cdef double upper = INFINITY
        cdef bint done
        with nogil:
            done = test_stream(test, self.stream, &result, &upper)
        return (result.statistic, result.pvalue, upper) if done else None
