/* fastclq: test whether two views of the same subjects share their two clusters.
 *
 * The library needs no Python. It has no global state, starts no thread, prints nothing and never
 * aborts, so any number of threads may call it at once. It neither changes nor keeps the arrays
 * that it is given. A function that can fail returns FASTCLQ_OK or a negative error code, and on
 * failure leaves its output as it was.
 */
#ifndef FASTCLQ_H
#define FASTCLQ_H

#include <stddef.h>

#define FASTCLQ_VERSION_MAJOR 0
#define FASTCLQ_VERSION_MINOR 3
#define FASTCLQ_VERSION_PATCH 2

#ifdef __cplusplus
extern "C" {
#endif

enum {
    FASTCLQ_OK = 0,
    FASTCLQ_ERR_NO_MEMORY = -1,
    FASTCLQ_ERR_NULL = -2,
    FASTCLQ_ERR_COUNT = -3,
    FASTCLQ_ERR_ALTERNATIVE = -4,
    FASTCLQ_ERR_MEAN = -5,
    FASTCLQ_ERR_NOT_FINITE = -6,
    FASTCLQ_ERR_PVALUE = -7,
    FASTCLQ_ERR_X_MISFIT = -8,
    FASTCLQ_ERR_Y_MISFIT = -9,
    FASTCLQ_ERR_MERGE = -10,
    FASTCLQ_ERR_REPEATS = -11
};

/* What a code means and what to do about it. The string is static: do not free it. */
const char *fastclq_strerror(int code);

/* The values of `alternative`. */
enum { FASTCLQ_GREATER = 0, FASTCLQ_TWO_SIDED = 1 };

/* A view's two clusters, at center + theta and center - theta, with normal noise. */
typedef struct fastclq_mean {
    size_t columns;
    const double *theta;  /* one value for each column */
    const double *center; /* likewise, or NULL for zeros */
    double noise_sd;      /* 1 in the paper's model */
} fastclq_mean;

typedef struct fastclq_result {
    double statistic;
    double pvalue;
} fastclq_result;

/* Tests with known means. x and y hold n subjects in the same order, row after row, with
 * theta->columns and eta->columns values in a row. Data that plainly contradict their mean would
 * raise false alarms, and give FASTCLQ_ERR_X_MISFIT or FASTCLQ_ERR_Y_MISFIT. */

int fastclq_lr_test(const double *x, const double *y, size_t n, const fastclq_mean *theta,
                    const fastclq_mean *eta, fastclq_result *result);

int fastclq_hc_test(const double *x, const double *y, size_t n, const fastclq_mean *theta,
                    const fastclq_mean *eta, int alternative, fastclq_result *result);

int fastclq_bonferroni_test(const double *x, const double *y, size_t n, const fastclq_mean *theta,
                            const fastclq_mean *eta, fastclq_result *result);

/* Tests on n independent p-values, in any order. `threshold`, unless NULL, receives the smallest
 * p-value at which the statistic is attained. */

int fastclq_higher_criticism(const double *pvalues, size_t n, int alternative,
                             fastclq_result *result, double *threshold);

int fastclq_berk_jones(const double *pvalues, size_t n, fastclq_result *result, double *threshold);

/* The chance, within 1%, that n independent uniform p-values give at least this statistic. */

int fastclq_hc_pvalue(double statistic, size_t n, int alternative, double *pvalue);

int fastclq_berk_jones_pvalue(double statistic, size_t n, double *pvalue);

/* The tests with known means, on subjects that arrive in chunks. A stream takes about 17 MB, and
 * no order of chunks and merges changes its results. Threads may read one stream at once, but
 * none may use it while another changes it: give each thread its own, and merge them. */
typedef struct fastclq_stream fastclq_stream;

/* Copies the means. The caller owns the new stream, and must free it. */
int fastclq_stream_new(const fastclq_mean *theta, const fastclq_mean *eta, fastclq_stream **stream);

/* Does nothing for NULL. */
void fastclq_stream_free(fastclq_stream *stream);

/* Adds n subjects, laid out as for the tests; n may be 0. On failure it adds none of them. */
int fastclq_stream_update(fastclq_stream *stream, const double *x, const double *y, size_t n);

/* Adds the subjects of another stream, which must have exactly the same means. */
int fastclq_stream_merge(fastclq_stream *stream, const fastclq_stream *other);

/* The number of subjects so far, or 0 for NULL. */
size_t fastclq_stream_count(const fastclq_stream *stream);

int fastclq_stream_lr_test(const fastclq_stream *stream, fastclq_result *result);

int fastclq_stream_bonferroni_test(const fastclq_stream *stream, fastclq_result *result);

/* The exact statistic lies between result->statistic and *upper_bound, so the p-value is never
 * too small. `upper_bound` may be NULL. */
int fastclq_stream_hc_test(const fastclq_stream *stream, int alternative, fastclq_result *result,
                           double *upper_bound);

#ifdef __cplusplus
}
#endif

#endif
