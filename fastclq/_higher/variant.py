"""The options that choose a variant of higher criticism or Berk-Jones, checked once."""

from numbers import Real
from typing import Any, NamedTuple

MOST_PVALUES = 10**12


class Variant(NamedTuple):
    """Which terms a statistic of n sorted p-values maximises over.

    Rank i counts if `first <= i <= last` and p_(i) >= `min_pvalue`; if none does, the statistic is
    -inf. Its HC term is sqrt(n) (i/n - p_(i)) / sqrt(u (1 - u)), where u is i/n if `by_rank` and
    otherwise p_(i). `two_sided` adds the term with p_(i) - (i - 1)/n above the same denominator.
    """

    n: int
    first: int
    last: int
    two_sided: bool = False
    min_pvalue: float = 0.0
    by_rank: bool = False

    @property
    def is_standard(self) -> bool:
        """Whether every p-value counts, with the 2004 denominator, on one side or two."""
        return (self.first, self.last, self.min_pvalue, self.by_rank) == (1, self.n, 0, False)


def as_variant(
    n: int,
    *,
    alternative: str = "greater",
    ranks: tuple[int, int] | None = None,
    gamma: float | None = None,
    min_pvalue: float = 0.0,
    denominator: str = "pvalue",
) -> Variant:
    """Check the options of a statistic of n p-values."""
    if not _is_whole(n, 1, MOST_PVALUES):
        raise ValueError(f"n must be a whole number from 1 to 1e12; got {n!r}")
    two_sided = is_two_sided(alternative)
    if denominator not in ("pvalue", "rank"):
        raise ValueError(f"denominator must be 'pvalue' or 'rank'; got {denominator!r}")
    if not (_is_between(min_pvalue, 0, 1) and min_pvalue < 1):
        raise ValueError(f"min_pvalue must be at least 0 and below 1; got {min_pvalue!r}")
    n = int(n)
    first, last = _rank_range(n, ranks, gamma)
    by_rank = denominator == "rank"
    if by_rank:
        if first == n:
            raise ValueError(
                f"denominator='rank' is zero at rank n = {n}, the only rank here. "
                "Use denominator='pvalue'"
            )
        last = min(last, n - 1)
    return Variant(n, first, last, two_sided, float(min_pvalue), by_rank)


def is_two_sided(alternative: str) -> bool:
    if alternative not in ("greater", "two-sided"):
        raise ValueError(f"alternative must be 'greater' or 'two-sided'; got {alternative!r}")
    return alternative == "two-sided"


def _rank_range(n: int, ranks: Any, gamma: float | None) -> tuple[int, int]:
    if gamma is not None:
        if ranks is not None:
            raise ValueError("ranks and gamma both choose the ranks: give only one")
        if not (_is_between(gamma, 0, 1) and gamma > 0):
            raise ValueError(f"gamma must be above 0 and at most 1; got {gamma!r}")
        return 1, max(1, int(float(gamma) * n + 0.5))
    if ranks is None:
        return 1, n
    try:
        first, last = ranks
    except (TypeError, ValueError):
        first = last = None
    if not (_is_whole(first, 1, n) and _is_whole(last, first, n)):
        raise ValueError(
            f"ranks must be whole numbers (first, last) with 1 <= first <= last <= {n}; "
            f"got {ranks!r}"
        )
    return int(first), int(last)


def _is_between(value: Any, low: float, high: float) -> bool:
    return isinstance(value, (int, float, Real)) and low <= float(value) <= high


def _is_whole(value: Any, low: int, high: int) -> bool:
    return _is_between(value, low, high) and value == int(value)
