import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats

def inverse_root(products: Floats, ridge: float) -> Floats: ...
def left_out(
    i: int,
    j: int,
    codes: NDArray[np.int16],
    sizes: NDArray[np.intp],
    leverage: Floats,
    towards: Floats,
    among: Floats,
) -> tuple[float, Floats]: ...
