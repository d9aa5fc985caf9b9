"""What a boundary's scores and their best fit show of how far the fit can be trusted."""

import math
from typing import NamedTuple

import numpy as np

from ._posterior import CONTAMINATION, CORRELATION, PEAK, SHAPE, SKEW, STEP, TAIL
from .mixture import Fit, Mixture, logistic
from .shapes import CONTAMINATED, NOT_NORMAL

LEAST_EXPECTED = 5  # the count in a bin from which chi-square holds


class Features(NamedTuple):
    """The inputs of the calibration. None changes if the views or their clusters are exchanged."""

    log_subjects: float
    log_smaller_cluster: float
    closeness: float  # one over the separation, in the view where that is lower
    other_closeness: float
    fewness_of_columns: float
    log_set_aside: float
    point_mass: float  # the share of the fullest bin, in the view where that is higher
    other_point_mass: float
    log_spread_ratio: float
    # Subjects on their cluster's far side, so many spreads out; and so far from both, between them.
    log_beyond_2: float
    log_beyond_3: float
    log_beyond_5: float
    log_beyond_other_cluster: float
    log_between: float
    # In spreads, the three subjects furthest out on the far sides; and a view's shorter far side.
    log_farthest: float
    log_second_farthest: float
    log_third_farthest: float
    log_shorter_side: float
    tail: float
    smooth_tail: float
    peak: float
    skew: float
    common_skew: float  # both clusters lean one way, which discordance cannot cause
    facing_skew: float
    inner_steps: float
    outer_steps: float
    correlation: float
    log_outliers: float
    contamination_gain: float
    bending_gain: float  # of the smooth family over normal clusters
    log_bending: float  # the squared size of its bends, under the prior
    log_misfit: float
    log_opposite: float
    log_smooth_discordant: float
    log_discordant: float
    discordant_of_opposite: float
    standing_out: float  # the chance that a lone discordant subject would
    log_overlap: float  # the discordant subjects it takes for the clearest quarter to stand out


def describe(
    mixture: Mixture,
    best: Fit,
    smooth: Fit,
    gains: tuple[float, float],
    columns: float,
    set_aside: int,
) -> Features:
    """`gains` are in log posterior: by the contamination, and by the smooth family's bends."""
    n, axes, laws = mixture.n, mixture.axes, best.laws
    shapes, shared = best.shapes.T.tolist(), best.parameters.tolist()
    x0, x1, y0, y1 = shapes[SKEW]
    steps = [sum(margins) / 4 for margins in shapes[STEP:]]
    middle = (SHAPE - STEP) // 2
    bends = [steps[middle + k] - steps[middle - 1 - k] for k in range(middle)]
    closeness = sorted(1 / max(axis.separation, 1) for axis in axes)
    masses = sorted(int(total.max()) / n for total in mixture.totals)
    spreads = [sorted(side.spread for side in axis.sides) for axis in axes]
    levels = np.minimum(np.maximum(32 * laws.log_ratio + 0.5, 0), 1000).astype(np.intp)
    passed = np.bincount(levels, laws.discordant).cumsum()
    ends = [axis.farthest(rank) for rank in range(3) for axis in axes]
    farthest = sorted((math.log(max(end, 1)) for pair in ends for end in pair), reverse=True)

    effects = smooth.point[CONTAMINATED.stop : NOT_NORMAL.stop]

    def beyond(spreads: float) -> float:
        return math.log1p(max(sum(axis.count_far(spreads) for axis in axes), 0))

    return Features(
        log_subjects=math.log(n),
        log_smaller_cluster=math.log1p(min(side.size for axis in axes for side in axis.sides)),
        closeness=closeness[1],
        other_closeness=closeness[0],
        fewness_of_columns=1 / math.sqrt(columns),
        log_set_aside=math.log1p(set_aside),
        point_mass=masses[1],
        other_point_mass=masses[0],
        log_spread_ratio=max(math.log(wide / narrow) for narrow, wide in spreads),
        log_beyond_2=beyond(2) - math.log(n),
        log_beyond_3=beyond(3),
        log_beyond_5=beyond(5),
        log_beyond_other_cluster=math.log1p(
            max(sum(axis.count_far(axis.separation - 2) for axis in axes), 0)
        ),
        log_between=math.log1p(sum(axis.count_between(3) for axis in axes)),
        log_farthest=farthest[0],
        log_second_farthest=farthest[1],
        log_third_farthest=farthest[2],
        log_shorter_side=math.log(max(min(ends[0]), min(ends[1]), 1)),
        tail=sum(shapes[TAIL]) / 4,
        smooth_tail=sum(smooth.shapes[:, TAIL].tolist()) / 4,
        peak=sum(shapes[PEAK]) / 4,
        skew=math.hypot(x0, x1, y0, y1) / 2,
        common_skew=(abs(x0 + x1) + abs(y0 + y1)) / 4,
        facing_skew=(x0 - x1 + y0 - y1) / 4,
        inner_steps=bends[0] + bends[1],
        outer_steps=bends[2] + bends[3],
        correlation=(shared[CORRELATION] + shared[CORRELATION + 1]) / 2,
        log_outliers=math.log1p(n * sum(root * root for root in shapes[CONTAMINATION]) / 2),
        contamination_gain=math.asinh(min(gains[0], n) / 2),
        bending_gain=math.asinh(min(gains[1], n) / 2),
        log_bending=math.log1p(effects @ effects),
        log_misfit=math.log(_misfit(mixture, best)),
        log_opposite=math.log1p(mixture.opposite),
        log_smooth_discordant=math.log1p(n * smooth.share),
        log_discordant=math.log1p(n * best.share),
        discordant_of_opposite=n * best.share / (mixture.opposite + 1),
        standing_out=float((laws.discordant * logistic(laws.log_ratio - math.log(n))).sum()),
        log_overlap=math.log1p(n * math.exp(-passed.searchsorted(0.75 * passed[-1]) / 32)),
    )


def _misfit(mixture: Mixture, fit: Fit) -> float:
    """How badly the fit misses each view's own histogram: about 1 if only by chance."""
    expected = mixture.expected(fit)
    fitted = np.concatenate([expected.sum(axis=1), expected.sum(axis=0)])
    errors = (np.sqrt(np.concatenate(mixture.totals)) - np.sqrt(fitted))[fitted > LEAST_EXPECTED]
    return float(4 * errors @ errors + 1) / (len(errors) + 1)
