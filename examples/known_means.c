/* Test pairs of measurements, read from standard input, against known cluster means.
 *
 *     cc known_means.c $(fastclq config --cflags --libs) -o known_means
 *     ./known_means 2.0 1.5 < pairs.txt
 */
#include <stdio.h>
#include <stdlib.h>

#include <fastclq.h>

enum { MOST = 100000 };
static double x[MOST], y[MOST];

static void report(const char *name, int code, const fastclq_result *result) {
    if (code != FASTCLQ_OK) {
        fprintf(stderr, "%s: %s\n", name, fastclq_strerror(code));
        exit(EXIT_FAILURE);
    }
    printf("%s %.12g %.12g\n", name, result->statistic, result->pvalue);
}

int main(int argc, char **argv) {
    size_t n = 0;
    while (argc == 3 && n < MOST && scanf("%lf %lf ", &x[n], &y[n]) == 2) n++;
    if (!feof(stdin)) {
        fprintf(stderr, "usage: %s THETA ETA < up to %d pairs of numbers\n", argv[0], MOST);
        return EXIT_FAILURE;
    }
    double a = atof(argv[1]), b = atof(argv[2]);
    fastclq_mean theta = {.columns = 1, .theta = &a, .noise_sd = 1};
    fastclq_mean eta = {.columns = 1, .theta = &b, .noise_sd = 1};

    fastclq_result result;
    report("lr", fastclq_lr_test(x, y, n, &theta, &eta, &result), &result);
    report("hc", fastclq_hc_test(x, y, n, &theta, &eta, FASTCLQ_GREATER, &result), &result);
    report("bonferroni", fastclq_bonferroni_test(x, y, n, &theta, &eta, &result), &result);
    return EXIT_SUCCESS;
}
