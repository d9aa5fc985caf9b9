from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats
from .boundaries import Boundaries
from .clustering import Codes, Subjects

def place(
    boundaries: Boundaries, table: NDArray[Any], codes: Codes, slots: Subjects | None
) -> tuple[NDArray[np.bool_], Floats]: ...
