import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats

class Markers:
    weights: Floats
    def __init__(self, table: Floats, rows: NDArray[np.intp], size: int) -> None: ...
    def pulls(self) -> Floats: ...
