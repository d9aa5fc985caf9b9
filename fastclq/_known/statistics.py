"""The three tests on the scores of known means, spread over blocks of subjects."""

from functools import partial, reduce

import numpy as np

from .. import _kernels
from .._data.view import Floats, row_blocks
from .._higher.supremum import search_blocks, search_passes
from .._higher.variant import is_two_sided
from .scores import Scores

RATIO_EFFORT = 8  # a subject's likelihood ratio takes as long as reading this many cells a view


def hc_named(alternative: str) -> str:
    """The kernels' name for a form of higher criticism. The others are "lr" and "bonferroni"."""
    return "two-sided hc" if is_two_sided(alternative) else "hc"


def known_test(test: str, scores: Scores) -> tuple[float, float]:
    """The statistic and its p-value."""
    return _kernels.conclusion(test, evidence(test, scores), scores.n, *scores.lengths)


def evidence(test: str, scores: Scores, *, check: bool = True) -> Floats:
    """The likelihood ratios' sums, or the two orientations' statistics: (42)-(43), or (46).

    The data are checked as by `Scores.map`.
    """
    of_block = partial(_kernels.block_evidence, test)
    if test == "lr":
        return reduce(np.add, scores.map(of_block, check=check, effort=RATIO_EFFORT))
    if test == "bonferroni":
        return reduce(np.maximum, scores.map(of_block, check=check))
    p, q, workers = scores.theta.weights.size, scores.eta.weights.size, scores.x.workers
    if scores.are_local and len(row_blocks(scores.n, max(p, q))) == 1:
        return scores.map(of_block, check=check)[0]
    plan = _kernels.Plan.for_contrasts(scores.n, *scores.lengths, test == "two-sided hc")
    if scores.are_local and p + q <= _kernels.MOST_COLUMNS_READ_TWICE:
        first, second = (partial(scores.map, check=does) for does in (check, False))
        found = search_passes(plan, first, second, workers)
    else:
        found = search_blocks(plan, scores.map(_kernels.contrasts, check=check), workers)
    return np.array([statistic for statistic, _ in found])
