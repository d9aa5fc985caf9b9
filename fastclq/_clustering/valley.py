"""Whether scores along one line show two clusters."""

import math
from typing import NamedTuple

import numpy as np

from .._data.view import Floats
from . import _valley

# Windows' half widths, in 80ths of the span of the scores, each with a multiplicity penalty:
# narrow windows fit in more places, so they find more dips by chance.
WINDOWS = np.array([[4, 0.7], [6, 0.3], [9, 0], [13, 0]])
OUTER = 0.02  # the share at either end that the span leaves out, so that outliers do not set it
FEW = 3.5  # a cluster of under that share is sought in a span that leaves out this many subjects
RARE_PENALTY = 0.7
SHOULDERS = 0.1, 0.2  # their standard deviations, in half widths of the flat top


class Valley(NamedTuple):
    """The window that holds fewest subjects against an equal window on either side.

    A density with one mode has no such window, however skewed or heavy-tailed it is.
    """

    place: float
    depth: float  # in standard errors
    separation: float  # between the two sides, in their standard deviations
    smaller: int  # the subjects on the smaller side


def deepest_valley(rising: Floats) -> Valley:
    n = len(rising)
    place, depth = _valley.deepest_window(rising, OUTER, WINDOWS)
    if n * OUTER > 2 * FEW:
        rare = _valley.deepest_window(rising, FEW / n, WINDOWS)
        if rare[1] - RARE_PENALTY > depth:
            place, depth = rare[0], rare[1] - RARE_PENALTY
    lower, separation = _valley.sides(rising, place)
    return Valley(place, depth, separation, min(lower, n - lower))


def flatness(rising: Floats, place: float) -> float:
    """The log likelihood ratio of one flat top to a normal or uniform law either side of `place`.

    The top ends abruptly, or in normal shoulders.
    """
    n, scores = len(rising), (rising - rising.mean()) / rising.std()
    bells = np.full(n, 1e-300)
    for side in np.split(scores, [rising.searchsorted(place)]):
        spread = side.std() + 1e-9
        bells += len(side) / n / spread * np.exp(-0.5 * ((scores - side.mean()) / spread) ** 2)
    root = math.sqrt(2 * math.pi)
    flat = [-math.log(scores[-1] - scores[0])]
    for shoulder in SHOULDERS:
        area = 2 + shoulder * root
        half = (area / (2 / 3 + shoulder * (root * (1 + shoulder**2) + 4 * shoulder))) ** 0.5
        beyond = np.maximum(np.abs(scores) - half, 0) / (shoulder * half)
        flat.append(-0.5 * np.square(beyond).mean() - math.log(area * half))
    # Of one uniform law, the widest gap exceeds log n + 3 mean gaps once in twenty times.
    holed = flat[0] + np.diff(scores).max() / np.ptp(scores) - (math.log(n) + 3) / n
    return n * float(max(flat) - max(np.log(bells / root).mean(), holed))
