"""NumPy's default quantiles, without checks that take ten times as long as a small sample does."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def quantile(values: NDArray[Any], levels: ArrayLike) -> Any:
    """Of a vector of finite values."""
    return np.interp(np.multiply(levels, len(values) - 1), np.arange(len(values)), np.sort(values))
