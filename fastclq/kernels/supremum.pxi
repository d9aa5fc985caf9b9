# The exact supremum over t of one or two rules on the same keys, without sorting them all.
#
# One pass counts the keys into bins. Bisection over the bins then drops every range whose upper
# bound is below what some other range surely attains. A second pass keeps the keys of the few bins
# that are left, and bisection goes on within those, moving keys as quicksort would.

from libc.math cimport INFINITY, NAN, fabs, sqrt
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy

cdef enum:
    SIEVE = 8192  # keys sifted before they are put with their bins
    SPANS = 32
    FEW_KEYS = 32  # p-values that HC sorts rather than bisects

cdef enum Outcome:
    SEARCH_DONE, SEARCH_NO_MEMORY, SEARCH_BAD_KEY

cdef struct Best:  # the greatest term so far, and the least key that is known to reach it
    double value, key

cdef struct Span:  # a range of bins, the points at its edges and an upper bound on its terms
    int start
    Point low, high
    double bound

cdef struct Candidate:  # a bin that may hold a supremum
    double bounds[2]
    int64_t start, filled  # its part of `kept`

cdef struct Search:
    Bins bins
    int rule_count
    Rule rules[2]
    Best best[2]
    int64_t* below  # by bin, the number of keys in the bins before it
    uint8_t* wanted  # by bin, a bit for each rule that it is a candidate for
    Candidate* candidates  # by bin, set only where wanted
    double* kept


cdef inline int bins_for(double n, double per_root) noexcept nogil:
    """A power of two near per_root sqrt(n). More bins cost cache, and fewer keep more keys."""
    cdef int count = 1
    while count < min(0.7 * per_root * sqrt(n), n / 4, 131072.0):
        count *= 2
    return count


cdef inline bint beats(const Best* best, double value, double key) noexcept nogil:
    return (value > best.value) | ((value == best.value) & (key < best.key))


cdef inline double assess(const Rule* rule, int64_t before, int64_t through, const Point* low,
                          const Point* high, Best* best) noexcept nogil:
    """An upper bound for the ranks after `before` up to `through`, or NaN if none of them counts.

    Also raises `best` to what they surely attain.
    """
    cdef double first = max(before + 1.0, rule.first), last = min(<double>through, rule.last)
    if first > last or high.key < rule.least or low.key > rule.greatest:
        return NAN
    cdef double upper = term_bound(rule, first, last, low, high), lower = upper
    if low.key >= rule.least and high.key <= rule.greatest:
        # For HC the lower bound costs less than a branch that is hard to predict.
        if rule.form == BERK_JONES and not beats(best, upper, low.key):
            return upper
        if low.key < high.key:
            lower = term_bound(rule, first, last, high, low)
        elif rule.form == BERK_JONES:
            upper = lower = 0 - log_binomial_tail(last, rule.n, low.p, low.q)
        if beats(best, lower, high.key):
            best[0] = Best(lower, high.key)
    return upper


cdef void bisect_bins(Search* search, int r, const Span* spans, int count,
                      int width) noexcept nogil:
    """Mark the candidates for rule r in up to SPANS ranges of `width` bins each.

    Halving many ranges in step lets the processor overlap their arithmetic.
    """
    cdef const Rule* rule = &search.rules[r]
    cdef const int64_t* below = search.below
    cdef Span halves[2 * SPANS]
    cdef Span* half
    cdef Point cut
    cdef int i, left = 0
    if width == 1:
        for i in range(count):
            search.wanted[spans[i].start] |= 1 << r
            search.candidates[spans[i].start].bounds[r] = spans[i].bound
        return
    width //= 2
    for i in range(count):
        cut = rule.cdf(bin_edge(&search.bins, spans[i].start + width), rule.a, rule.b)
        halves[2 * i] = halves[2 * i + 1] = spans[i]
        halves[2 * i].high = halves[2 * i + 1].low = cut
        halves[2 * i + 1].start += width
    for i in range(2 * count):
        half = &halves[i]
        half.bound = assess(rule, below[half.start], below[half.start + width], &half.low,
                            &half.high, &search.best[r])
    for i in range(2 * count):
        halves[left] = halves[i]
        left += beats(&search.best[r], halves[i].bound, halves[i].low.key)
    if left:
        bisect_bins(search, r, halves, min(left, <int>SPANS), width)
    if left > SPANS:
        bisect_bins(search, r, halves + <int>SPANS, left - SPANS, width)


cdef inline Py_ssize_t partition(double* keys, Py_ssize_t count, double pivot) noexcept nogil:
    """Move the keys that are at most `pivot` to the front, without a branch, and count them."""
    cdef Py_ssize_t i, front = 0
    cdef double key
    for i in range(count):
        key = keys[i]
        keys[i] = keys[front]
        keys[front] = key
        front += key <= pivot
    return front


