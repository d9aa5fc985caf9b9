from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats

Hashes = NDArray[np.uint64]

def survey(
    matrix: NDArray[Any], factors: Hashes, center: Floats, weights: Floats
) -> tuple[Hashes, Floats]: ...
def survey_sparse(
    values: NDArray[Any],
    places: NDArray[Any],
    starts: NDArray[Any],
    factors: Hashes,
    center: Floats,
    weights: Floats,
) -> tuple[Hashes, Floats]: ...
def sorting_keys(hashes: Hashes, row_bits: int) -> Hashes: ...
