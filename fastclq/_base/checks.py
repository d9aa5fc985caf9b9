"""Check the numbers that users give as options."""

from __future__ import annotations

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_count(value: Any, name: str, least: int, most: int | None = None) -> int:
    """A whole number in a range. Floats such as 1e6 count."""
    whole = isinstance(value, numbers.Real) and float(value).is_integer()
    if not whole or value < least or (most is not None and value > most):
        limits = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise ValueError(f"{name} must be a whole number {limits}; got {value!r}")
    return int(value)


def check_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1; got {alpha}")


def as_seed(rng: int | np.random.Generator | None) -> int:
    """One number from which any count of generators can start. Without `rng`, calls repeat."""
    return 0 if rng is None else int(np.random.default_rng(rng).integers(2**63))


def as_vector(values: Any, name: str) -> NDArray[np.float64]:
    """A number or a vector, as a new vector of finite floats."""
    if isinstance(values, (float, int)) and math.isfinite(values):
        return np.array([float(values)])
    vector = np.asarray(values)
    if vector.dtype.kind not in "fiub" or vector.ndim > 1 or vector.size == 0:
        found = f"shape {vector.shape} of {vector.dtype}" if vector.ndim else repr(values)
        raise ValueError(f"{name} must be a real number or a vector of them; got {found}")
    vector = vector.astype(np.float64).ravel()
    if np.count_nonzero(np.isfinite(vector)) < vector.size:
        entry = np.isfinite(vector).argmin()
        raise ValueError(f"{name} must be finite, but entry {entry} is {vector[entry]}")
    return vector
