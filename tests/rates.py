"""A check of a simulated rate that can fail."""

from scipy import stats


def assert_at_most(events, bound):
    """Fail if the rate is above its bound with 99.9% confidence.

    Also fail if the draws are too few for that to happen, nine times in ten, at twice the bound.
    """
    limit = stats.binom.isf(1e-3, len(events), bound)
    assert stats.binom.sf(limit, len(events), min(2 * bound, 1)) > 0.9, "too few draws"
    assert sum(events) <= limit, f"{sum(events)} of {len(events)}, where {bound} is the bound"
