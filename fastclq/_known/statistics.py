"""The three tests on the scores of known means."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from .. import _kernels
from .._data.blocks import readable
from .._data.inputs import is_plain
from .._data.view import BLOCK_CELLS, row_blocks
from .._higher.supremum import search_blocks, search_passes
from .._results import TestResult
from .means import Mean, known_mean
from .scores import Scores

RATIO_EFFORT = 8  # a subject's likelihood ratio takes as long as reading this many cells a view


def small_known(test: str, x: Any, y: Any, theta: Mean, eta: Mean) -> TestResult | None:
    """The result of the functions below for two arrays of one block, on which setting up `Scores`
    can take longer than the test. None for any other input, and for any fault in the data.
    """
    if not (is_plain(x) and is_plain(y) and len(x) == len(y)):
        return None
    if max(x.size, y.size, len(x) * RATIO_EFFORT if test == "lr" else 0) > BLOCK_CELLS:
        return None
    means = known_mean(theta, "theta"), known_mean(eta, "eta")
    x, y = x.reshape(len(x), -1), y.reshape(len(x), -1)
    if x.shape[1] != means[0].weights.size or y.shape[1] != means[1].weights.size:
        return None
    found = _kernels.test_block(test, _kernels.ScoreBlock(readable(x), readable(y), *means, True))
    return TestResult(*found) if found else None


def lr_known(scores: Scores) -> TestResult:
    """The likelihood ratio test of a discordant share of 0 or 1 against any other."""
    blocks = scores.map(_kernels.ratio_sums, effort=RATIO_EFFORT)
    statistic = _kernels.lr_statistic(functools.reduce(operator.iadd, blocks))
    pvalue = _kernels.lr_pvalue(statistic, scores.n, *scores.lengths)
    return TestResult(statistic, pvalue, scores.n)


def bonferroni_known(scores: Scores) -> TestResult:
    """The left side of (46), with the exact tail of the true orientation's maximum."""
    statistic = min(map(max, zip(*scores.map(_kernels.largest_contrasts), strict=True)))
    pvalue = _kernels.bonferroni_pvalue(statistic, scores.n, *scores.lengths)
    return TestResult(statistic, pvalue, scores.n)


def hc_known(scores: Scores, two_sided: bool) -> TestResult:
    """min(T-, T+) of (42)-(44), or its one-sided form, with the larger orientation's p-value."""
    statistic = min(hc_orientations(scores, two_sided))
    pvalue = _kernels.tabulated_tail(statistic, scores.n, True, two_sided)
    return TestResult(statistic, pvalue, scores.n)


def hc_orientations(scores: Scores, two_sided: bool, *, check: bool = True) -> list[float]:
    """T- and T+. The data are checked as by `Scores.map`."""
    plan = _kernels.Plan.for_contrasts(scores.n, *scores.lengths, two_sided)
    p, q, workers = scores.x.p, scores.y.p, scores.x.workers
    if scores.are_local and len(row_blocks(scores.n, max(p, q))) == 1:
        return scores.map(plan.run_contrasts, check=check)[0]
    if scores.are_local and p + q <= _kernels.MOST_COLUMNS_READ_TWICE:
        first, second = (functools.partial(scores.map, check=does) for does in (check, False))
        found = search_passes(plan, first, second, workers)
    else:
        found = search_blocks(plan, scores.map(_kernels.contrasts, check=check), workers)
    return [statistic for statistic, _ in found]


KNOWN_TESTS: dict[str, Callable[[Scores], TestResult]] = {
    "lr": lr_known,
    "bonferroni": bonferroni_known,
    "hc": functools.partial(hc_known, two_sided=False),
    "two-sided hc": functools.partial(hc_known, two_sided=True),
}
