/* Drives libfastclq through bad input and failed allocations. Link it statically, with
 * -Wl,--wrap=malloc,--wrap=calloc, and run it under a memory checker. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <fastclq.h>

static int until_failure = -1; /* allocations that succeed before one fails */

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__wrap_malloc(size_t size) { return until_failure-- ? __real_malloc(size) : NULL; }
void *__wrap_calloc(size_t n, size_t size) { return until_failure-- ? __real_calloc(n, size) : NULL; }

/* Fail each of the call's allocations in turn, until it has none left to fail. */
#define SURVIVES_FAILED_ALLOCATION(call)                                  \
    for (int successes = 0;; successes++) {                               \
        until_failure = successes;                                        \
        int code = (call), failed = until_failure < 0;                    \
        until_failure = -1;                                               \
        assert(code == (failed ? FASTCLQ_ERR_NO_MEMORY : FASTCLQ_OK));    \
        assert(failed || successes > 0);                                  \
        if (!failed) break;                                               \
    }

typedef int Test(const double *, const double *, size_t, const fastclq_mean *,
                 const fastclq_mean *, fastclq_result *);

static int hc_test(const double *x, const double *y, size_t n, const fastclq_mean *theta,
                   const fastclq_mean *eta, fastclq_result *result) {
    return fastclq_hc_test(x, y, n, theta, eta, FASTCLQ_TWO_SIDED, result);
}

static double uniform(void) { return (rand() + 0.5) / (RAND_MAX + 1.0); }

static double *draw(size_t n, const fastclq_mean *mean) {
    double *rows = malloc(n * mean->columns * sizeof(double));
    for (size_t i = 0; i < n * mean->columns; i++)
        rows[i] = (i / mean->columns % 2 ? 1 : -1) * mean->theta[i % mean->columns] +
                  sqrt(-2 * log(uniform())) * cos(6.283185307179586 * uniform());
    return rows;
}

static void check_test(Test *test, size_t n, size_t columns) {
    const double ones[] = {1, 1, 1}, far[] = {30, 30, 30}, zeros[3] = {0}, nans[] = {NAN, NAN, NAN};
    const fastclq_mean mean = {columns, ones, NULL, 1}, wrong = {columns, far, NULL, 1};
    const fastclq_mean bad[] = {{0, ones, NULL, 1},        {columns, zeros, NULL, 1},
                                {columns, nans, NULL, 1},  {columns, ones, nans, 1},
                                {columns, ones, NULL, 0},  {columns, ones, NULL, NAN},
                                {(size_t)-1, ones, NULL, 1}};
    const fastclq_mean missing = {columns, NULL, NULL, 1};
    double *x = draw(n, &mean), *y = draw(n, &mean);
    fastclq_result result = {-7, -7};

    assert(test(NULL, y, n, &mean, &mean, &result) == FASTCLQ_ERR_NULL);
    assert(test(x, NULL, n, &mean, &mean, &result) == FASTCLQ_ERR_NULL);
    assert(test(x, y, n, NULL, &mean, &result) == FASTCLQ_ERR_NULL);
    assert(test(x, y, n, &mean, NULL, &result) == FASTCLQ_ERR_NULL);
    assert(test(x, y, n, &mean, &missing, &result) == FASTCLQ_ERR_NULL);
    assert(test(x, y, n, &mean, &mean, NULL) == FASTCLQ_ERR_NULL);
    assert(test(x, y, 0, &mean, &mean, &result) == FASTCLQ_ERR_COUNT);
    assert(test(x, y, (size_t)-1, &mean, &mean, &result) == FASTCLQ_ERR_COUNT);
    assert(test(x, y, n, &wrong, &mean, &result) == FASTCLQ_ERR_X_MISFIT);
    assert(test(x, y, n, &mean, &wrong, &result) == FASTCLQ_ERR_Y_MISFIT);
    for (size_t k = 0; k < sizeof bad / sizeof *bad; k++)
        assert(test(x, y, n, &mean, &bad[k], &result) == FASTCLQ_ERR_MEAN);
    const double kept = y[n * columns - 1], odd[] = {NAN, INFINITY, -INFINITY, 1e308};
    for (int k = 0; k < 4; k++) {
        y[n * columns - 1] = odd[k];
        int expected = k < 3 ? FASTCLQ_ERR_NOT_FINITE : FASTCLQ_ERR_Y_MISFIT;
        assert(test(x, y, n, &mean, &mean, &result) == expected);
    }
    y[n * columns - 1] = kept;
    assert(result.statistic == -7 && result.pvalue == -7);

    SURVIVES_FAILED_ALLOCATION(test(x, y, n, &mean, &mean, &result));
    assert(result.pvalue > 0 && result.pvalue <= 1);
    free(x);
    free(y);
}

