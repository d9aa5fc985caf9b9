import numpy as np
from numpy.typing import NDArray

from .scores import Singles

WALKERS_IN_STEP: int

def walk(
    noise: Singles,
    scores: Singles,
    limits: Singles,
    directions: Singles,
    effects: Singles,
    chosen: NDArray[np.intp],
    steps: Singles,
    normals: Singles,
    two_tailed: bool,
) -> None: ...
