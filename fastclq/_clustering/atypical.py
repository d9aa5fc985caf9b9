"""Rows that belong to no cluster, whatever their place along the boundaries.

A row's remoteness is the sum of its squared gaps from its cluster's centre, each in that column's
spread, and the largest of them. The fences follow the tail of the view's own rows, so heavy-tailed
noise moves them out. Rows with a remote zero have no say in that: dropouts are faults, not noise.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from ._laws import COMMON_ZEROS, column_laws
from ._remoteness import causes, remoteness, ways_to_others
from .sample import Sample

CAUSES = ("failed", "far out")
FALSE_FLAGS = 0.01  # the chance that a fence flags anyone in a Gaussian view
TAIL_LEVEL = 0.85  # the fences extend the step from the median row to this quantile,
MEDIAN_Z, TAIL_Z = 0.674, 1.440  # as they would for z^2, the longest-tailed Gaussian remoteness
MOST_FLAGGED, FEW_FLAGGED = 0.005, 3  # a greater share and number beyond a fence are a long tail,
PLAINLY = 4  # unless they are twice as far out
FEWEST_SOUND = 0.25  # dropouts that spare fewer of the rows are ordinary values


@dataclass(frozen=True)
class Typical:
    """What the rows of each cluster look like."""

    laws: Floats  # each cluster's centres, inverse scales and discounts
    fences: Floats  # for the sum of squared gaps, and the largest
    empty_fails: bool  # whether a row of zeros is beyond belief, even where it is near a centre
    drops_out: bool = False  # whether some remote zeros are so plainly dropouts that all must be
    constant_fails: bool = False  # whether rows of one value are, unless that is their centre
    _ways: dict[int, Floats] = field(default_factory=dict)

    def beyond(self, found: Floats) -> NDArray[np.bool_]:
        return np.asarray((found[0] > self.fences[0]) | (found[1] > self.fences[1]))

    def along(self, code: int) -> Floats:
        if code not in self._ways:
            self._ways[code] = ways_to_others(self.laws, code)
        return self._ways[code]


def learn_typical(sample: Sample, n: int) -> tuple[Typical, Floats]:
    """For a view of n subjects; and the remoteness of the sample's rows."""
    from statistics import NormalDist

    rows, width = sample.cells.shape
    typical = Typical(column_laws(sample.cells, sample.sizes), np.empty(2), False)
    found = remoteness(typical, sample.cells, sample.codes)
    empty, sound = found[3] == width, found[2] == 0
    sound |= np.count_nonzero(sound) < FEWEST_SOUND * rows
    ordered = np.sort(found[:2, sound])
    count = ordered.shape[1]
    median, tail = ordered[:, count // 2], ordered[:, round(TAIL_LEVEL * (count - 1))]

    one, every = (-NormalDist().inv_cdf(FALSE_FLAGS / (2 * n * k)) for k in (1, width))
    # Estimated spreads lengthen Gaussian tails, about as Student's t on half of the rows does.
    one, every = (z * (1 + (z * z + 1) / (2 * rows)) for z in (one, every))
    steps = (one**2 - TAIL_Z**2) / (TAIL_Z**2 - MEDIAN_Z**2)
    # Neither fence is nearer than that of independent Gaussian columns.
    gaussian = (math.sqrt(width - 1) + one) ** 2, every**2
    typical = replace(typical, fences=np.maximum(tail + steps * (tail - median), gaussian))
    outside, few = typical.beyond(found) & sound, max(int(MOST_FLAGGED * count), FEW_FLAGGED)
    # A tail thins out. If more rows lie beyond the fence than just inside, they are a kind apart.
    inside, beyond = np.diff(
        ordered[0].searchsorted(typical.fences[0] * np.array([1 / 2, 1, PLAINLY]))
    )
    if np.count_nonzero(outside) > few and beyond <= inside + FEW_FLAGGED:
        crowd = remoteness(typical, sample.cells[outside])[:2]
        crowd[crowd > PLAINLY * typical.fences[:, None]] = 0
        typical = replace(typical, fences=np.maximum(typical.fences, np.sort(crowd)[:, -1 - few]))

    plain = np.count_nonzero(typical.beyond(found) & ~sound & ~empty)
    typical = replace(typical, drops_out=bool(width > 1 and plain > few))
    if width > 1 and np.count_nonzero(empty) <= COMMON_ZEROS * rows:
        zeros = np.sort(found[3, ~empty])
        share = max(zeros.sum() / len(zeros), zeros[int(TAIL_LEVEL * len(zeros))]) / width
        typical = replace(typical, empty_fails=bool(n * share**width < FALSE_FLAGS))
    return replace(typical, constant_fails=_too_many_constant(sample.cells, found[0] > 0)), found


def _too_many_constant(cells: Floats, off_centre: NDArray[np.bool_]) -> bool:
    """Whether rows of one value, as from a respondent who ticks one box throughout, are more than
    the likeness of the other rows' cells would give, by a bound on Poisson's tail.
    """
    width = cells.shape[1]
    if width < 3 or not (cells[:, 0] == cells[:, -1]).any():
        return False
    alike = np.count_nonzero(cells[:, 1:] == cells[:, :1], axis=1) / (width - 1)
    count = int(np.count_nonzero((alike == 1) & off_centre))
    expected = (alike[alike < 1] ** (width - 1)).sum() + 1e-300
    if expected > MOST_FLAGGED * len(cells):
        return False  # the columns go together, and the constant rows hide how closely
    return count * math.log(expected) - math.lgamma(count + 1) < math.log(FALSE_FLAGS)


def without_atypical(
    sample: Sample, typical: Typical, found: Floats
) -> tuple[Sample, NDArray[np.bool_]]:
    """The rest of the sample, which uses it up, and which of those rows are near the cluster that
    they are coded as.
    """
    near = ~typical.beyond(found)
    kept = sample.with_majorities(causes(typical, sample.cells, sample.codes, found) == 0)
    return sample if kept.all() else sample.cut_down(kept), near[kept]
