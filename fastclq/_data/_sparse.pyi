from typing import Any

from numpy.typing import NDArray

from .blocks import Floats

def sparse_products(
    values: NDArray[Any],
    columns: NDArray[Any],
    starts: NDArray[Any],
    weights: Floats | None,
    scores: Floats,
    back: Floats | None,
) -> None: ...
def sparse_many_products(
    values: NDArray[Any],
    columns: NDArray[Any],
    starts: NDArray[Any],
    weights: Floats,
    offsets: Floats,
    with_back: bool,
) -> list[Floats]: ...
def sparse_powers(
    values: NDArray[Any], columns: NDArray[Any], starts: NDArray[Any], shift: Floats, higher: bool
) -> Floats: ...
