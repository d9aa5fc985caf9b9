"""One test, share and interval from those of several boundaries."""

import math
from collections.abc import Sequence
from statistics import NormalDist

Z = 1.96  # for 95% limits
# Under the null hypothesis most boundaries have p = 1, and only smaller p-values are calibrated.
TRUNCATION = 0.2
UNSEEN = 3  # the discordant subjects that cannot be ruled out when none is seen


def pooled_pvalue(pvalues: Sequence[float], tests: int) -> float:
    """The truncated product: that of the p-values under TRUNCATION.

    `tests` counts the boundaries, with those that had nothing to test.
    """
    if tests == 1:
        return min(pvalues, default=1.0)
    excess = sum(math.log(TRUNCATION / max(p, 1e-300)) for p in pvalues if p < TRUNCATION)
    if excess == 0:
        return 1.0
    # The excess is a sum of k standard exponentials, for a binomial k.
    total = gamma_tail = 0.0
    for k in range(1, tests + 1):
        gamma_tail += math.exp((k - 1) * math.log(excess) - excess - math.lgamma(k))
        ways = math.lgamma(tests + 1) - math.lgamma(k + 1) - math.lgamma(tests - k + 1)
        chance = math.exp(ways + k * math.log(TRUNCATION) + (tests - k) * math.log1p(-TRUNCATION))
        total += chance * gamma_tail
    return min(total, 1.0)


def pooled_limits(
    counts: Sequence[float], limits: Sequence[tuple[float, float]], unfitted: bool
) -> tuple[float, float]:
    """For the sum of the counts. Their distances from their upper limits add as squares.

    No count can be below zero, so each is too high on average, and the lower limits just add.
    """
    above = [high - count for count, (_, high) in zip(counts, limits, strict=True)]
    return sum(low for low, _ in limits), sum(counts) + math.hypot(*above, UNSEEN * unfitted)


def pvalue_from_limit(count: float, low: float, allowed: float) -> float:
    """That at most `allowed` subjects are discordant. A count's root is close to normal."""
    if count <= allowed:
        return 1.0
    error = max(math.sqrt(count) - math.sqrt(max(low, 0)), 1e-9) / Z
    return NormalDist().cdf((math.sqrt(allowed) - math.sqrt(count)) / error)
