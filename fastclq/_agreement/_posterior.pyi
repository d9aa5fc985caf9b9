from typing import Any

from numpy.typing import NDArray

from .._data.view import Floats

class Posterior:
    def __init__(
        self,
        margins: Any,
        prior: Any,
        rows: NDArray[Any],
        columns: NDArray[Any],
        counts: Floats,
        poisson: bool,
    ) -> None: ...
    def evaluate(self, point: Floats) -> tuple[float, Floats]: ...
    def parameters(self, point: Floats) -> Floats: ...
    def information(self, point: Floats) -> Floats: ...
    def maximise(self, point: Floats, covariance: Floats, rival: float) -> float: ...
    def laws(self, point: Floats) -> Floats: ...
