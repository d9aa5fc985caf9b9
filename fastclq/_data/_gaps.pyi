from typing import Any

from numpy.typing import NDArray

from .blocks import Floats

def blend(matrix: NDArray[Any], fill: Floats, out: Floats) -> Floats: ...
def gap_sums(matrix: NDArray[Any], weights: Floats) -> Floats: ...
