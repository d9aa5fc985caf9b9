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


cdef int run_stream(KnownTest test, const fastclq_stream* stream, int alternative,
                    fastclq_result* result, double* upper_bound) noexcept nogil:
    """Chunks too small to show a contradiction of the means may still add up to one."""
    if not (stream and result):
        return lib.FASTCLQ_ERR_NULL
    cdef const Stream* state = &(<const StreamHandle*>stream).state
    cdef Source whole = (<const StreamHandle*>stream).means
    whole.residuals[0], whole.residuals[1] = state.sums.residuals[0], state.sums.residuals[1]
    return (check_options(state.sums.n, alternative) or check_source(&whole, state.sums.n)
            or (0 if test_stream(test, state, result, upper_bound) else lib.FASTCLQ_ERR_REPEATS))


cdef public int fastclq_stream_lr_test(const fastclq_stream* stream,
                                       fastclq_result* result) noexcept nogil:
    return run_stream(LR_TEST, stream, lib.FASTCLQ_GREATER, result, NULL)


cdef public int fastclq_stream_bonferroni_test(const fastclq_stream* stream,
                                               fastclq_result* result) noexcept nogil:
    return run_stream(BONFERRONI_TEST, stream, lib.FASTCLQ_GREATER, result, NULL)


cdef public int fastclq_stream_hc_test(const fastclq_stream* stream, int alternative,
                                       fastclq_result* result, double* upper_bound) noexcept nogil:
    cdef KnownTest test = TWO_SIDED_HC_TEST if alternative else HC_TEST
    return run_stream(test, stream, alternative, result, upper_bound)
