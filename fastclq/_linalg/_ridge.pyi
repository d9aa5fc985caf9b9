import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats

class Tridiagonal:
    def __init__(self, matrix: Floats, vectors: Floats) -> None: ...
    def count_below(self, value: float) -> int: ...
    def eigenvalue(self, rank: int, low: float, high: float) -> float: ...
    def solve(self, ridges: Floats) -> tuple[Floats, Floats, Floats]: ...

def inverse_root(matrix: Floats) -> Floats: ...
def left_out(
    i: int,
    j: int,
    codes: NDArray[np.int16],
    sizes: NDArray[np.intp],
    leverage: Floats,
    towards: Floats,
    among: Floats,
) -> tuple[float, Floats]: ...
