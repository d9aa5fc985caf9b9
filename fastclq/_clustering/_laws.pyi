import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats

COMMON_ZEROS: float

def column_laws(cells: Floats, sizes: NDArray[np.intp]) -> Floats: ...
