# The functions of include/fastclq.h. Whatever they reach is linked without Python; see setup.py.

from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, isfinite, isnan
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from fastclq cimport libfastclq as lib
from fastclq.libfastclq cimport fastclq_mean, fastclq_result


cdef public const char* fastclq_strerror(int code) noexcept nogil:
    if code == lib.FASTCLQ_OK:
        return "no error"
    if code == lib.FASTCLQ_ERR_NO_MEMORY:
        return "out of memory"
    if code == lib.FASTCLQ_ERR_NULL:
        return "a pointer is NULL that must not be"
    if code == lib.FASTCLQ_ERR_COUNT:
        return "the number of subjects or p-values must be from 1 to 1e12"
    if code == lib.FASTCLQ_ERR_ALTERNATIVE:
        return "alternative must be FASTCLQ_GREATER or FASTCLQ_TWO_SIDED"
    if code == lib.FASTCLQ_ERR_MEAN:
        return ("a mean needs at least one column, finite values, a positive noise_sd, "
                "and a norm of theta from 1e-50 to 1e8 times noise_sd")
    if code == lib.FASTCLQ_ERR_NOT_FINITE:
        return "the input has NaN or an infinity: correct it, or drop the subject from both views"
    if code == lib.FASTCLQ_ERR_PVALUE:
        return "a p-value is NaN or outside [0, 1]: correct it, or leave it out"
    if code == lib.FASTCLQ_ERR_X_MISFIT:
        return "x contradicts its mean: check theta, center and noise_sd"
    if code == lib.FASTCLQ_ERR_Y_MISFIT:
        return "y contradicts its mean: check theta, center and noise_sd"
    if code == lib.FASTCLQ_ERR_MERGE:
        return "only two different streams with exactly the same means can merge"
    if code == lib.FASTCLQ_ERR_REPEATS:
        return "over 4e9 subjects have all but the same contrast: check for repeated chunks"
    return "unknown error code"


cdef inline int check_options(double n, int alternative) noexcept nogil:
    if not 1 <= n <= 1e12:
        return lib.FASTCLQ_ERR_COUNT
    if alternative != lib.FASTCLQ_GREATER and alternative != lib.FASTCLQ_TWO_SIDED:
        return lib.FASTCLQ_ERR_ALTERNATIVE
    return 0


cdef int open_projection(Projection* view, const fastclq_mean* mean) noexcept nogil:
    """The caller frees the weights."""
    if not mean:
        return lib.FASTCLQ_ERR_NULL
    if not (0 < mean.columns <= INT_MAX and 0 < mean.noise_sd < INFINITY):
        return lib.FASTCLQ_ERR_MEAN
    if not mean.theta:
        return lib.FASTCLQ_ERR_NULL
    cdef double* weights = <double*>malloc(mean.columns * sizeof(double))
    if not weights:
        return lib.FASTCLQ_ERR_NO_MEMORY
    memcpy(weights, mean.theta, mean.columns * sizeof(double))
    fold_projection(view, weights, mean.center, mean.columns, mean.noise_sd)
    view.rows = Rows(NULL, 0, mean.columns, mean.columns, 1, False)
    return 0 if 1e-50 <= view.length <= 1e8 and isfinite(view.offset) else lib.FASTCLQ_ERR_MEAN


cdef int open_source(Source* source, const fastclq_mean* theta,
                     const fastclq_mean* eta) noexcept nogil:
    """Close the source whatever the outcome."""
    source.x.weights = source.y.weights = NULL
    return open_projection(&source.x, theta) or open_projection(&source.y, eta)


cdef void close_source(Source* source) noexcept nogil:
    free(<void*>source.x.weights)
    free(<void*>source.y.weights)


cdef int give_rows(Source* source, const double* x, const double* y, size_t n) noexcept nogil:
    source.x.rows.data, source.y.rows.data = x, y
    source.x.rows.n = source.y.rows.n = n
    source.checking = True
    source.residuals[0] = source.residuals[1] = Residuals(0, 0, 0)
    return 0 if x and y else lib.FASTCLQ_ERR_NULL


cdef int check_source(const Source* source, double n) noexcept nogil:
    """After a pass, whether the residuals of n subjects show something wrong with the data."""
    cdef int culprit = 0
    if find_misfit(source.residuals, n, source.x.length, source.y.length, &culprit) == FITS:
        return 0
    cdef const Rows* rows = &source.y.rows if culprit else &source.x.rows
    cdef Py_ssize_t i
    for i in range(rows.n * rows.p):
        if not isfinite((<const double*>rows.data)[i]):
            return lib.FASTCLQ_ERR_NOT_FINITE
    return lib.FASTCLQ_ERR_Y_MISFIT if culprit else lib.FASTCLQ_ERR_X_MISFIT


