import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats

def interpolate_columns(block: Floats, knots: Floats, heights: Floats) -> NDArray[np.float32]: ...
def keep_highest(
    scores: NDArray[np.float32],
    offsets: NDArray[np.float32],
    first: int,
    highest: NDArray[np.float32],
    places: NDArray[np.intp],
) -> None: ...
