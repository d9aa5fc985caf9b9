from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from .atypical import Typical
from .clustering import Codes

def remoteness(typical: Typical, cells: NDArray[Any], codes: Codes | None = None) -> Floats: ...
def ways_to_others(laws: Floats, code: int) -> Floats: ...
def causes(
    typical: Typical, cells: NDArray[Any], codes: Codes, found: Floats
) -> NDArray[np.int8]: ...
