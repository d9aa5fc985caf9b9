# The stream of include/fastclq.h.

from libc.stdlib cimport calloc, free, malloc

from fastclq cimport libfastclq as lib
from fastclq.libfastclq cimport fastclq_mean, fastclq_result, fastclq_stream

cdef struct StreamHandle:  # what a fastclq_stream* points at
    Source means  # a source without rows
    Stream state


cdef public int fastclq_stream_new(const fastclq_mean* theta, const fastclq_mean* eta,
                                   fastclq_stream** stream) noexcept nogil:
    if not stream:
        return lib.FASTCLQ_ERR_NULL
    cdef StreamHandle* handle = <StreamHandle*>calloc(1, sizeof(StreamHandle))
    if not handle:
        return lib.FASTCLQ_ERR_NO_MEMORY
    cdef int code = open_source(&handle.means, theta, eta)
    if code:
        fastclq_stream_free(<fastclq_stream*>handle)
    else:
        start_stream(&handle.state, handle.means.x.length, handle.means.y.length)
        stream[0] = <fastclq_stream*>handle
    return code


cdef public void fastclq_stream_free(fastclq_stream* stream) noexcept nogil:
    if stream:
        close_source(&(<StreamHandle*>stream).means)
        free(stream)


cdef public size_t fastclq_stream_count(const fastclq_stream* stream) noexcept nogil:
    return <size_t>(<const StreamHandle*>stream).state.sums.n if stream else 0


cdef public int fastclq_stream_update(fastclq_stream* stream, const double* x, const double* y,
                                      size_t n) noexcept nogil:
    if not stream or n == 0:
        return 0 if stream else lib.FASTCLQ_ERR_NULL
    cdef StreamHandle* handle = <StreamHandle*>stream
    cdef Source source = handle.means
    cdef int code = check_options(n, lib.FASTCLQ_GREATER) or give_rows(&source, x, y, n)
    if code:
        return code
    cdef Sums* sums = <Sums*>calloc(1, sizeof(Sums))
    cdef double* kept = <double*>malloc(n * sizeof(double)) if is_wide(&source) else NULL
    cdef Keys keys = column_keys(kept, n) if kept else contrast_keys(&source)
    if not sums or (is_wide(&source) and not kept):
        code = lib.FASTCLQ_ERR_NO_MEMORY
    else:
        summarise(&source, sums, kept)
        code = check_source(&source, n)
    if not code:
        source.checking = False
        add_sums(&handle.state, sums)
        add_keys(&handle.state, &keys)
    free(sums)
    free(kept)
    return code


cdef bint same_mean(const Projection* one, const Projection* other) noexcept nogil:
    cdef Py_ssize_t j
    if one.rows.p != other.rows.p or one.offset != other.offset or one.length != other.length:
        return False
    for j in range(one.rows.p):
        if one.weights[j] != other.weights[j]:
            return False
    return True


cdef public int fastclq_stream_merge(fastclq_stream* stream,
                                     const fastclq_stream* other) noexcept nogil:
    if not (stream and other):
        return lib.FASTCLQ_ERR_NULL
    cdef StreamHandle* mine = <StreamHandle*>stream
    cdef const StreamHandle* theirs = <const StreamHandle*>other
    if mine == theirs or not (same_mean(&mine.means.x, &theirs.means.x)
                              and same_mean(&mine.means.y, &theirs.means.y)):
        return lib.FASTCLQ_ERR_MERGE
    merge_streams(&mine.state, &theirs.state)
    return 0


cdef int check_stream(const fastclq_stream* stream, int alternative,
                      const fastclq_result* result) noexcept nogil:
    """Chunks too small to show a contradiction of the means may still add up to one."""
    if not (stream and result):
        return lib.FASTCLQ_ERR_NULL
    cdef const StreamHandle* handle = <const StreamHandle*>stream
    cdef Source whole = handle.means
    whole.residuals[0] = handle.state.sums.residuals[0]
    whole.residuals[1] = handle.state.sums.residuals[1]
    return (check_options(handle.state.sums.n, alternative)
            or check_source(&whole, handle.state.sums.n))


cdef public int fastclq_stream_lr_test(const fastclq_stream* stream,
                                       fastclq_result* result) noexcept nogil:
    cdef int code = check_stream(stream, lib.FASTCLQ_GREATER, result)
    if code:
        return code
    cdef const Stream* state = &(<const StreamHandle*>stream).state
    result.statistic = ratio_statistic(&state.sums.ratios)
    result.pvalue = ratio_tail(result.statistic, state.sums.n, state.a, state.b)
    return 0


cdef public int fastclq_stream_bonferroni_test(const fastclq_stream* stream,
                                               fastclq_result* result) noexcept nogil:
    cdef int code = check_stream(stream, lib.FASTCLQ_GREATER, result)
    if code:
        return code
    cdef const Stream* state = &(<const StreamHandle*>stream).state
    result.statistic = stream_bonferroni(state)
    result.pvalue = bonferroni_tail(result.statistic, state.sums.n, state.a, state.b)
    return 0


cdef public int fastclq_stream_hc_test(const fastclq_stream* stream, int alternative,
                                       fastclq_result* result, double* upper_bound) noexcept nogil:
    cdef int code = check_stream(stream, alternative, result)
    if code:
        return code
    cdef const Stream* state = &(<const StreamHandle*>stream).state
    cdef double bounds[2]
    if not stream_is_whole(state):
        return lib.FASTCLQ_ERR_REPEATS
    stream_hc(state, alternative, bounds)
    result[0] = fastclq_result(bounds[0], hc_tail(bounds[0], state.sums.n, alternative))
    if upper_bound:
        upper_bound[0] = bounds[1]
    return 0
