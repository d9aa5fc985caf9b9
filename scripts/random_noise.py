"""Random two-cluster studies, each with a noise law of its own, for calibrate.py.

None of the named kinds in studies/noise.py is drawn on purpose.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

GRID = special.ndtri((np.arange(4000) + 0.5) / 4000)
REACH, STEPS = 7, 256  # of the table of a law's quantiles, by normal score


# The fields of a law that make up each departure from normal noise that a plain study may have.
SINGLE_DEPARTURES = [("tukey", "facing"), ("lambdas", "facing"), ("spread_ratio",), ("factor",)]
SINGLE_DEPARTURES += [("outlier_rate", "outlier_scale")] * 2 + [("row_scale",)]


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def maybe(rng, chance, value, otherwise=0.0):
    return value if rng.random() < chance else otherwise


@dataclass(frozen=True)
class Law:
    """How one view turns clusters and standard normal noise into measurements."""

    columns: int
    length: float  # from the midpoint to a cluster, in standard deviations
    tukey: tuple  # g and h of Tukey's g-and-h law, or () if `lambdas` is used
    lambdas: tuple  # the two tails of the generalised lambda law
    facing: float  # 1 or -1 mirrors one cluster's noise; 0 mirrors neither
    spread_ratio: float
    one_sided: bool  # only the upper cluster has that shape, and the lower is normal
    trait: float  # a hidden trait, which both views see, moves a subject by so much either way
    row_scale: float  # the sd of the log of a scale that a subject's cells share
    outlier_rate: float
    outlier_scale: float
    outlying_rows: bool  # or single cells
    factor: float  # the sd of a skewed factor that all columns share
    step: float  # of rounding
    limit: float  # where the scale ends, beyond the clusters' centres
    ceiling: float  # or it ends this far short of the upper centre, so that cluster is tied
    dropout: float
    binary: bool
    along: bool  # one direction carries the clusters and all of the above; the rest is Gaussian

    @property
    def departures(self):
        """From normal noise."""
        shape = self.tukey or (self.lambdas[0] != self.lambdas[1], min(self.lambdas) < 0.1)
        spreads = self.spread_ratio > 1, self.one_sided, self.trait, self.row_scale, self.factor
        ties = self.step, self.limit < np.inf, self.ceiling, self.dropout, self.binary
        return np.count_nonzero([*shape, *spreads, self.outlier_rate, *ties])

    @property
    def gaussian(self):
        """Along the clusters' direction, which a factor that many columns share does not touch."""
        return not self.lambdas and self.departures == bool(self.factor and self.columns > 1)

    def shaped(self, normal):
        if self.lambdas:
            left, right = self.lambdas
            lower, upper = special.ndtr(normal), special.ndtr(-normal)
            return special.boxcox(lower, left) - special.boxcox(upper, right)
        g, h = self.tukey
        return (np.expm1(g * normal) / g if g else normal) * np.exp(h * normal**2 / 2)

    @cached_property
    def quantiles(self):
        reference = self.shaped(GRID)
        table = self.shaped(np.arange(-REACH * STEPS, REACH * STEPS + 1) / STEPS)
        return (table - reference.mean()) / reference.std()

    def noise(self, normal):
        within, steps = np.modf((normal + REACH) * STEPS)
        steps = steps.astype(np.intp)
        return self.quantiles.take(steps) + within * np.diff(self.quantiles).take(steps)

    def measure(self, rng, place, trait, normal):
        """`place` is -1 or 1 for a subject at a cluster's centre, and so is its trait."""
        if self.along:
            first = replace(self, columns=1, along=False).measure(rng, place, trait, normal[:, :1])
            rotation = np.linalg.qr(rng.standard_normal((self.columns, self.columns)))[0]
            return np.c_[first, normal[:, 1:]] @ rotation
        n, side = len(place), np.where(place > 0, 1.0, -1.0)[:, None]
        noise = np.where(self.one_sided & (side < 0), normal, self.noise(normal))
        noise *= (self.facing * side if self.facing else 1) * self.spread_ratio ** (side / 2)
        noise *= np.exp(self.row_scale * (rng.standard_normal((n, 1)) - self.row_scale))
        if self.outlier_rate:
            hit = rng.random((n, 1) if self.outlying_rows else noise.shape) < self.outlier_rate
            noise = np.where(hit, self.outlier_scale * rng.standard_normal(noise.shape), noise)
            noise /= np.sqrt(1 + self.outlier_rate * min(self.outlier_scale, 3) ** 2)
        mean = self.length / np.sqrt(self.columns)
        shifts = mean * place + self.trait * trait / np.sqrt(self.columns)
        values = noise + shifts[:, None] * (-1.0) ** np.arange(self.columns)
        if self.factor:
            values += self.factor * np.exp(0.5 * rng.standard_normal((n, 1)))
        values = np.clip(values, -mean - self.limit, mean + self.limit)
        if self.ceiling:
            values = np.minimum(values, max(mean - self.ceiling, 0.6 * mean))
        if self.dropout:
            values[rng.random(values.shape) < self.dropout] = -mean - min(self.limit, 5)
        if self.binary:
            return 1.0 * (values > 0)
        return np.round(values / self.step) if self.step else values


