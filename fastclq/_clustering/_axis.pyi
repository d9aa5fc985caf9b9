from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats

class Axis(NamedTuple):
    boundary: float
    spread: float
    separation: float
    strayed: Floats
    miscoded: NDArray[np.bool_]

def measure_axis(scores: Floats, size: int) -> Axis: ...
def plainly_better(rival: Axis, axis: Axis, size: int) -> bool: ...
