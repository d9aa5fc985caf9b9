"""A table of a tail that fills itself in, where it is asked."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._data.view import Floats

CELLS = 8  # in each doubling of the statistic, and from 0 to 1
MOST_BEND = 2e-3  # of a cell's log tail, at its middle, from a straight line
MOST_FALL = 0.5  # of the log tail across a cell: a step of the law could hide in a greater one
MOST_HALVINGS = 12
MOST_STATISTIC = 1e300  # so that a cell's end is finite
MOST_CELLS = 2000  # that are remembered


class Cell(NamedTuple):
    """A stretch across which the log of the tail is a parabola."""

    start: float
    width: float
    first: float
    slope: float
    bend: float

    def at(self, statistic: float | Floats) -> float | Floats:
        part = (statistic - self.start) / self.width
        return self.first * np.exp(part * (self.slope + self.bend * (1 - part)))


class Curve:
    """A falling function, interpolated between its values at the ends and middles of cells.

    A cell is halved until the log is all but straight across it. Cells depend on the function
    alone, so an answer never depends on what was asked before.
    """

    def __init__(self, tail: Callable[[float], float]) -> None:
        self._tail = tail
        self._nodes: dict[float, float] = {}
        self._cells: dict[tuple[float, float], Cell | None] = {}

    def at(self, statistic: float) -> float:
        cell = self._cell(statistic)
        return self._tail(statistic) if cell is None else min(float(cell.at(statistic)), 1.0)

    def at_each(self, statistics: Floats) -> Floats:
        rising, places = np.unique(statistics, return_inverse=True)
        tails, done = np.empty(rising.size), 0
        while done < rising.size:
            lowest = float(rising[done])
            cell = self._cell(lowest)
            end = done + 1 if cell is None else int(rising.searchsorted(cell.start + cell.width))
            tails[done:end] = self._tail(lowest) if cell is None else cell.at(rising[done:end])
            done = end
        return np.minimum(tails, 1)[places].reshape(statistics.shape)

    def _cell(self, statistic: float) -> Cell | None:
        """None where the function is too rough to interpolate."""
        width = math.ldexp(0.5 / CELLS, max(math.frexp(statistic)[1], 1))
        for _ in range(MOST_HALVINGS if abs(statistic) < MOST_STATISTIC else 0):
            start = statistic // width * width
            try:
                cell = self._cells[start, width]
            except KeyError:
                cell = self._cells[start, width] = self._fit(start, width)
            if cell:
                return cell
            width /= 2
        return None

    def _fit(self, start: float, width: float) -> Cell | None:
        if len(self._cells) > MOST_CELLS:
            self._cells, self._nodes = {}, {}
        first = self._node(start)
        if first == 0:
            return Cell(start, width, 0.0, 0.0, 0.0)
        last = self._node(start + width)
        if last <= first * math.exp(-MOST_FALL):
            return None
        slope = math.log(last / first)
        bend = math.log(max(self._node(start + width / 2), last) / first) - slope / 2
        # A greater bend than a quarter of the slope would make the parabola turn back.
        is_straight = abs(bend) <= min(MOST_BEND, max(-slope / 4, 1e-9))
        return Cell(start, width, first, slope, 4 * bend) if is_straight else None

    def _node(self, statistic: float) -> float:
        tail = self._nodes.get(statistic)
        if tail is None:
            tail = self._nodes[statistic] = self._tail(statistic)
        return tail
