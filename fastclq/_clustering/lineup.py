"""Choose the rows among which clusters are sought. Their order, sign and units play no part."""

import math
from typing import Any

import numpy as np

from .._data.view import Floats
from .._linalg.space import Space
from . import _survey
from ._valley import deepest_valley
from .clustering import Subjects

FAR_SHARE = 100  # the far rows that are looked at, times the share of rows in the sample
FAR_DEPTH = 3.0  # of the valley that sets some of them apart, in standard errors
FAR_ROWS = 64  # the most of those that join the sample
SYMMETRIC = 1e-6  # a third moment this small may be rounding, so the mean chooses the sign


class Lineup:
    """The rows' places along an arbitrary direction, which puts equal rows side by side.

    `sign` is 1 for one of a view and its negative, and -1 for the other. The places are those of
    the view times `sign`, and so the same for both.
    """

    def __init__(self, space: Space) -> None:
        mean, variance = space.moments.mean, space.moments.variance
        direction = arbitrary_direction(space.view.p) * space.standardising
        # A rare group may stand out in a column's own units, or in those that the columns share.
        columns = mean, direction, space.standardising**2 + space.varying / variance.mean()

        def survey(block: Any, _: slice) -> Floats:
            if isinstance(block, np.ndarray):
                return _survey.survey(block, *columns)
            return _survey.survey_sparse(block.data, block.indices, block.indptr, *columns)

        places, self._distances = np.hstack(space.raw.map(survey))
        skew = np.einsum("i,i,i", places, places, places) / len(places)
        self.sign = 1 if skew + SYMMETRIC * math.tanh(mean @ direction) >= 0 else -1
        places *= self.sign
        if space.present is not None:
            places += space.over_missing(arbitrary_direction(space.view.p))
        self.places = places

    def take(self, size: int) -> Subjects:
        """About `size` rows, evenly spaced in the order, with any rare distant group among them."""
        if len(self.places) <= size:
            return self.places.argsort()
        rows = at_even_steps(self.places, size)
        far = self._far_rows(rows)
        return np.concatenate([rows[~np.isin(rows, far)], far]) if len(far) else rows

    def _far_rows(self, sample: Subjects) -> Subjects:
        """Some of the rows that a valley in the distance from the mean sets apart from the rest."""
        rank = max(len(sample) - FAR_SHARE, 0)
        tail = self._distances > max(np.partition(self._distances[sample], rank)[rank], 0)
        rising = np.sqrt(np.sort(self._distances[tail]))
        place, depth = deepest_valley(rising) if len(rising) else (0, 0)
        if depth < FAR_DEPTH:
            return sample[:0]
        far = np.flatnonzero(self._distances > place**2)
        return far[at_even_steps(self.places[far], min(len(far), FAR_ROWS))]


def arbitrary_direction(width: int) -> Floats:
    """No whole multiples of these weights cancel, so only equal rows tie along them."""
    return np.cos(np.arange(1.0, width + 1))


def at_even_steps(places: Floats, count: int) -> Subjects:
    """`places.argsort()` at the middle of each of `count` equal stretches, without its cost."""
    chosen = np.sort(places)[(2 * np.arange(count) + 1) * len(places) // (2 * count)]
    # Two bytes of a number rule out most rows. Any two would do but the sign's, as -0 equals 0.
    seen = np.zeros(2**16, bool)
    seen[chosen.view(np.uint16)[2::4]] = True
    rows = np.flatnonzero(seen[places.view(np.uint16)[2::4]])
    rows = rows[places[rows].argsort()]
    repeats = np.arange(count) - chosen.searchsorted(chosen)
    return rows[places[rows].searchsorted(chosen) + repeats]