static void check_pvalues(size_t n) {
    double *p = malloc(n * sizeof(double)), threshold, pvalue;
    fastclq_result result;
    for (size_t i = 0; i < n; i++) p[i] = uniform();

    SURVIVES_FAILED_ALLOCATION(fastclq_higher_criticism(p, n, FASTCLQ_GREATER, &result, NULL));
    SURVIVES_FAILED_ALLOCATION(fastclq_berk_jones(p, n, &result, &threshold));
    assert(fastclq_berk_jones_pvalue(result.statistic, n, &pvalue) == FASTCLQ_OK);
    assert(pvalue == result.pvalue && threshold > 0 && threshold < 1);

    assert(fastclq_higher_criticism(p, n, 2, &result, NULL) == FASTCLQ_ERR_ALTERNATIVE);
    assert(fastclq_berk_jones(NULL, n, &result, NULL) == FASTCLQ_ERR_NULL);
    assert(fastclq_berk_jones(p, n, NULL, NULL) == FASTCLQ_ERR_NULL);
    assert(fastclq_berk_jones(p, 0, &result, NULL) == FASTCLQ_ERR_COUNT);
    const double odd[] = {NAN, -0.1, 1.1, INFINITY};
    for (int k = 0; k < 4; k++) {
        p[n - 1] = odd[k];
        assert(fastclq_higher_criticism(p, n, 0, &result, NULL) == FASTCLQ_ERR_PVALUE);
    }
    p[n - 1] = 0;
    assert(fastclq_higher_criticism(p, n, 0, &result, NULL) == FASTCLQ_OK && result.pvalue == 0);

    assert(fastclq_hc_pvalue(NAN, n, 0, &pvalue) == FASTCLQ_ERR_NOT_FINITE);
    assert(fastclq_hc_pvalue(3, 0, 0, &pvalue) == FASTCLQ_ERR_COUNT);
    assert(fastclq_hc_pvalue(3, n, -1, &pvalue) == FASTCLQ_ERR_ALTERNATIVE);
    assert(fastclq_berk_jones_pvalue(3, n, NULL) == FASTCLQ_ERR_NULL);
    free(p);
}

static void check_stream(size_t columns) {
    const size_t n = 3000;
    const double ones[] = {1, 1, 1}, flipped[] = {-1, 1, 1};
    const fastclq_mean mean = {columns, ones, NULL, 1}, different = {columns, flipped, NULL, 1};
    double *x = draw(n, &mean), *y = draw(n, &mean);
    fastclq_stream *stream = NULL, *other = NULL;
    fastclq_result before, after;

    assert(fastclq_stream_new(&mean, NULL, &stream) == FASTCLQ_ERR_NULL && !stream);
    assert(fastclq_stream_new(&mean, &mean, NULL) == FASTCLQ_ERR_NULL);
    SURVIVES_FAILED_ALLOCATION(fastclq_stream_new(&mean, &mean, &stream));
    assert(fastclq_stream_update(stream, NULL, NULL, 0) == FASTCLQ_OK);
    assert(fastclq_stream_lr_test(stream, &before) == FASTCLQ_ERR_COUNT);
    SURVIVES_FAILED_ALLOCATION(fastclq_stream_update(stream, x, y, n));
    assert(fastclq_stream_hc_test(stream, FASTCLQ_TWO_SIDED, &before, NULL) == FASTCLQ_OK);

    assert(fastclq_stream_new(&mean, &different, &other) == FASTCLQ_OK);
    assert(fastclq_stream_merge(stream, other) == FASTCLQ_ERR_MERGE);
    assert(fastclq_stream_merge(stream, stream) == FASTCLQ_ERR_MERGE);
    assert(fastclq_stream_merge(stream, NULL) == FASTCLQ_ERR_NULL);
    assert(fastclq_stream_update(NULL, x, y, n) == FASTCLQ_ERR_NULL);
    assert(fastclq_stream_update(stream, x, NULL, n) == FASTCLQ_ERR_NULL);
    assert(fastclq_stream_update(stream, x, y, (size_t)-1) == FASTCLQ_ERR_COUNT);
    assert(fastclq_stream_lr_test(NULL, &after) == FASTCLQ_ERR_NULL);
    assert(fastclq_stream_bonferroni_test(stream, NULL) == FASTCLQ_ERR_NULL);
    assert(fastclq_stream_hc_test(stream, 2, &after, NULL) == FASTCLQ_ERR_ALTERNATIVE);
    x[7] = NAN;
    assert(fastclq_stream_update(stream, x, y, n) == FASTCLQ_ERR_NOT_FINITE);
    x[7] = 1e6;
    assert(fastclq_stream_update(stream, x, y, n) == FASTCLQ_ERR_X_MISFIT);
    assert(fastclq_stream_hc_test(stream, FASTCLQ_TWO_SIDED, &after, NULL) == FASTCLQ_OK);
    assert(fastclq_stream_count(stream) == n && after.statistic == before.statistic);

    /* No one subject at the mean contradicts it, but a few hundred do. */
    for (int i = 0; i < 300; i++) assert(fastclq_stream_update(other, ones, y, 1) == FASTCLQ_OK);
    assert(fastclq_stream_lr_test(other, &after) == FASTCLQ_ERR_X_MISFIT);

    assert(fastclq_stream_count(NULL) == 0);
    fastclq_stream_free(NULL);
    fastclq_stream_free(stream);
    fastclq_stream_free(other);
    free(x);
    free(y);
}

int main(void) {
    Test *tests[] = {fastclq_lr_test, hc_test, fastclq_bonferroni_test};
    const size_t sizes[] = {1, 2, 257, 5000};
    for (int i = 0; i < 4; i++) {
        for (int k = 0; k < 3; k++) {
            check_test(tests[k], sizes[i], 1);
            check_test(tests[k], sizes[i], 3);
        }
        check_pvalues(sizes[i]);
    }
    check_stream(1);
    check_stream(3);
    for (int code = FASTCLQ_OK; code >= FASTCLQ_ERR_REPEATS; code--)
        assert(strcmp(fastclq_strerror(code), fastclq_strerror(1)) != 0);
    return EXIT_SUCCESS;
}
