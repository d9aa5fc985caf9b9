"""Each subject's two scores under known means, and the check that they follow the model."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .. import _kernels
from .._base.threads import map_threads
from .._data.blocks import readable
from .._data.inputs import Pair, refuse_non_finite
from .._data.view import Floats, View, map_blocks, row_blocks
from .means import KnownMean, Mean, known_mean

Result = TypeVar("Result")

FEW_BLOCKS = 256  # more than these are worth the progress bar of `map_blocks`

MISFITS = (  # in the order of the kernels' `Misfit`
    "",
    "lie too far from the two means",
    "are not centred on the two means",
    "lie too close to the two means",
    "have outliers or heavy tails",
    "lie too far from the two means, taken together with the other view's",
)


class Scores(NamedTuple):
    """The scores A = theta'X and B = eta'Y, computed as they are read and never stored."""

    x: View
    y: View
    theta: KnownMean
    eta: KnownMean
    n: int
    lengths: tuple[float, float]
    are_local: bool  # whether both views are arrays, which kernels read in place

    def map(
        self,
        kernel: Callable[[_kernels.ScoreBlock], Result],
        *,
        check: bool = True,
        effort: int = 1,
    ) -> list[Result]:
        """`kernel(block)` for each block of subjects, in order.

        With `check`, the kernel must read each of its block's tiles once. Data that are not finite
        or contradict the means then raise an error after the pass. `effort` is the number of cells
        that could be read while the kernel works on one subject.
        """
        x, y, theta, eta = self[:4]
        if not self.are_local:
            (x, theta), (y, eta) = _for_kernels(x, theta), _for_kernels(y, eta)

        def visit(of_x: Any, of_y: Any, _: object = None) -> tuple[Result, Sequence[float]]:
            block = _kernels.ScoreBlock(readable(of_x), readable(of_y), theta, eta, check)
            return kernel(block), block.residuals

        blocks = row_blocks(self.n, max(_row_cells(x), _row_cells(y), effort))
        if self.are_local and len(blocks) <= FEW_BLOCKS:
            found = map_threads(lambda i: visit(x.matrix[i], y.matrix[i]), blocks, x.workers)
        else:
            found = map_blocks(visit, (x, y))
        results, by_block = zip(*found, strict=True)
        if check:
            residuals = [*map(sum, zip(*by_block, strict=True))]
            if not math.isfinite(residuals[0] + residuals[3]):
                refuse_non_finite(self.x)
                refuse_non_finite(self.y)
            check_fit(residuals, self.n, self.theta, self.eta)
        return list(results)

    def as_pair(self) -> Pair:
        """The scores as two views of one column."""
        x, y, theta, eta = self[:4]
        return Pair(x.projected(theta.weights, theta.offset), y.projected(eta.weights, eta.offset))

    def values(self, *, check: bool = True) -> Floats:
        """Two rows, A and B."""
        return np.hstack(self.map(_kernels.block_scores, check=check))


def known_scores(pair: Pair, theta: Mean, eta: Mean) -> Scores:
    return as_scores(pair, known_mean(theta, "theta"), known_mean(eta, "eta"))


def as_scores(pair: Pair, theta: KnownMean, eta: KnownMean) -> Scores:
    """Match each view with its mean. The data are first read, and checked, by `Scores.map`."""
    x, y = pair.x, pair.y
    for view, mean in (x, theta), (y, eta):
        if mean.weights.size != view.p:
            raise ValueError(
                f"{mean.name} has size {mean.weights.size:,}, but {view.name} has {view.p:,} "
                f"column(s). Give one entry per column, and each subject a row of {view.name}"
            )
    are_local = isinstance(x.matrix, np.ndarray) and isinstance(y.matrix, np.ndarray)
    return Scores(x, y, theta, eta, x.n, (theta.length, eta.length), are_local)


def check_fit(residuals: Sequence[float], n: int, theta: KnownMean, eta: KnownMean) -> None:
    """Refuse sums of residuals (powers 1, 2 and 4 of x, then of y) that contradict the means."""
    misfit, view = _kernels.misfit(residuals, n, theta.length, eta.length)
    if misfit:
        mean = eta if view else theta
        first, second = residuals[3 * view] / n, residuals[3 * view + 1] / n
        raise ValueError(
            f"{'xy'[view]} contradicts {mean.name}: its scores {MISFITS[misfit]}. The model has "
            f"normal clusters {mean.length:.4g} from the centre with standard deviation 1; the "
            f"scores lie {first + mean.length:.4g} from it with standard deviation "
            f"{math.sqrt(max(second - first * first, 0)):.4g}. Check {mean.name}, the centre and "
            "the noise level (a MeanEstimate carries all three), or leave out theta and eta to "
            "have them learned"
        )


def _row_cells(view: View) -> int:
    """What a row counts for in a block. Columns that are read in place need long runs of rows."""
    matrix, p = view.matrix, view.p
    by_columns = p > 512 and matrix.strides[0] < matrix.strides[1]
    return 512 if by_columns and matrix.dtype in (np.float64, np.float32) else p


def _for_kernels(view: View, mean: KnownMean) -> tuple[View, KnownMean]:
    """Kernels read arrays in place. Anything else gives them its scores, which are also all that
    a cluster must move to bring two views together.
    """
    if isinstance(view.matrix, np.ndarray):
        return view, mean
    return view.projected(mean.weights, mean.offset), mean._replace(weights=np.ones(1), offset=0.0)
