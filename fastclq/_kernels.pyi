from typing import Any

from numpy.typing import NDArray

from ._known import KnownMean
from ._view import Floats

# rows.pxi
def project(matrix: NDArray[Any], weights: Floats, offsets: Floats) -> Floats: ...

# contrast.pxi
def contrast_log_tails(t: Floats, a: float, b: float) -> Floats: ...

# scores.pxi
class ScoreBlock:
    def __init__(
        self, x: NDArray[Any], y: NDArray[Any], theta: KnownMean, eta: KnownMean, check: bool
    ) -> None: ...
    @property
    def residuals(self) -> list[tuple[float, float, float]]: ...

def misfit(first: float, second: float, fourth: float, n: float, length: float) -> int: ...

# bonferroni.pxi
def largest_contrasts(block: ScoreBlock) -> tuple[float, float]: ...
def bonferroni_pvalue(statistic: float, n: float, a: float, b: float) -> float: ...

# cells.pxi
def read_cells(
    text: bytes, start: int, delimiter: int, decimal: int, slots: NDArray[Any], numbers: Floats
) -> tuple[int, NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]: ...
