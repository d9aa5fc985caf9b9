"""What a decision rule returns."""

import math
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Decision:
    """A rule rejects the null hypothesis when its statistic exceeds its threshold.

    Attributes
    ----------
    statistic, threshold : float
    reject : bool

    Examples
    --------
    >>> Decision(3.0, 2.5).reject
    True
    """

    statistic: float
    threshold: float
    reject: bool = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "reject", self.statistic > self.threshold)


def hc_decision(statistic: float, n: int, delta: float) -> Decision:
    """Compare with sqrt(2 (1 + delta) log log n), as every HC rule with known means does."""
    if not 0 < delta < math.inf:
        raise ValueError(f"delta must lie in (0, inf); got {delta}")
    if n < 3:
        raise ValueError(f"the threshold needs log log n > 0, so at least 3 subjects; got {n}")
    return Decision(statistic, math.sqrt(2 * (1 + delta) * math.log(math.log(n))))