cdef inline double between(double low, double high, bint by_bits) noexcept nogil:
    """A pivot in [low, high): halfway in value, or halfway through the doubles between them."""
    cdef double pivot = low + (high - low) / 2
    if not by_bits and pivot < high:
        return pivot
    if low < 0 < high:
        return 0
    pivot = double_of((bits_of(fabs(low)) + bits_of(fabs(high))) >> 1)
    pivot = pivot if high > 0 else -pivot
    return pivot if pivot < high else low


cdef inline double greatest_of(const double* keys, Py_ssize_t count, double sign) noexcept nogil:
    """The greatest key, or with sign -1 the least."""
    cdef double front = sign * keys[0], back = front
    cdef Py_ssize_t i
    for i in range((count + 1) // 2):  # from both ends, so that the comparisons overlap
        front, back = max(sign * keys[i], front), max(sign * keys[count - 1 - i], back)
    return sign * max(front, back)


cdef inline Point point_at(const Rule* rule, double key, const Point* known) noexcept nogil:
    return known[0] if key == known.key else rule.cdf(key, rule.a, rule.b)


cdef void bisect_keys(const Rule* rule, double* keys, Py_ssize_t count, int64_t before,
                      const Point* low, const Point* high, bint lopsided,
                      Best* best) noexcept nogil:
    """Raise `best` to the greatest term of these keys, which follow the `before` smallest.

    The points are at the least and the greatest of them, so ties end the descent. After a lopsided
    cut the next halves the range of bit patterns, which can happen only 64 times: the depth is
    O(log n) on any input.
    """
    cdef double bound = assess(rule, before, before + count, low, high, best)
    if not (low.key < high.key and beats(best, bound, low.key)):
        return
    if count <= FEW_KEYS and rule.cdf == uniform_cdf and rule.form != BERK_JONES:
        search_few(rule, keys, count, before, best)
        return
    cdef Py_ssize_t left = partition(keys, count, between(low.key, high.key, lopsided))
    cdef Point end = point_at(rule, greatest_of(keys, left, 1), low)
    bisect_keys(rule, keys, left, before, low, &end, left > count - count // 8, best)
    end = point_at(rule, greatest_of(keys + left, count - left, -1), high)
    bisect_keys(rule, keys + left, count - left, before + left, &end, high, left < count // 8, best)


cdef void search_keys(const Rule* rule, double* keys, Py_ssize_t count, int64_t before,
                      Best* best) noexcept nogil:
    if count == 0:
        return
    cdef Point low = rule.cdf(greatest_of(keys, count, -1), rule.a, rule.b)
    cdef Point high = point_at(rule, greatest_of(keys, count, 1), &low)
    bisect_keys(rule, keys, count, before, &low, &high, False, best)


cdef Outcome open_search(Search* search) noexcept nogil:
    """Allocate for the bins and rules already set. Close the search whatever the outcome."""
    search.below = <int64_t*>calloc(search.bins.count + 2, sizeof(int64_t))
    search.wanted = <uint8_t*>calloc(search.bins.count + 1, 1)
    search.candidates = <Candidate*>malloc(search.bins.count * sizeof(Candidate))
    search.kept = NULL
    search.best[0] = search.best[1] = Best(-INFINITY, INFINITY)
    return SEARCH_DONE if search.below and search.wanted and search.candidates else SEARCH_NO_MEMORY


cdef void close_search(Search* search) noexcept nogil:
    free(search.below)
    free(search.wanted)
    free(search.candidates)
    free(search.kept)


cdef inline int next_wanted(const Search* search, int index, int stop) noexcept nogil:
    cdef uint64_t eight = 0
    while index + 8 <= stop:
        memcpy(&eight, search.wanted + index, 8)
        if eight:
            break
        index += 8
    while index < stop and not search.wanted[index]:
        index += 1
    return index


cdef Outcome choose_bins(Search* search) noexcept nogil:
    """Find the candidates, from the counts at `below + 1`, and make room for their keys."""
    cdef int index, r, count = search.bins.count
    cdef int64_t total = 0
    cdef const Rule* rule
    cdef Span whole
    if search.below[count + 1]:
        return SEARCH_BAD_KEY
    for index in range(count + 1):
        total += search.below[index]
        search.below[index] = total
    for r in range(search.rule_count):
        rule = &search.rules[r]
        whole.start, whole.bound = 0, INFINITY
        whole.low = rule.cdf(search.bins.lowest, rule.a, rule.b)
        whole.high = rule.cdf(search.bins.highest, rule.a, rule.b)
        bisect_bins(search, r, &whole, 1, count)
    total = 0
    index = next_wanted(search, 0, count)
    while index < count:
        for r in range(search.rule_count):
            if not is_candidate(search, index, r, &search.best[r]):
                search.wanted[index] &= ~(1 << r)
        if search.wanted[index]:
            search.candidates[index].start, search.candidates[index].filled = total, 0
            total += search.below[index + 1] - search.below[index]
        index = next_wanted(search, index + 1, count)
    search.kept = <double*>malloc((total + 1) * sizeof(double))
    return SEARCH_DONE if search.kept else SEARCH_NO_MEMORY


cdef inline bint is_candidate(const Search* search, int index, int r,
                              const Best* best) noexcept nogil:
    return search.wanted[index] >> r & 1 and beats(
        best, search.candidates[index].bounds[r], bin_edge(&search.bins, index))


cdef struct Sieve:
    Py_ssize_t read, count  # keys read so far, and held here
    double keys[SIEVE]
    int places[SIEVE]


cdef simd sift_keys(const Search* search, const Keys* keys, Sieve* sieve) noexcept nogil:
    """Read on, holding the keys of candidate bins, until the sieve is full or the keys end."""
    cdef double room[TILE]
    cdef int places[TILE]
    cdef uint8_t any_wanted
    cdef const double* tile
    cdef const uint8_t* wanted = search.wanted
    cdef Py_ssize_t i, j, size, held = 0, n = keys.column.n
    while sieve.read < n and held + TILE <= SIEVE:
        size = min(<Py_ssize_t>TILE, n - sieve.read)
        tile = read_keys(keys, sieve.read, size, room)
        find_bins(&search.bins, tile, size, places)
        for i in range(size, TILE):
            places[i] = search.bins.count  # never wanted
        for i in range(0, size, 8):
            fetch_ahead(keys, sieve.read + i)
            any_wanted = 0
            for j in range(8):
                any_wanted |= wanted[places[i + j]]
            if any_wanted:
                for j in range(i, min(i + 8, size)):
                    sieve.keys[held], sieve.places[held] = tile[j], places[j]
                    held += wanted[places[j]] != 0
        sieve.read += size
    sieve.count = held


cdef void keep_keys(Search* search, const Sieve* sieve) noexcept nogil:
    cdef Candidate* candidate
    cdef Py_ssize_t i
    cdef int index
    for i in range(sieve.count):
        index = sieve.places[i]
        candidate = &search.candidates[index]
        # There is room unless another thread has changed the data since the first pass.
        if candidate.filled < search.below[index + 1] - search.below[index]:
            search.kept[candidate.start + candidate.filled] = sieve.keys[i]
            candidate.filled += 1


cdef void refine_bins(const Search* search, int start, int stop, Best* best) noexcept nogil:
    """Raise each rule's `best` to its greatest term in bins start..stop - 1."""
    cdef const Candidate* candidate
    cdef int r, index = next_wanted(search, start, stop)
    while index < stop:
        candidate = &search.candidates[index]
        for r in range(search.rule_count):
            if is_candidate(search, index, r, &best[r]):
                search_keys(&search.rules[r], search.kept + candidate.start, candidate.filled,
                            search.below[index], &best[r])
        index = next_wanted(search, index + 1, stop)


cdef void refine_ends(Search* search) noexcept nogil:
    """Search the outer candidates first. Where terms rise towards an end, that spares the rest."""
    cdef int first = next_wanted(search, 0, search.bins.count), last = search.bins.count - 1
    while last > first and not search.wanted[last]:
        last -= 1
    if last > first:
        refine_bins(search, first, first + 1, search.best)
        refine_bins(search, last, last + 1, search.best)
        search.wanted[first] = search.wanted[last] = 0


cdef Outcome run_search(Search* search, const Keys* keys) noexcept nogil:
    """The whole search on one thread, from the bins and rules to `search.best`.

    A source that is checking gathers its residuals in the first pass, and is then checking no more.
    """
    cdef Sieve sieve
    cdef Outcome outcome = open_search(search)
    if outcome == SEARCH_DONE:
        count_keys(keys, &search.bins, search.below + 1)
        outcome = choose_bins(search)
    if outcome == SEARCH_DONE:
        if keys.source:
            keys.source.checking = False
        sieve.read = 0
        while sieve.read < keys.column.n:
            sift_keys(search, keys, &sieve)
            keep_keys(search, &sieve)
        refine_ends(search)
        refine_bins(search, 0, search.bins.count, search.best)
    close_search(search)
    return outcome
