"""Draw data from the paper's model."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._base.checks import as_count, as_vector
from ._data.view import Floats
from ._known.means import Mean
from ._results import MeanEstimate

CACHED_CELLS = 2**15  # drawn at a time, so that no second matrix is made


class Simulation(NamedTuple):
    """Two simulated views, and each subject's true cluster, -1 or 1, in `x` and in `y`."""

    x: Floats
    y: Floats
    z: NDArray[np.int64]
    sigma: NDArray[np.int64]


def simulate(
    n: int,
    theta: Mean,
    eta: Mean,
    *,
    discordant: int = 0,
    rng: int | np.random.Generator | None = None,
) -> Simulation:
    """Draw n subjects with X_i ~ N(z_i theta, I) and Y_i ~ N(sigma_i eta, I).

    Each z_i is a fair coin, and sigma differs from z for exactly `discordant` subjects, chosen at
    random. A scalar mean gives a 1-D view. A `MeanEstimate` brings its centre and noise level, and
    as `theta` also the chance that z_i is 1. Calls without `rng` repeat exactly.

    >>> x, y, z, sigma = simulate(100, [2.0, 1.0], 3.0, discordant=4, rng=1)
    >>> x.shape, y.shape, int((z != sigma).sum())
    ((100, 2), (100,), 4)
    """
    n = as_count(n, "n", 1)
    discordant = as_count(discordant, "discordant", 0, n)
    generator = np.random.default_rng(0 if rng is None else rng)
    proportion = theta.proportion if isinstance(theta, MeanEstimate) else 0.5
    z = 2 * (generator.random(n) < proportion).astype(np.int64) - 1
    sigma = z.copy()
    sigma[generator.choice(n, discordant, replace=False)] *= -1
    x = _draw_view(z, theta, "theta", generator)
    return Simulation(x, _draw_view(sigma, eta, "eta", generator), z, sigma)


def _draw_view(clusters: NDArray[np.int64], mean: Any, name: str, rng: np.random.Generator) -> Any:
    estimated = isinstance(mean, MeanEstimate)
    theta = mean.theta if estimated else mean
    vector = as_vector(theta, name)
    view = np.empty((clusters.size, vector.size))
    step = max(CACHED_CELLS // vector.size, 1)
    for start in range(0, clusters.size, step):
        block = rng.standard_normal(out=view[start : start + step])
        if estimated:
            block *= mean.noise_sd
            block += mean.center
        block += clusters[start : start + step, None] * vector
    return view if np.ndim(theta) else view[:, 0]
