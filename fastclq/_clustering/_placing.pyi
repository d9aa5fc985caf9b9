from typing import Any

from numpy.typing import NDArray

from .._data.view import Floats
from .clustering import Codes

def place(
    table: NDArray[Any],
    center: Floats,
    weights: Floats,
    offsets: Floats,
    corrections: Floats | None,
    codes: Codes,
    clusters: int,
) -> Floats: ...