cdef int run_known(KnownTest test, const double* x, const double* y, size_t n,
                   const fastclq_mean* theta, const fastclq_mean* eta, int alternative,
                   fastclq_result* result) noexcept nogil:
    cdef Source source
    cdef fastclq_result found
    if not result:
        return lib.FASTCLQ_ERR_NULL
    cdef int code = (open_source(&source, theta, eta) or check_options(n, alternative)
                     or give_rows(&source, x, y, n)
                     or (0 if test_source(test, &source, &found) else lib.FASTCLQ_ERR_NO_MEMORY)
                     or check_source(&source, n))
    close_source(&source)
    if not code:
        result[0] = found
    return code


cdef public int fastclq_lr_test(const double* x, const double* y, size_t n,
                                const fastclq_mean* theta, const fastclq_mean* eta,
                                fastclq_result* result) noexcept nogil:
    return run_known(LR_TEST, x, y, n, theta, eta, lib.FASTCLQ_GREATER, result)


cdef public int fastclq_hc_test(const double* x, const double* y, size_t n,
                                const fastclq_mean* theta, const fastclq_mean* eta,
                                int alternative, fastclq_result* result) noexcept nogil:
    cdef KnownTest test = TWO_SIDED_HC_TEST if alternative else HC_TEST
    return run_known(test, x, y, n, theta, eta, alternative, result)


cdef public int fastclq_bonferroni_test(const double* x, const double* y, size_t n,
                                        const fastclq_mean* theta, const fastclq_mean* eta,
                                        fastclq_result* result) noexcept nogil:
    return run_known(BONFERRONI_TEST, x, y, n, theta, eta, lib.FASTCLQ_GREATER, result)


cdef int combine_pvalues(const double* pvalues, size_t n, int alternative, bint berk_jones,
                         fastclq_result* result, double* threshold) noexcept nogil:
    cdef int code = check_options(n, alternative)
    if code or not (pvalues and result):
        return code or lib.FASTCLQ_ERR_NULL
    cdef Keys keys = column_keys(pvalues, n)
    cdef Search search
    plan_pvalues(&search, n, alternative)
    if berk_jones:
        search.rules[0].form = BERK_JONES
    cdef Outcome outcome = run_search(&search, &keys)
    if outcome != SEARCH_DONE:
        return lib.FASTCLQ_ERR_PVALUE if outcome == SEARCH_BAD_KEY else lib.FASTCLQ_ERR_NO_MEMORY
    result.statistic = search.best[0].value
    result.pvalue = (berk_jones_tail(result.statistic, n) if berk_jones
                     else hc_tail(result.statistic, n, alternative))
    if threshold:
        threshold[0] = search.best[0].key
    return 0


cdef public int fastclq_higher_criticism(const double* pvalues, size_t n, int alternative,
                                         fastclq_result* result, double* threshold) noexcept nogil:
    return combine_pvalues(pvalues, n, alternative, False, result, threshold)


cdef public int fastclq_berk_jones(const double* pvalues, size_t n, fastclq_result* result,
                                   double* threshold) noexcept nogil:
    return combine_pvalues(pvalues, n, lib.FASTCLQ_GREATER, True, result, threshold)


cdef inline int check_statistic(double statistic, size_t n, int alternative,
                                const double* pvalue) noexcept nogil:
    if not pvalue:
        return lib.FASTCLQ_ERR_NULL
    return lib.FASTCLQ_ERR_NOT_FINITE if isnan(statistic) else check_options(n, alternative)


cdef public int fastclq_hc_pvalue(double statistic, size_t n, int alternative,
                                  double* pvalue) noexcept nogil:
    cdef int code = check_statistic(statistic, n, alternative, pvalue)
    if not code:
        pvalue[0] = hc_tail(statistic, n, alternative)
    return code


cdef public int fastclq_berk_jones_pvalue(double statistic, size_t n,
                                          double* pvalue) noexcept nogil:
    cdef int code = check_statistic(statistic, n, lib.FASTCLQ_GREATER, pvalue)
    if not code:
        pvalue[0] = berk_jones_tail(statistic, n)
    return code
