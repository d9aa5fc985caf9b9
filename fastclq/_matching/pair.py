"""Match two views: learn the link, search for partners, and learn again without the suspects."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data.view import Floats
from .calls import Calls, make_calls, unchecked
from .candidates import SUSPECT, find_candidates
from .fit import Fit, learn
from .likeness import excuses
from .posterior import Rates, infer, prior_rates
from .profiles import Profiles, Rows, Side

FEWEST_SUBJECTS = 20
LEAST_POWER = 0.5  # under it, nobody is accused or vouched for
SEARCHES = 3
MISLED = 0.003  # the share of wrong labels in learning that is worth a new fit and search
HOPELESS = 0.2  # with less power than this, no search could raise it so far


class Checked(NamedTuple):
    views: tuple[int, int]
    power: float
    calls: Calls


def check_pair(
    views: tuple[int, int],
    profiles: list[Profiles],
    rows: Rows,
    level: float,
    seed: int,
    workers: int,
) -> Checked:
    """`rows` has each view's row for each subject, or -1."""
    size, two, rows = rows.shape[1], [profiles[view] for view in views], rows[list(views)]
    n = int(np.count_nonzero((rows >= 0).all(axis=0)))
    if n < FEWEST_SUBJECTS:
        return Checked(views, 0.0, unchecked(*np.full((2, size), np.nan)))
    subjects = _in_own_order(two, rows, seed)
    x, y = (
        Side(each, each.scores[at] * (at >= 0)[:, None], at >= 0, n)
        for each, at in zip(two, rows[:, subjects], strict=True)
    )
    power, calls = _check((x, y), level, workers)
    return Checked(views, power, calls.renumbered(subjects, size))


def _in_own_order(profiles: list[Profiles], rows: Rows, seed: int) -> Rows:
    """The subjects of both views, then those of one, in an order set by values and seed."""
    has = rows >= 0
    keys = profiles[0].keys[rows[0]] * has[0] + profiles[1].keys[rows[1]] * has[1]
    groups = np.flatnonzero(has[0] & has[1]), np.flatnonzero(has[0] != has[1])
    rng = np.random.default_rng(seed)
    return np.concatenate([rng.permutation(each[np.argsort(keys[each])]) for each in groups])


def _check(sides: tuple[Side, Side], level: float, workers: int) -> tuple[float, Calls]:
    n, fit = sides[0].n, learn(sides)
    excused = np.stack([excuses(side) for side in sides])
    lone = np.full(excused.shape[1] - n, np.nan)
    hopeful = replace(prior_rates(n), swapped=max(fit.calibration.wrong, 1 / n))
    if (power := _power(fit, excused, fit.trust, hopeful, level)) < HOPELESS:
        best_other = find_candidates(fit, 0, excused, workers).best_other  # for the picture
        return power, unchecked(np.r_[fit.own, lone], best_other)

    for search in range(SEARCHES):
        candidates = find_candidates(fit, int((fit.own < SUSPECT).sum()), excused, workers)
        found = infer(candidates.graph)
        misled = (fit.weights * (1 - found.right[:n])).sum()
        if fit.decisive or misled < MISLED * n or search == SEARCHES - 1:
            break
        fit = fit.again(fit.trust * found.right[:n])
    power, own = _power(fit, excused, found.right[:n], found.rates, level), np.r_[fit.own, lone]
    if power < LEAST_POWER:
        return power, unchecked(own, candidates.best_other)
    return power, make_calls(own, candidates, found)


def _power(fit: Fit, excused: Floats, right: Floats, rates: Rates, level: float) -> float:
    """The share of trial swaps between right labels that would be called."""
    n, j = len(fit.own), fit.others
    in_x, in_y = excused[:, :n]
    if min(fit.calibration.ceiling, np.quantile(fit.own, 0.9)) < np.log(n) / 2:
        return 0.0  # even good labels fit over root n subjects: the views share just clusters

    def weights(scores: Floats, first: Floats, second: Floats) -> Floats:
        return fit.calibration.weigh(scores, np.maximum(first, second)).weights(rates.poor)

    own = weights(fit.own, in_x, in_y)
    wrong = weights(fit.crossed[0], in_x, in_y[j]) * weights(fit.crossed[1], in_x[j], in_y)
    called = rates.swapped / n * own * own[j] * level > wrong * (1 - level)
    return float(np.average(called, weights=right * right[j] + 1e-300))
