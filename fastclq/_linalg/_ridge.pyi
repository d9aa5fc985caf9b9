import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats

RIDGES: Floats
LEAST_ERROR: float

def best_ridge(
    products: Floats, vectors: Floats, sizes: NDArray[np.intp], among: Floats | None = None
) -> tuple[float, float]: ...
