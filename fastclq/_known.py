"""The paper's model as given: scores from known means, their check, and the tests on them."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _kernels
from ._data.inputs import Pair, refuse_non_finite
from ._data.view import Floats, View, map_blocks
from ._results import MeanEstimate, TestResult

Mean = ArrayLike | MeanEstimate
Result = TypeVar("Result")

# In the order of the kernels' `Misfit`.
MISFITS = (
    "",
    "lie too far from the two means",
    "are not centred on the two means",
    "lie too close to the two means",
    "have outliers or heavy tails",
)


@dataclass(frozen=True, eq=False)
class KnownMean:
    """A view's scores are `matrix @ weights - offset`: N(+-length^2, length^2) in the model."""

    name: str
    weights: Floats
    offset: float
    length: float


@dataclass(frozen=True)
class Scores:
    """The scores A = theta'X and B = eta'Y, computed as they are read and never stored."""

    x: View
    y: View
    theta: KnownMean
    eta: KnownMean

    @property
    def n(self) -> int:
        return self.x.n

    @property
    def lengths(self) -> tuple[float, float]:
        return self.theta.length, self.eta.length

    def map(
        self, function: Callable[[_kernels.ScoreBlock, slice], Result], *, check: bool = True
    ) -> list[Result]:
        """`function(block, rows)` for each block of subjects, in order.

        With `check`, the function must read each of its block's tiles once. Data that are not
        finite or contradict the means then raise an error after the pass.
        """
        (x, theta), (y, eta) = _for_kernels(self.x, self.theta), _for_kernels(self.y, self.eta)

        def visit(of_x: Any, of_y: Any, rows: slice) -> tuple[Result, Any]:
            block = _kernels.ScoreBlock(of_x, of_y, theta, eta, check)
            return function(block, rows), block.residuals

        blocks = map_blocks(visit, (x, y))
        if check:
            by_power = zip(*[residuals for _, residuals in blocks], strict=True)
            sums: list[float] = [*map(sum, by_power)]
            for view, mean, own in (self.x, self.theta, sums[:3]), (self.y, self.eta, sums[3:]):
                if not math.isfinite(own[0]):
                    refuse_non_finite(view)
                check_fit(view.name, mean, own, view.n)
        return [result for result, _ in blocks]

    def values(self, *, check: bool = True) -> Floats:
        """Two rows, A and B."""
        return np.hstack(self.map(lambda block, _: _kernels.block_scores(block), check=check))


def _for_kernels(view: View, mean: KnownMean) -> tuple[View, KnownMean]:
    """Kernels read arrays in place. Anything else gives them its scores, which are also all that
    a cluster must move to bring two views together.
    """
    if isinstance(view.matrix, np.ndarray):
        return view, mean
    return view.projected(mean.weights, mean.offset), replace(mean, weights=np.ones(1), offset=0.0)


def known_scores(pair: Pair, theta: Mean, eta: Mean) -> Scores:
    """Match each view with its mean. The data are first read, and checked, by `Scores.map`."""
    scores = Scores(pair.x, pair.y, known_mean(theta, "theta"), known_mean(eta, "eta"))
    for view, mean in (scores.x, scores.theta), (scores.y, scores.eta):
        if mean.weights.size != view.p:
            raise ValueError(
                f"{mean.name} has size {mean.weights.size:,}, but {view.name} has {view.p:,} "
                f"column(s). Give one entry per column, with subjects in the rows of {view.name}"
            )
    return scores


def known_mean(mean: Mean, name: str) -> KnownMean:
    """Check a mean, and fold a `MeanEstimate`'s centre and noise level into the projection."""
    offset, noise_sd = 0.0, 1.0
    theta = as_vector(mean.theta if isinstance(mean, MeanEstimate) else mean, name)
    if isinstance(mean, MeanEstimate):
        noise_sd, center = mean.noise_sd, as_vector(mean.center, f"{name}.center")
        if not 0 < noise_sd < math.inf:
            raise ValueError(f"{name}.noise_sd must be positive and finite; got {noise_sd}")
        if center.size not in (1, theta.size):
            raise ValueError(f"{name}.center has size {center.size}, but its theta {theta.size}")
        theta = theta / noise_sd
        offset = float((theta * center).sum() / noise_sd)
    length = math.hypot(*theta.tolist())
    if length == 0:
        raise ValueError(f"{name} has norm zero, so it describes one cluster and not two")
    if not 1e-50 <= length <= 1e8:
        raise ValueError(
            f"{name} has norm {length:.3g}; it must be from 1e-50 to 1e8 standard deviations of "
            "the noise. Check its units"
        )
    return KnownMean(name, theta if noise_sd == 1 else theta / noise_sd, offset, length)


def as_vector(values: Any, name: str) -> Floats:
    """A number or a vector, as a vector of finite floats."""
    if isinstance(values, float | int) and math.isfinite(values):
        return np.array([values], np.float64)
    vector = np.asarray(values)
    if vector.dtype.kind not in "fiub" or vector.ndim > 1 or vector.size == 0:
        found = f"shape {vector.shape} of {vector.dtype}" if vector.ndim else repr(values)
        raise ValueError(f"{name} must be a real number or a vector of them; got {found}")
    vector = vector.astype(np.float64).reshape(-1)
    if not np.isfinite(vector).all():
        entry = np.isfinite(vector).argmin()
        raise ValueError(f"{name} must be finite, but entry {entry} is {vector[entry]}")
    return vector


def check_fit(name: str, mean: KnownMean, residuals: list[float], n: int) -> None:
    """Refuse a view whose sums of residuals (powers 1, 2 and 4) plainly contradict its mean."""
    first, second, fourth = residuals
    if misfit := _kernels.misfit(first, second, fourth, n, mean.length):
        distance = first / n + mean.length
        spread = math.sqrt(max(second / n - (first / n) * (first / n), 0))
        raise ValueError(
            f"{name} contradicts {mean.name}: its scores {MISFITS[misfit]}. The model has normal "
            f"clusters {mean.length:.4g} from the centre with standard deviation 1; the scores lie "
            f"{distance:.4g} from it with standard deviation {spread:.4g}. Check {mean.name}, the "
            "centre and the noise level (a MeanEstimate carries all three), or leave out theta "
            "and eta to have them learned"
        )


def bonferroni_known(scores: Scores) -> TestResult:
    """The left side of (46), with the exact tail of the true orientation's maximum."""
    blocks = scores.map(lambda block, _: _kernels.largest_contrasts(block))
    statistic = min(max(orientation) for orientation in zip(*blocks, strict=True))
    pvalue = _kernels.bonferroni_pvalue(statistic, scores.n, *scores.lengths)
    return TestResult(statistic, pvalue, scores.n)


def lr_known(scores: Scores) -> TestResult:
    """The likelihood ratio test of a discordant share of 0 or 1 against any other."""
    blocks = scores.map(lambda block, _: _kernels.ratio_sums(block))
    statistic = _kernels.lr_statistic(functools.reduce(operator.iadd, blocks))
    pvalue = _kernels.lr_pvalue(statistic, scores.n, *scores.lengths)
    return TestResult(statistic, pvalue, scores.n)
