from typing import Any

from numpy.typing import NDArray

from ._view import Floats

# rows.pxi
def project(matrix: NDArray[Any], weights: Floats, offsets: Floats) -> Floats: ...
