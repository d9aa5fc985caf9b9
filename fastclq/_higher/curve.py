"""A tail at many statistics, from its values at a few hundred of them."""

from collections.abc import Callable

import numpy as np

from .._data.view import Floats

FIRST_NODES = 64  # so few statistics are never interpolated
MOST_BEND = 1e-3  # of the log tail from a straight line, at the middle of a gap
MOST_FALL = 0.5  # of the log tail across a gap: a step of the law could hide in a greater one


def tails_at(tail: Callable[[float], float], statistics: Floats) -> Floats:
    """`tail` of each statistic. Gaps between nodes are halved until its log is all but straight."""
    rising, places = np.unique(statistics, return_inverse=True)
    tails, known = np.empty(rising.size), np.zeros(rising.size, bool)
    nodes = np.linspace(0, rising.size - 1, min(rising.size, FIRST_NODES)).round().astype(int)
    low, high = nodes[:-1], nodes[1:]

    def between(at: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[Floats, Floats]:
        part = (rising[at] - rising[low]) / (rising[high] - rising[low])
        return part, tails[low] ** (1 - part) * tails[high] ** part

    def add(nodes: np.ndarray) -> None:
        tails[nodes], known[nodes] = [tail(value) for value in rising[nodes].tolist()], True

    add(nodes)
    with np.errstate(all="ignore"):  # a gap with an infinite end is never straight
        while (is_wide := high - low > 1).any():
            low, high = low[is_wide], high[is_wide]
            add(middle := (low + high) // 2)
            part, line = between(middle, low, high)
            is_straight = abs(tails[middle] - line) < 4 * part * (1 - part) * MOST_BEND * line
            is_open = ~is_straight | (tails[high] < np.exp(-MOST_FALL) * tails[low])
            low, high = np.r_[low[is_open], middle[is_open]], np.r_[middle[is_open], high[is_open]]
    if not known.all():
        nodes, others = np.flatnonzero(known), np.flatnonzero(~known)
        after = known.cumsum()[others]
        tails[others] = between(others, nodes[after - 1], nodes[after])[1]
    return tails[places].reshape(statistics.shape)
