"""Draw data from the paper's model, or from its like with more clusters."""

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
    """Two simulated views, and each subject's true cluster in `x` and in `y`."""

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
    """Draw n subjects with X_i ~ N(z_i theta, I) and Y_i ~ N(sigma_i eta, I), or more clusters.

    Parameters
    ----------
    n : int
        The number of subjects.
    theta, eta : float, vector, MeanEstimate or matrix
        The means of `x` and of `y`. A number gives a 1-D view. A `MeanEstimate` brings its centre
        and noise level, and as `theta` also the chance that z_i is 1, which is otherwise a half.
        Two matrices of K rows give K equally likely clusters, one at each row. Where two rows are
        the same, that view cannot tell their clusters apart.
    discordant : int
        Exactly so many subjects, chosen at random, lie in another cluster in `y`. Each of the
        others is equally likely.
    rng : int or Generator, optional
        Calls without it repeat exactly.

    Returns
    -------
    x, y : array
        The views, with subjects in rows.
    z, sigma : array
        Each subject's cluster in `x` and in `y`: -1 or 1, or with matrices 0 to K - 1.

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> x, y, z, sigma = simulate(100, [2.0, 1.0], 3.0, discordant=4, rng=1)
    >>> x.shape, y.shape, int((z != sigma).sum())
    ((100, 2), (100,), 4)
    >>> x, y, z, sigma = simulate(100, 6 * np.eye(3), [[0], [8], [16]], discordant=4, rng=1)
    >>> x.shape, y.shape, np.unique(z).tolist()
    ((100, 3), (100, 1), [0, 1, 2])
    """
    n = as_count(n, "n", 1)
    discordant = as_count(discordant, "discordant", 0, n)
    generator = np.random.default_rng(0 if rng is None else rng)
    count = count_clusters(theta, eta)
    if count is None:
        proportion = theta.proportion if isinstance(theta, MeanEstimate) else 0.5
        z = 2 * (generator.random(n) < proportion).astype(np.int64) - 1
    else:
        z = generator.integers(count, size=n)
    sigma, moved = z.copy(), generator.choice(n, discordant, replace=False)
    if count is None:
        sigma[moved] *= -1
    else:
        sigma[moved] = (z[moved] + generator.integers(1, count, discordant)) % count
    x = _draw_view(z, theta, "theta", generator)
    return Simulation(x, _draw_view(sigma, eta, "eta", generator), z, sigma)


def count_clusters(theta: Any, eta: Any) -> int | None:
    """The rows of two matrices of means, or None for the paper's model."""
    first, second = np.shape(theta), np.shape(eta)
    if max(len(first), len(second)) < 2:
        return None
    if not (len(first) == len(second) == 2 and first[0] == second[0] >= 2):
        raise ValueError(
            "for several clusters, theta and eta must both be matrices with a row for each "
            f"cluster, and at least two; got shapes {first} and {second}"
        )
    return first[0]


def _draw_view(clusters: NDArray[np.int64], mean: Any, name: str, rng: np.random.Generator) -> Any:
    estimated = isinstance(mean, MeanEstimate)
    theta = mean.theta if estimated else mean
    if np.ndim(theta) == 2:
        means = np.array([as_vector(row, f"{name}[{k}]") for k, row in enumerate(np.array(theta))])
    else:
        means = np.outer([0, 1, -1], as_vector(theta, name))  # so that a sign is its row
    view = np.empty((clusters.size, means.shape[1]))
    step = max(CACHED_CELLS // means.shape[1], 1)
    for start in range(0, clusters.size, step):
        block = rng.standard_normal(out=view[start : start + step])
        if estimated:
            block *= mean.noise_sd
            block += mean.center
        block += means.take(clusters[start : start + step], axis=0)
    return view if np.ndim(theta) else view[:, 0]
