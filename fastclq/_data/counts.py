"""Raw counts: scale each subject's by its depth, and take logs."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import blocks
from .blocks import Floats
from .tally import WIDE, are_counts, leaves_scale, may_be_counts, tally
from .view import View

PSEUDO_COUNT = 1.0
# Two groups of depths this many standard deviations apart are a split. Cutting one normal in two
# gives 2.7, and a flat law 3.5.
SPLIT_SEPARATION = 4.0
SPLIT_SHARE = 0.05  # fewer subjects than this at another depth are failed samples


def normalized(view: View, normalize: str | bool) -> tuple[View, str]:
    """The view to cluster, and a sentence that says what was done to it, if anything."""
    if not isinstance(normalize, bool | np.bool_) and not (
        isinstance(normalize, str) and normalize == "auto"
    ):
        raise ValueError(f"normalize must be 'auto', True or False; got {normalize!r}")
    auto = isinstance(normalize, str)
    if not normalize or view.categories is not None or (auto and not may_be_counts(view)):
        return view, ""
    summed = view.without_repeats()
    if auto and not leaves_scale(summed):
        return view, ""
    found = tally(summed)
    if auto and not are_counts(found):
        return view, ""
    if not (found.is_nonnegative and view.p > 1 and found.positive):
        raise ValueError(
            f"normalize=True needs counts in two or more columns, finite, not negative and not all "
            f"zero, which {view.name} does not hold. With normalize='auto' it is left as it is"
        )
    shares = found.means / found.means.sum()
    depths = np.concatenate(summed.map(lambda block, _: _depths(shares, block)))
    depths = depths[depths > 0]
    # Among a few columns the total can be the very thing that differs. Among many, it is the
    # sequencing, and two batches at different depths must not become clusters.
    if auto and view.p < WIDE and _is_split(depths):
        return summed.transformed(partial(_logs, 1 / PSEUDO_COUNT)), (
            f"{view.name} holds raw counts, whose logs were taken. They were not scaled by each "
            "subject's total, because the totals form two groups."
        )
    depth = float(np.median(depths))
    return summed.transformed(partial(_scaled_logs, depth, shares)), (
        f"{view.name} holds raw counts: each subject's were scaled to the median total, "
        f"{depth:,.0f}, and their logs taken."
    )


def _depths(shares: Floats, block: Any) -> Floats:
    """Each row's total, with a missing cell taken to hold its column's usual share of it."""
    totals = blocks.project(block, np.ones(len(shares)))
    if np.isnan(totals).any():
        seen = 1 - blocks.over_gaps(block, shares)
        totals = blocks.project(blocks.filled(block, 0 * shares), np.ones(len(shares)))
        totals /= np.where(totals > 0, seen, 1)
    return totals


def _scaled_logs(depth: float, shares: Floats, block: Any) -> Any:
    totals = _depths(shares, block)
    factors = depth / PSEUDO_COUNT / np.where(totals > 0, totals, 1)
    is_dense = isinstance(block, np.ndarray)
    return _logs(factors[:, None] if is_dense else factors.repeat(np.diff(block.indptr)), block)


def _logs(factors: float | Floats, block: Any) -> Any:
    """log(1 + factor * count) in float32, which is far finer than any count's own noise."""

    def logs(counts: NDArray[Any], _: object) -> NDArray[np.float32]:
        values = np.multiply(counts, np.float32(factors), dtype=np.float32)
        values += 1  # NumPy vectorises log on more processors than log1p
        return np.log(values, out=values)

    return blocks.each_cell(block, logs)


def _is_split(depths: Floats) -> bool:
    """Whether the log depths fall in two groups, at the cut that leaves the least variance."""
    logs = np.sort(np.log(depths))
    logs -= logs.mean()
    below = np.arange(1, len(logs)) / len(logs)
    balance = below * (1 - below)
    gaps = logs.cumsum()[:-1] / len(logs) / balance
    between = np.where(abs(below - 0.5) <= 0.5 - SPLIT_SHARE, balance * gaps**2, 0)
    if not between.any():
        return False
    cut = between.argmax()
    return bool(gaps[cut] ** 2 > SPLIT_SEPARATION**2 * (logs.var() - between[cut]))
