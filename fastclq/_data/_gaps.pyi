from typing import Any

from numpy.typing import NDArray

from .blocks import Floats

def blend(matrix: NDArray[Any], fill: Floats, keep: bool, out: Floats) -> Floats: ...
