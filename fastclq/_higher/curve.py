"""A table of a tail that fills itself in, where it is asked."""

import math
from collections.abc import Callable

CELLS = 8  # in each doubling of the statistic, and from 0 to 1
MOST_BEND = 2e-3  # of a cell's log tail, at its middle, from a straight line
MOST_FALL = 0.5  # of the log tail across a cell: a step of the law could hide in a greater one
MOST_HALVINGS = 12
MOST_STATISTIC = 1e300  # so that a cell's end is finite
MOST_CELLS = 2000  # that are remembered

Parabola = tuple[float, float, float]  # the tail at a cell's start, and two terms of its log


class Curve:
    """A falling function, interpolated between its values at the ends and middles of cells.

    A cell is halved until the log is all but straight across it. Cells depend on the function
    alone, so an answer never depends on what was asked before.
    """

    def __init__(self, tail: Callable[[float], float]) -> None:
        self._tail = tail
        self._nodes: dict[float, float] = {}
        self._cells: dict[tuple[float, float], Parabola | None] = {}

    def at(self, statistic: float) -> float:
        if not abs(statistic) < MOST_STATISTIC:
            return self._tail(statistic)
        width = math.ldexp(0.5 / CELLS, max(math.frexp(statistic)[1], 1))
        for _ in range(MOST_HALVINGS):
            start = statistic // width * width
            try:
                parabola = self._cells[start, width]
            except KeyError:
                parabola = self._cells[start, width] = self._fit(start, width)
            if parabola:
                tail, slope, bend = parabola
                part = (statistic - start) / width
                return min(tail * math.exp(part * (slope + bend * (1 - part))), 1.0)
            width /= 2
        return self._tail(statistic)

    def _fit(self, start: float, width: float) -> Parabola | None:
        if len(self._cells) > MOST_CELLS:
            self._cells, self._nodes = {}, {}
        first = self._node(start)
        if first == 0:
            return 0.0, 0.0, 0.0
        last = self._node(start + width)
        if last <= first * math.exp(-MOST_FALL):
            return None
        slope = math.log(last / first)
        bend = math.log(max(self._node(start + width / 2), last) / first) - slope / 2
        # A greater bend than a quarter of the slope would make the parabola turn back.
        is_straight = abs(bend) <= min(MOST_BEND, max(-slope / 4, 1e-9))
        return (first, slope, 4 * bend) if is_straight else None

    def _node(self, statistic: float) -> float:
        tail = self._nodes.get(statistic)
        if tail is None:
            tail = self._nodes[statistic] = self._tail(statistic)
        return tail
