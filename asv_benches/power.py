"""`power` with known means, beside a loop of simulation and the NumPy formula."""

import numpy as np
from scipy import optimize

import fastclq

N, NORM, DISCORDANT, DRAWS = 1000, 2.0, 4, 10_000


def numpy_power():
    rng, rejections = np.random.default_rng(0), 0
    for _ in range(DRAWS):
        x, y = rng.standard_normal((2, N)) + NORM
        y[:DISCORDANT] *= -1
        excess = np.cosh(NORM * (x - y)) / np.cosh(NORM * (x + y)) - 1
        if excess.sum() > 0:
            share = optimize.brentq(lambda e, u: np.sum(u / (1 + e * u)), 0, 0.5, (excess,))
            rejections += 2 * np.log1p(share * excess).sum() > 1.78  # the 5% point of this design
    return rejections / DRAWS


def fastclq_power(workers=None):
    return fastclq.power(
        N, NORM, NORM, discordant=DISCORDANT, known_means=True, draws=DRAWS, workers=workers
    )


class Power:
    number, repeat, rounds = 1, 3, 1

    def time_numpy_loop(self):
        numpy_power()

    def time_power(self):
        fastclq_power()

    def time_power_on_one_thread(self):
        fastclq_power(workers=1)

    def track_difference_in_power(self):
        return fastclq_power() - numpy_power()
