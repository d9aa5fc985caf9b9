"""The formulas of the paper's detection boundaries, in its calibration (22)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._data.view import Floats


def as_strengths(r: ArrayLike, s: ArrayLike) -> tuple[Floats, Floats]:
    r, s = np.broadcast_arrays(np.asarray(r, dtype=float), np.asarray(s, dtype=float))
    for name, values, valid, limits in (
        ("r", r, (r > 0) & (r < np.inf), "(0, inf)"),
        ("s", s, s >= 0, "[0, inf]"),
    ):
        if not valid.all():
            raise ValueError(f"{name} must lie in {limits}; got {values[~valid][0]}")
    return r, s


def unwrap(values: Any) -> Any:
    """An array, or the Python scalar in a 0-d one."""
    return values if values.ndim else values.item()


def weaker_strength(r: Floats, s: Floats) -> Floats:
    """r + s - sqrt(s) sqrt(r + s), which is (25) over log n, in a form that holds for large s."""
    with np.errstate(divide="ignore", over="ignore"):
        return r / (1 + 1 / np.sqrt(1 + r / s))


def optimal_region(r: Floats, s: Floats) -> Any:
    """Which of the five cases of Theorem 3.2 applies, counted from 0."""
    return _by_region(r, s, weaker_strength(r, s), range(5))


def _by_region(r: Floats, s: Floats, weaker: Floats, values: Sequence[Any]) -> Any:
    unequal = 3 * s > r
    chosen = np.where(2 * (1 - r - s) * weaker > r, values[2], values[3])
    chosen = np.where(~unequal & (5 * r + s <= 1), values[1], chosen)
    chosen = np.where(unequal & (weaker <= 1 / 8), values[0], chosen)
    return np.where(weaker > 1 / 2, values[4], chosen)


def _optimal(r: Floats, s: Floats) -> Any:
    weaker = weaker_strength(r, s)
    formulas = [
        1 / 2 + 2 * weaker,
        (1 + 3 * r - s) / 2,
        2 * np.sqrt(r * np.maximum(1 - r - s, 0)),
        2 * np.sqrt(2 * weaker) - 2 * weaker,
        1.0,
    ]
    return _by_region(r, s, weaker, formulas)


def _difference(r: Floats, s: Floats) -> Floats:
    return np.where(r <= 1 / 4, 1 / 2 + r, 1 - np.maximum(1 - np.sqrt(r), 0) ** 2)


def _sum(r: Floats, s: Floats) -> Floats:
    # Outside its second case, Theorem 3.1 is (11) taken at (sqrt(r + s) - sqrt(s))^2.
    shift = (r / (np.sqrt(r + s) + np.sqrt(s))) ** 2
    return np.where((3 * s <= r) & (r + s <= 1), (1 + r - s) / 2, _difference(shift, s))


def _estimation(r: Floats, s: Floats) -> Floats:
    return np.minimum(weaker_strength(r, s) / 2, 1)


BOUNDARIES = {
    "optimal": _optimal,
    "difference": _difference,
    "sum": _sum,
    "estimation": _estimation,
}
