"""How far an estimated mean may be off, and when a test can take it as exact all the same.

studies/estimates.py measures the false alarms at these limits.
"""

import math

from .means import KnownMean

# A test of n subjects sees a shift of its scores by about 1 / sqrt(n) standard deviations. An
# error of up to this share of that leaves its level nearly as it is.
UNSEEN_ERROR = 0.7
# Clusters are far apart for the likelihood ratio if, with the means off by this many errors, its
# statistic is above zero with less than this chance.
WORST_ERRORS, RARE = 3, 1e-3
# Noise that is wider along theta than across it, by this share and this many standard errors,
# contradicts the model.
WIDER, STANDARD_ERRORS = 0.1, 3


def estimate_error(n: int, p: int, length: float, proportion: float, spread: float) -> float:
    """The `error` of a mean that was estimated from n subjects in p columns.

    `spread` is the clusters' standard deviation along it, among those subjects. That and its
    `length` are in units of the estimated noise.
    """
    if length == 0:
        return math.inf
    # Each cluster's mean errs as any mean does, and far more once the clusters overlap.
    overlap = 1 + length**-3
    sampling = overlap / math.sqrt(n * min(proportion, 1 - proportion))
    # In a spiked covariance, the leading eigenvector misses theta by a known angle. New subjects
    # lie nearer the centre for it, and those that it was fitted to spread more widely.
    signal, ratio = 4 * proportion * (1 - proportion) * length**2, (p - 1) / n
    cosine = math.sqrt(max(1 - ratio / signal**2, 0) / (1 + ratio / signal))
    excess = spread / (1 + ratio / signal) - 1
    if excess > WIDER + STANDARD_ERRORS * overlap / math.sqrt(2 * n):
        return math.inf
    return sampling + length * (1 - cosine) + abs(excess)


def refuse_misfit(mean: KnownMean, advice: str) -> None:
    if mean.error == math.inf:
        raise ValueError(
            f"{mean.name} was estimated from data that contradict the model: they spread far more "
            f"along it than two clusters with isotropic noise would. {advice}"
        )


def most_subjects(theta: KnownMean, eta: KnownMean) -> float:
    """Up to so many subjects, no test sees the means' errors."""
    error = max(theta.error, eta.error)
    return (UNSEEN_ERROR / error) ** 2 if error > 1e-100 else math.inf


def are_exact_enough(test: str, n: int, theta: KnownMean, eta: KnownMean) -> bool:
    return n <= most_subjects(theta, eta) or (
        test == "lr" and n * (_lone_chance(n, theta) + _lone_chance(n, eta)) < RARE
    )


def _lone_chance(n: int, mean: KnownMean) -> float:
    """That a subject lies so far past the boundary that its likelihood ratio reaches n."""
    distance = mean.length + math.log(n) / (2 * mean.length)
    worst = WORST_ERRORS * mean.error
    # Half of it for the noise level: a spread errs half as much as one cluster's mean.
    return math.erfc(max(distance - worst, 0) / (1 + worst / 2) / math.sqrt(2)) / 2
