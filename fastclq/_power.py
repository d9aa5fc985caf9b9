"""Plan a study by simulating it."""

from __future__ import annotations

import bisect
import warnings
from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from . import _kernels
from ._base.checks import as_count, as_seed, check_alpha
from ._base.progress import progress
from ._base.threads import count_workers, map_threads
from ._compare import compare
from ._hypothesis import bonferroni_test, hc_test
from ._known.errors import refuse_misfit
from ._known.means import Mean, known_mean
from ._simulate import count_clusters, simulate

Test = Literal["lr", "hc", "bonferroni"]

BATCH_SUBJECTS = 2**16  # known-means subjects drawn at a time


def power(
    n: int,
    theta: Mean,
    eta: Mean,
    *,
    discordant: int,
    test: Test = "lr",
    known_means: bool = False,
    alpha: float = 0.05,
    draws: int | None = None,
    rng: int | np.random.Generator | None = None,
    workers: int | None = None,
) -> float:
    """The chance that a test rejects when `discordant` of n subjects are, in data from `simulate`.

    Parameters
    ----------
    n : int
        The number of subjects.
    theta, eta : float, vector, MeanEstimate or matrix
        The means, as for `simulate`. An estimate from data that contradict the model is an error,
        since simulating it would say nothing of such data.
    discordant : int
        0 gives the rate of false alarms.
    test : {"lr", "hc", "bonferroni"}
        "lr" counts how often `compare` says "differ". The others run that test with its defaults.
        An undetermined result is a miss.
    known_means : bool
        Whether the test is told theta and eta, which then cannot be matrices.
    alpha : float
        The level of the test.
    draws : int, optional
        Data sets to simulate: by default 1,000, or 10,000 with known means, for a standard error of
        at most 0.016 or 0.005.
    rng : int or Generator, optional
        Calls without it repeat exactly.
    workers : int, optional
        Threads to use; by default, all cores. It never changes the result.

    Returns
    -------
    float
        The share of the draws in which the test rejects.

    Examples
    --------
    >>> round(power(1000, 2, 2, discordant=5, known_means=True), 1)
    0.9
    """
    n = as_count(n, "n", 1)
    discordant = as_count(discordant, "discordant", 0, n)
    if test not in ("lr", "hc", "bonferroni"):
        raise ValueError(f"test must be 'lr', 'hc' or 'bonferroni'; got {test!r}")
    check_alpha(alpha)
    several = not known_means and count_clusters(theta, eta) is not None
    means = [] if several else [known_mean(theta, "theta"), known_mean(eta, "eta")]
    for mean in means:
        refuse_misfit(mean, "Plant swaps in the pilot data and count how often compare finds them")
    if draws is None:
        draws = 10_000 if known_means else 1000
    draws = as_count(draws, "draws", 1)
    if known_means:
        a, b = (mean.length for mean in means)
        count = partial(_known_rejections, n, a, b, discordant, test, alpha)
        return _rejection_rate(count, draws, max(BATCH_SUBJECTS // n, 1), rng, workers)
    count = partial(_learned_rejections, n, theta, eta, discordant, test, alpha)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=UserWarning, module=__name__)  # undetermined
        return _rejection_rate(count, draws, 1, rng, workers)


_power = power


def min_detectable(
    n: int,
    theta: Mean,
    eta: Mean,
    *,
    power: float = 0.8,
    test: Test = "lr",
    known_means: bool = False,
    alpha: float = 0.05,
    draws: int | None = None,
    rng: int | np.random.Generator | None = None,
    workers: int | None = None,
) -> int:
    """The fewest discordant subjects that are detected with the chance `power`.

    Parameters
    ----------
    n, theta, eta, test, known_means, alpha, draws, rng, workers
        As for the function `power`, which is called about twice for each doubling of the answer.
    power : float
        The chance to reach, above `alpha` and below 1.

    Returns
    -------
    int

    Raises
    ------
    ValueError
        If even n / 2, the most there can be, are too few.

    Examples
    --------
    >>> min_detectable(1000, 3, 3, known_means=True, draws=1000)
    1
    """
    most = as_count(n, "n", 2) // 2
    check_alpha(alpha)
    if not alpha < power < 1:
        raise ValueError(f"power must lie in (alpha, 1), here ({alpha}, 1); got {power}")

    def power_at(discordant: int) -> float:
        return _power(
            n,
            theta,
            eta,
            discordant=discordant,
            test=test,
            known_means=known_means,
            alpha=alpha,
            draws=draws,
            rng=rng,
            workers=workers,
        )

    too_few, enough = 0, 1
    while (reached := power_at(enough)) < power:
        if enough == most:
            raise ValueError(
                f"power {power} is out of reach: with half of the {n:,} subjects discordant it is "
                f"{reached:.2f}. Use more subjects or clearer clusters"
            )
        too_few, enough = enough, min(2 * enough, most)
    return bisect.bisect_left(range(enough), power, too_few + 1, key=power_at)


def _rejection_rate(
    count: Callable[[int, np.random.Generator], int],
    draws: int,
    batch: int,
    rng: int | np.random.Generator | None,
    workers: int | None,
) -> float:
    """Run `count(size, generator)` on batches that each have their own seed."""
    seed = as_seed(rng)
    workers = count_workers(workers)

    def run(start: int) -> int:
        return count(min(batch, draws - start), np.random.Generator(np.random.SFC64([seed, start])))

    starts, step = range(0, draws, batch), 16 * workers
    rounds = [starts[first : first + step] for first in range(0, len(starts), step)]
    return sum(sum(map_threads(run, some, workers)) for some in progress(rounds, "Power")) / draws


def _known_rejections(
    n: int,
    a: float,
    b: float,
    discordant: int,
    test: Test,
    alpha: float,
    size: int,
    rng: np.random.Generator,
) -> int:
    # The tests see only the projections (7), and are blind to order and to the sign of z_i.
    views = rng.standard_normal((size, 2, n))
    views[:, 0] += a
    views[:, 1] += b
    views[:, 1, :discordant] *= -1
    return int(np.sum(_kernels.pvalues_of_draws(views, a, b, test) <= alpha))


def _learned_rejections(
    n: int,
    theta: Mean,
    eta: Mean,
    discordant: int,
    test: Test,
    alpha: float,
    size: int,
    rng: np.random.Generator,
) -> int:
    data = (simulate(n, theta, eta, discordant=discordant, rng=rng)[:2] for _ in range(size))
    if test == "lr":
        return sum(compare(x, y, alpha=alpha, workers=1).verdict == "differ" for x, y in data)
    run = hc_test if test == "hc" else bonferroni_test
    return sum(run(x, y, workers=1).pvalue <= alpha for x, y in data)
