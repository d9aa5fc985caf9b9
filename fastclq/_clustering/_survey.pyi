from typing import Any

from numpy.typing import NDArray

from .._data.view import Floats

def survey(matrix: NDArray[Any], center: Floats, direction: Floats, weights: Floats) -> Floats: ...
def survey_sparse(
    values: NDArray[Any],
    indices: NDArray[Any],
    starts: NDArray[Any],
    center: Floats,
    direction: Floats,
    weights: Floats,
) -> Floats: ...
