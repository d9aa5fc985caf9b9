"""Simulated studies with the flaws of real ones, each at a random size and shape.

Each function returns two views, the subjects that are truly discordant, and options for compare.
The tests draw from here too.
"""

import numpy as np
from noise import GRID, shaped_noise


def _clusters(rng, low=120, high=600):
    return np.where(rng.random(rng.integers(low, high)) < rng.uniform(0.35, 0.65), -1.0, 1.0)


def _measured(rng, z, columns, length):
    direction = rng.standard_normal(columns)
    mean = length * direction / np.linalg.norm(direction)
    return z[:, None] * mean + rng.standard_normal((len(z), columns))


def group_changes_sides(rng):
    """Low in X, and in Y within 1.2 standard deviations of the upper cluster."""
    n, apart = rng.integers(300, 1500), rng.uniform(5, 8)
    moved, upper = int(n * rng.uniform(0.08, 0.3)), int(n * rng.uniform(0.25, 0.4))
    sizes = moved, upper, n - moved - upper
    x = np.repeat([0, apart, 0], sizes) + rng.standard_normal(n)
    y = np.repeat([apart - rng.uniform(0, 1.2), apart, 0], sizes) + rng.standard_normal(n)
    return x, y, np.arange(moved), {}


def mixtures_beside_a_swap(rng):
    z, length = _clusters(rng), rng.uniform(7, 10)
    z[:2] = -1, 1
    mixed = rng.integers(1, 4)
    z[-mixed:] = rng.uniform(-0.35, 0.35, mixed)
    sigma = np.r_[z[1], z[0], z[2:]]
    x, y = (_measured(rng, each, rng.integers(5, 40), length) for each in (z, sigma))
    return x, y, np.arange(2), {}


def rows_of_zeros(rng):
    z, columns = _clusters(rng), rng.integers(10, 100)
    x = _measured(rng, z, columns, rng.uniform(4, 8)) + rng.normal(6, 2, columns)
    x[-rng.integers(1, 9) :] = 0
    return x, _measured(rng, z, columns, 6), [], {}


def dropouts(rng):
    z, columns = _clusters(rng), rng.integers(3, 9)
    level = 6 + 2 * z[:, None] * (-1) ** np.arange(columns)
    views = level + rng.standard_normal((2, *level.shape))
    return *(views * (rng.random(views.shape) > rng.uniform(0.03, 0.15))), [], {}


def zero_inflation(rng):
    """A few columns of counts, many of them lost: too many to set their rows aside."""
    z, columns = _clusters(rng, 200, 1200), rng.integers(2, 13)
    rate = (1.5 + rng.uniform(3, 6) / np.sqrt(columns) * (z[:, None] > 0)) ** 2
    counts = rng.poisson(rate, (2, len(z), columns))
    return *(counts * (rng.random(counts.shape) > rng.uniform(0.1, 0.3))), [], {}


def filled_in(rng):
    """Missing cells in a few columns were given their column's mean or median."""
    z, columns = _clusters(rng), rng.integers(2, 7)
    fill, rate = (np.mean, np.median)[rng.integers(2)], rng.uniform(0.03, 0.15)
    views = (_measured(rng, z, columns, rng.uniform(3, 5)) for _ in "xy")
    return *(np.where(rng.random(v.shape) < rate, fill(v, axis=0), v) for v in views), [], {}


def one_box_ticked(rng):
    """Ratings from 1 to 5, of which a few respondents give the same throughout."""
    z, columns, rate = _clusters(rng), rng.integers(8, 25), rng.uniform(0.01, 0.05)
    views = np.rint([3 + 0.8 * _measured(rng, z, columns, 3.5) for _ in "xy"]).clip(1, 5)
    careless = rng.random((2, len(z), 1)) < rate
    return *np.where(careless, rng.integers(1, 6, careless.shape), views), [], {}


def binary_items(rng):
    z = _clusters(rng)
    errors = rng.random((len(z), rng.integers(2, 6))) < rng.uniform(0.04, 0.15)
    return 1.0 * ((z[:, None] > 0) ^ errors), _measured(rng, z, 20, 5), [], {}


def rare_outliers(rng):
    z = _clusters(rng)
    hit = rng.random((2, len(z))) < rng.uniform(0.002, 0.01)
    noise = rng.standard_normal(hit.shape) * np.where(hit, rng.uniform(6, 12), 1)
    return *(rng.uniform(4, 6) * z + noise), [], {}


def repeated_rows(rng):
    z, times = _clusters(rng, 60, 200), rng.integers(2, 7)
    x, y = 3 * z + 0.77 * rng.standard_t(5, (2, len(z)))
    return x.repeat(times), y.repeat(times), [], {}


def flat_cluster(rng):
    z = _clusters(rng, 50, 600)
    return rng.random(len(z)), _measured(rng, z, 5, 4), [], {}


def below_detection(rng):
    z = _clusters(rng)
    x = 20 + rng.standard_normal((len(z), 20))
    x[:, : rng.integers(3, 8)] += 3 * z[:, None]
    x[x < rng.uniform(17.5, 19)] = np.nan
    return x, _measured(rng, z, 20, 5), [], {}


def tiny_cluster(rng):
    z = np.where(np.arange(rng.integers(100, 600)) < rng.integers(4, 8), 1.0, -1.0)
    return _measured(rng, z, 20, 12), _measured(rng, z, 20, 12), [], {"labels": z}


CASES = [
    group_changes_sides, mixtures_beside_a_swap, rows_of_zeros, dropouts, zero_inflation,
    binary_items, rare_outliers, repeated_rows, flat_cluster, below_detection, tiny_cluster,
    filled_in, one_box_ticked,
]  # fmt: skip


def many_clusters(rng, n, count, apart, kind=GRID[0], discordant=0, independent=False):
    """Views of 2 to 20 columns, with centres at random and the nearest two `apart`.

    Each cluster has 30 subjects or more. The first `discordant` subjects change cluster.
    """
    z = rng.permutation(
        np.r_[np.arange(30 * count) % count, rng.integers(count, size=n - 30 * count)]
    )
    sigma = rng.permutation(z) if independent else z.copy()
    sigma[:discordant] = (z[:discordant] + rng.integers(1, count, discordant)) % count

    def view(clusters):
        centres = rng.standard_normal((count, rng.choice([2, 5, 10, 20])))
        gaps = np.linalg.norm(centres[:, None] - centres, axis=2)
        centres *= apart / gaps[gaps > 0].min()
        return centres[clusters] + shaped_noise(rng.standard_normal((n, centres.shape[1])), kind)

    return view(z), view(sigma)
