import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats

def centred(
    table: Floats, order: NDArray[np.intp], sizes: NDArray[np.intp]
) -> tuple[Floats, Floats, Floats, Floats]: ...
