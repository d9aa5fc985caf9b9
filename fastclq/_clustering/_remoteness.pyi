from typing import Any

from numpy.typing import NDArray

from .._data.view import Floats
from .clustering import Codes

def spreads(ordered: Floats, level: float, tail_share: float, fewest: int) -> Floats: ...
def remoteness(
    table: NDArray[Any], codes: Codes, centers: Floats, inverse_scales: Floats, discounts: Floats
) -> Floats: ...
