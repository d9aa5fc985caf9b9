from typing import Any

from numpy.typing import NDArray

from .blocks import Floats

def product(left: NDArray[Any], right: NDArray[Any]) -> Floats: ...
def scatter(
    matrix: NDArray[Any], center: Floats | None = None, factors: Floats | None = None
) -> Floats: ...
