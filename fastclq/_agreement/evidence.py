"""Higher criticism and Bonferroni on each subject's p-value under a learned null model.

The clusters' shapes are fitted with the share free, or discordant subjects would be taken for
tails and hide each other. That can leave the tails too light, so neither test may claim more than
the likelihood ratio test, which weighs heavier tails against discordance.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._higher.supremum import hc_of_log_odds
from .._higher.tails import null_tail
from .._higher.variant import Variant
from .profile import Profile

Outcome = tuple[float, float]  # a statistic and its p-value


def lr_learned(profile: Profile) -> Outcome:
    return profile.statistic, profile.pvalue


def hc_learned(profile: Profile, variant: Variant) -> Outcome:
    counts, _, log_before, log_mass, log_after = _ranked_cells(profile)
    # A cell's subjects share out its stretch of p-values evenly.
    cell = np.repeat(np.arange(len(counts)), counts)
    within = (np.arange(1, profile.n + 1) - (counts.cumsum() - counts)[cell]) / (counts + 1)[cell]
    mass, before, after = (
        np.exp(np.maximum(logs, -600))[cell] for logs in (log_mass, log_before, log_after)
    )
    log_odds = np.log((before + within * mass) / (after + (1 - within) * mass))
    statistic = hc_of_log_odds(log_odds, two_sided=variant.two_sided)
    return _no_surer_than_lr(profile, statistic, null_tail("hc", statistic, variant))


def bonferroni_learned(profile: Profile) -> Outcome:
    _, log_ratio, log_before, log_mass, _ = _ranked_cells(profile)
    chance = math.exp(min(np.logaddexp(log_before[0], log_mass[0]), -1e-9))
    pvalue = -math.expm1(profile.n * math.log1p(-chance))
    return _no_surer_than_lr(profile, float(log_ratio[0]), pvalue)


def _no_surer_than_lr(profile: Profile, statistic: float, pvalue: float) -> Outcome:
    return statistic, max(pvalue, profile.pvalue)


def _ranked_cells(profile: Profile) -> tuple[NDArray[Any], ...]:
    """The occupied cells, the most discordant-looking first.

    For each: its subjects, its log likelihood ratio, and the log of the null probability of the
    cells before it, of itself, and of those after it.
    """
    laws = profile.best.laws
    order = np.argsort(-laws.log_ratio, kind="stable")
    log_mass = laws.log_agreeing[order] - np.logaddexp.reduce(laws.log_agreeing)
    log_before = np.logaddexp.accumulate(np.r_[-np.inf, log_mass[:-1]])
    log_after = np.logaddexp.accumulate(np.r_[-np.inf, log_mass[:0:-1]])[::-1]
    counts = profile.mixture.table.flat[order]
    columns = counts, laws.log_ratio[order], log_before, log_mass, log_after
    return tuple(column[counts > 0] for column in columns)
