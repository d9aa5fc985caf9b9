"""BFGS from a given curvature, which lets one fit hand what it learned to the next."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._data.view import Floats


@dataclass(frozen=True, eq=False)
class Optimum:
    point: Floats
    value: float
    covariance: Floats  # the inverse of minus the Hessian, roughly


def maximise(
    objective: Callable[[Floats], tuple[float, Floats]], point: Floats, covariance: Floats
) -> Optimum:
    """Climb a log likelihood. Directions in which `covariance` is zero stay fixed."""
    value, gradient = objective(point)
    for _ in range(300):
        step = covariance @ gradient
        gain = step @ gradient
        if gain < 2e-3:
            break
        length = min(1.0, 2 / np.abs(step).max())
        for _ in range(30):
            new_point = point + length * step
            new_value, new_gradient = objective(new_point)
            if new_value > value + 1e-4 * length * gain:
                break
            length *= 0.3
        else:
            break
        moved, turned = new_point - point, gradient - new_gradient
        point, value, gradient = new_point, new_value, new_gradient
        curvature = moved @ turned
        if curvature > 1e-3 * length * gain:
            expected = covariance @ turned
            side = moved * (0.5 + 0.5 * (turned @ expected) / curvature) - expected
            update = (side / curvature)[:, None] * moved
            covariance = covariance + update + update.T
        else:
            covariance = 2 * covariance
    return Optimum(point, value, covariance)
