from typing import Any

from numpy.typing import NDArray

from .._data.view import Floats
from .shapes import Margins, Prior

LOCATION: int
SCALE: int
SKEW: int
CONTAMINATION: int
TAIL: int
PEAK: int
STEP: int
SHAPE: int
ANGLE: int
BALANCE: int
DIRECTION: int
CORRELATION: int
SHIFT: int
PARAMETERS: int

class Posterior:
    def __init__(
        self,
        margins: Margins,
        prior: Prior,
        rows: NDArray[Any],
        columns: NDArray[Any],
        counts: Floats,
        poisson: bool,
    ) -> None: ...
    def evaluate(self, point: Floats) -> tuple[float, Floats]: ...
    def parameters(self, point: Floats) -> Floats: ...
    def information(self, point: Floats) -> Floats: ...
    def maximise(self, point: Floats, covariance: Floats, rival: float) -> tuple[float, float]: ...
    def laws(self, point: Floats) -> Floats: ...

def sweep(matrix: Floats, start: int, stop: int) -> None: ...
