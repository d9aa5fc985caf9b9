# The C library for Cython callers. include/fastclq.h documents it.

cdef extern from "fastclq.h" nogil:
    enum:
        FASTCLQ_VERSION_MAJOR, FASTCLQ_VERSION_MINOR, FASTCLQ_VERSION_PATCH
        FASTCLQ_GREATER, FASTCLQ_TWO_SIDED
        FASTCLQ_OK, FASTCLQ_ERR_NO_MEMORY, FASTCLQ_ERR_NULL, FASTCLQ_ERR_COUNT
        FASTCLQ_ERR_ALTERNATIVE, FASTCLQ_ERR_MEAN, FASTCLQ_ERR_NOT_FINITE, FASTCLQ_ERR_PVALUE
        FASTCLQ_ERR_X_MISFIT, FASTCLQ_ERR_Y_MISFIT, FASTCLQ_ERR_MERGE, FASTCLQ_ERR_REPEATS

    ctypedef struct fastclq_mean:
        size_t columns
        const double* theta
        const double* center
        double noise_sd

    ctypedef struct fastclq_result:
        double statistic
        double pvalue

    ctypedef struct fastclq_stream:
        pass

    const char* fastclq_strerror(int code)

    int fastclq_lr_test(const double* x, const double* y, size_t n, const fastclq_mean* theta,
                        const fastclq_mean* eta, fastclq_result* result)
    int fastclq_hc_test(const double* x, const double* y, size_t n, const fastclq_mean* theta,
                        const fastclq_mean* eta, int alternative, fastclq_result* result)
    int fastclq_bonferroni_test(const double* x, const double* y, size_t n,
                                const fastclq_mean* theta, const fastclq_mean* eta,
                                fastclq_result* result)

    int fastclq_higher_criticism(const double* pvalues, size_t n, int alternative,
                                 fastclq_result* result, double* threshold)
    int fastclq_berk_jones(const double* pvalues, size_t n, fastclq_result* result,
                           double* threshold)
    int fastclq_hc_pvalue(double statistic, size_t n, int alternative, double* pvalue)
    int fastclq_berk_jones_pvalue(double statistic, size_t n, double* pvalue)

    int fastclq_stream_new(const fastclq_mean* theta, const fastclq_mean* eta,
                           fastclq_stream** stream)
    void fastclq_stream_free(fastclq_stream* stream)
    int fastclq_stream_update(fastclq_stream* stream, const double* x, const double* y, size_t n)
    int fastclq_stream_merge(fastclq_stream* stream, const fastclq_stream* other)
    size_t fastclq_stream_count(const fastclq_stream* stream)
    int fastclq_stream_lr_test(const fastclq_stream* stream, fastclq_result* result)
    int fastclq_stream_bonferroni_test(const fastclq_stream* stream, fastclq_result* result)
    int fastclq_stream_hc_test(const fastclq_stream* stream, int alternative,
                               fastclq_result* result, double* upper_bound)