def random_law(rng, n, columns, length, flaws):
    """`flaws` is 0 for Gaussian noise, 1 for a smooth shape alone, and 2 for anything."""
    # Otherwise Gaussian noise with an outlier or two is the hardest to tell from discordance.
    rare = maybe(rng, 0.2 * (flaws == 2), log_uniform(rng, 0.3, 5) / n)
    flaws *= rare == 0

    def rough(chance, value, otherwise=0.0):
        return maybe(rng, chance * (flaws == 2), value, otherwise)

    tail = rng.uniform(-0.3, 0.3)
    tukey = maybe(rng, 0.55, rng.uniform(0, 0.7)), maybe(rng, 0.35, rng.uniform(0, 0.5) ** 2)
    lambdas = maybe(rng, 0.3, (maybe(rng, 0.5, log_uniform(rng, 0.1, 8), tail), tail), ())
    lambdas = maybe(rng, 0.04, tuple(rng.uniform(0.2, 1.5, 2)), lambdas) if flaws else ()
    binary = bool(rough(0.06 * (1 < columns < 20), True))
    along = columns > 1 and not binary and rng.random() < 0.3
    factor = maybe(rng, 0.2 * (not binary and not along), rng.uniform(0.3, 2))
    return Law(
        columns=columns,
        length=rng.uniform(0.9, 2.3) * np.sqrt(columns) if binary else length,
        tukey=() if lambdas else tukey if flaws else (0, 0),
        lambdas=lambdas,
        facing=maybe(rng, 0.4, rng.choice([-1, 1], p=[0.75, 0.25])),
        spread_ratio=rough(0.25, rng.uniform(1, 3.5), 1.0),
        one_sided=bool(rough(0.1, True)),
        trait=rough(0.1, rng.uniform(0.3, 0.9)),
        row_scale=rough(0.15 + 0.25 * (columns > 1), rng.uniform(0.1, 0.5)),
        outlier_rate=rough(0.4, log_uniform(rng, 0.001, 0.15), rare),
        outlier_scale=log_uniform(rng, 1, 4) * length if rare else log_uniform(rng, 2.5, 14),
        outlying_rows=rng.random() < 0.5,
        factor=factor * (flaws > 0 or columns > 1),
        step=rough(0.12 * (not along), rng.uniform(0.2, 1.6)),
        limit=rough(0.06 * (not along), rng.uniform(0.5, 4), np.inf),
        ceiling=rough(0.2 * (columns == 1 and length > 3), rng.uniform(0.5, 4)),
        dropout=rough(0.08 * (not along), log_uniform(rng, 0.005, 0.25)),
        binary=binary,
        along=along,
    )


@dataclass(frozen=True)
class Study:
    n: int
    laws: tuple[Law, Law]
    lower: float  # the share of the lower cluster
    copula: float
    labelled: bool  # the clusters are learned from labels
    exact: bool  # the second view is free of noise

    @property
    def gaussian(self):
        return all(law.gaussian for law in self.laws)

    def draw(self, rng, discordant):
        """Two views, in which the first subjects are discordant; and the clusters in the first.

        Over ten may be a group, which goes one way and may stop short of the other cluster.
        """
        z = np.where(rng.random(self.n) < self.lower, -1.0, 1.0)
        sigma, trait, short = z.copy(), rng.choice([-1.0, 1.0], self.n), 0
        if discordant > 10 and rng.random() < 0.4:
            z[:discordant] = rng.choice([-1, 1])
            short = min(rng.uniform(0, 1.6) / self.laws[1].length, 0.5)
        sigma[:discordant] = -z[:discordant] * (1 - short)
        first, second = (rng.standard_normal((self.n, law.columns)) for law in self.laws)
        k = min(first.shape[1], second.shape[1])
        second[:, :k] = self.copula * first[:, :k] + np.sqrt(1 - self.copula**2) * second[:, :k]
        y = 1.0 * (sigma > 0) if self.exact else self.laws[1].measure(rng, sigma, trait, second)
        return self.laws[0].measure(rng, z, trait, first), y, z > 0


def random_study(rng):
    n = int(maybe(rng, 0.14, log_uniform(rng, 3000, 120_000), log_uniform(rng, 100, 3000)))
    n = int(maybe(rng, 0.1, log_uniform(rng, 20, 100), n))
    widths = [1, 1, 1, 1, 1, 1, 1, 2, 4, 8, 16, 30][: 12 if n < 5000 else 10]
    length = maybe(rng, 0.75, log_uniform(rng, 1.4, 4), log_uniform(rng, 3, 20))
    labelled, flaws = rng.random() < 0.15, rng.choice(3, p=[0.15, 0.35, 0.5])
    length = maybe(rng, 0.3 * labelled, rng.uniform(0.8, 1.6), length)
    first = random_law(rng, n, int(rng.choice(widths)), length, flaws)
    other = random_law(rng, n, int(rng.choice(widths)), length * log_uniform(rng, 0.8, 2.5), flaws)
    return Study(
        n=n,
        laws=(first, maybe(rng, 0.35, other, first)),
        lower=maybe(rng, 0.5, np.clip(rng.uniform(0.04, 0.96), 8 / n, 1 - 8 / n), 0.5),
        copula=maybe(rng, 0.3, rng.uniform(-0.6, 0.7)),
        labelled=labelled,
        exact=rng.random() < 0.08,
    )


def plain_study(rng):
    """Both views have one law: normal, or with one departure. Those look most alike."""
    study = random_study(rng)
    size = study.n, study.laws[0].columns, study.laws[0].length
    law = normal = replace(random_law(rng, *size, 0), factor=0.0)
    names = maybe(rng, 0.75, SINGLE_DEPARTURES[rng.integers(len(SINGLE_DEPARTURES))], ())
    while names and not (law.departures or law.lambdas):
        flawed = random_law(rng, *size, 2)
        law = replace(
            normal, **{name: getattr(flawed, name) or getattr(normal, name) for name in names}
        )
    return replace(study, laws=(law, law))
