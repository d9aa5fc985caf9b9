from typing import Any

from numpy.typing import NDArray

from .._data.view import Floats

def count_scores(
    scores: Floats, low: float, width: float, bins: int, codes: NDArray[Any]
) -> NDArray[Any]: ...
def count_pairs(
    x_codes: NDArray[Any],
    y_codes: NDArray[Any],
    x_offsets: NDArray[Any],
    y_offsets: NDArray[Any],
    size: int,
    cells: NDArray[Any],
) -> NDArray[Any]: ...

class Distribution:
    knots: Floats
    below: Floats
    n: float
    def __init__(self, knots: Floats, below: Floats) -> None: ...
    def count_below(self, score: float) -> float: ...
    def score_at(self, rank: float) -> float: ...
    def snap(self, edges: Floats) -> None: ...

def occupied_bins(counts: NDArray[Any]) -> tuple[Floats, Floats, int]: ...
