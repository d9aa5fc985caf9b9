"""The statistics written straight from their definitions, for the tests to compare with."""

import numpy as np
from scipy import special


def hc_terms(p, q=None, *, two_sided=False, denominator="pvalue"):
    """HC's term at each of the sorted p-values, whose complements are q."""
    q = 1 - p if q is None else q
    n, i = p.size, np.arange(1, p.size + 1)
    spread = np.sqrt({"pvalue": p * q, "rank": i / n * (1 - i / n), "root": p}[denominator])

    def term(count):
        gap = np.where(p <= 0.5, count / n - p, q - (n - count) / n)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(gap == 0, 0, np.sqrt(n) * gap / spread)

    return np.maximum(term(i), -term(i - 1)) if two_sided else term(i)


def berk_jones_terms(p):
    """-log BetaCDF(p_(i); i, n - i + 1), as a sum of binomial terms where that underflows."""
    n, i = p.size, np.arange(1, p.size + 1)
    cdf = special.betainc(i, n - i + 1, p)
    with np.errstate(divide="ignore"):
        terms = -np.log(cdf)
    log_choose = special.gammaln(n + 1) - special.gammaln(i + 1) - special.gammaln(n - i + 1)
    for j in np.flatnonzero((cdf < 1e-250) & (p > 0)):
        k = i[j:]
        log_pmf = log_choose[j:] + k * np.log(p[j]) + (n - k) * np.log1p(-p[j])
        terms[j] = -np.logaddexp.reduce(log_pmf)
    return terms


def hc_of_orientations(score_x, score_y, a, b, *, two_sided):
    """T- and T+ of (42)-(43), from the scores theta'X and eta'Y and the survival function (39)."""
    contrast = np.abs(score_x - score_y) - np.abs(score_x + score_y)
    statistics = []
    for t in np.sort(contrast)[::-1], np.sort(-contrast)[::-1]:
        c = np.abs(t) / 2
        x_right, x_wrong = special.ndtr(a - c / a), special.ndtr(-a - c / a)
        y_right, y_wrong = special.ndtr(b - c / b), special.ndtr(-b - c / b)
        opposed, alike = (
            x_right * y_wrong + x_wrong * y_right,
            x_right * y_right + x_wrong * y_wrong,
        )
        # 1 - alike, without its cancellation
        short = special.ndtr(c / a - a) + x_right * special.ndtr(c / b - b) - x_wrong * y_wrong
        p, q = np.where(t >= 0, opposed, short), np.where(t >= 0, 1 - opposed, alike)
        statistics.append(hc_terms(p, q, two_sided=two_sided).max())
    return statistics
