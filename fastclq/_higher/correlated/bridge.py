"""The chance of a crossing: by importance sampling or, if rare, a bridge (Meng and Wong 1996).

Importance sampling alone can miss a way of crossing and not know it. Walkers find such ways, and
the share of them that the mixture does not explain corrects the estimate.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..._data.view import Floats
from ._tilts import normals
from .boundary import Boundary
from .mixture import Mixture, Sample
from .scores import Scores
from .walkers import Walkers

ERROR = 0.025  # the relative standard error sought, so that 10% is four of them
PILOT = 512  # draws in each round of fitting
COMMON = 0.2  # above this chance, plain simulation is the quicker
SHALLOW = 0.004  # above this one, plain draws find any way of crossing sooner than walkers do
PLAIN = 0.1  # their share of the draws then, so that no weight is above 10
PLAIN_CROSSINGS = 8  # that they are expected to give, at the least
MOST_PILOTS = 8
FIRST_DEPTH = 20.0  # the deepest first guess: independence can overstate the depth a hundredfold
MOST_DEPTH = 690.0  # the log of the least chance that a double holds with room to spare
WINDOW_SHARE = 0.1  # of a sorted size's tail, across which its density is all but even
WALKERS = 192
DRAWS = 1024  # at a time
LEG_CROSSINGS = 300  # drawn for each leg that is walked, so that both take like times
MOST_STEPS = 24  # of further draws in a round, when few cross
MOST_DRAWS = 400_000
MOST_ROUNDS = 60
EVEN = 1.4  # the standard deviation of log weights below which the mixture all but suffices
FEW_LEGS, MANY_LEGS = 2, 8  # in a walk, if it does and if not
FITS = 3  # to the walkers


class Estimate(NamedTuple):
    chance: float
    error: float  # relative


NOT_FOUND = Estimate(0.0, math.inf)


def crossing_chance(scores: Scores, boundary: Boundary, guess: float, rng: Generator) -> Estimate:
    """`guess` is any rough figure for it. The boundary may be widened, and the chance with it."""
    share = _plain_share(scores, boundary, PILOT // 2, rng)
    if share > COMMON:
        draws = PILOT * 4 + int((1 - share) / share / ERROR**2)
        return Estimate(_plain_share(scores, boundary, draws, rng), ERROR)
    mixture = _first_mixture(scores, boundary, guess, rng)
    if mixture is None:
        return NOT_FOUND
    sample, draws = _gather(mixture, WALKERS // 2, PILOT, rng)
    if not sample.log_weights.size:
        return NOT_FOUND
    weights = sample.truncated_weights()
    mixture.fit_directions(sample, weights)
    if np.exp(sample.log_weights).sum() < SHALLOW * draws:
        return _by_bridge(mixture, _fit_to_walkers(mixture, sample, rng), rng)
    mixture.plain = PLAIN
    mixture.fit(sample, weights)
    mixture = mixture.quickest(sample)
    mixture.drop_idle()
    return _by_draws(mixture, np.exp(sample.log_weights), draws, rng)


def _by_draws(mixture: Mixture, weights: Floats, draws: int, rng: Generator) -> Estimate:
    """Add to the weights of the crossings in so many draws."""
    while True:
        weights = np.append(weights, np.exp(mixture.sample(DRAWS, rng).log_weights))
        draws, total = draws + DRAWS, weights.sum()
        error = math.sqrt(max(weights @ weights / total**2 - 1 / draws, 0))
        if (error < ERROR and PLAIN * total > PLAIN_CROSSINGS) or draws > MOST_DRAWS:
            return Estimate(min(total / draws, 1.0), error)


def _by_bridge(mixture: Mixture, legs: int, rng: Generator) -> Estimate:
    # New walkers, since the mixture suits the old ones better than it does their law.
    sample, draws = _gather(mixture, DRAWS, DRAWS, rng)
    if not sample.log_weights.size:
        return NOT_FOUND
    walkers = Walkers(mixture.scores, mixture.boundary, sample, WALKERS, rng)
    walkers.walk(legs, rng)
    drawn, walked = sample.log_weights, []
    while True:
        walkers.walk(legs, rng)
        walked.append(mixture.weigh(walkers.noise, walkers.drawn).log_weights)
        estimate = _bridged(drawn, draws, np.array(walked[len(walked) // 4 :]))
        if estimate.error < ERROR or len(walked) == MOST_ROUNDS or draws > MOST_DRAWS:
            return estimate
        sample, more = _gather(mixture, LEG_CROSSINGS * legs, DRAWS, rng)
        drawn, draws = np.append(drawn, sample.log_weights), draws + more
        walkers.jump(walked[-1], sample, rng)


def _plain_share(scores: Scores, boundary: Boundary, draws: int, rng: Generator) -> float:
    drawn = scores.of(normals(rng, draws, scores.n))
    return float(boundary.crossings(boundary.counted(drawn)).any(axis=1).mean())


def _first_mixture(
    scores: Scores, boundary: Boundary, guess: float, rng: Generator
) -> Mixture | None:
    """A mixture made for about the right depth, which is minus the log of the chance."""
    depth, best = min(max(-math.log(guess or 1e-300), 1), FIRST_DEPTH), None
    for _ in range(MOST_PILOTS):
        mixture = Mixture(scores, boundary, depth)
        sample = mixture.sample(PILOT, rng, capped=False)
        found = max(math.log(PILOT) - np.logaddexp.reduce(sample.log_weights), 1)
        if found < math.inf:
            best = mixture
            best.fit(sample, sample.truncated_weights())
        if 0.6 * depth - 1 < found < 1.2 * depth + 1:
            if found > -math.log(COMMON):
                _widen(mixture, sample)
            break
        depth = min(found, 2.5 * depth, MOST_DEPTH)
    return best


def _widen(mixture: Mixture, uncapped: Sample) -> None:
    """Correlation flattens a sorted size's tail, so that a wider window is still even."""
    boundary = mixture.boundary
    if boundary.window:
        place = boundary.window.place
        sizes = boundary.counted(uncapped.scores)[:, place]
        order = sizes.argsort()
        so_far = uncapped.truncated_weights()[order].cumsum()
        inner = sizes[order[so_far.searchsorted(WINDOW_SHARE * so_far[-1])]]
        boundary.widen(float(inner - boundary.high[place]))


def _fit_to_walkers(mixture: Mixture, sample: Sample, rng: Generator) -> int:
    """Returns the legs that a walk needs."""
    walkers, legs = Walkers(mixture.scores, mixture.boundary, sample, WALKERS, rng), FEW_LEGS
    for _ in range(FITS):
        walkers.walk(legs, rng)
        held = mixture.weigh(walkers.noise, walkers.drawn)
        mixture.fit(held, np.ones(WALKERS))
        if held.log_weights.std() < EVEN:
            break
        legs = MANY_LEGS
    mixture.drop_idle()
    return legs


def _gather(mixture: Mixture, wanted: int, step: int, rng: Generator) -> tuple[Sample, int]:
    """About as many crossings as wanted, and the draws that they took."""
    samples = [mixture.sample(step, rng)]
    # Fixed by the first step, so that good luck cannot end the draws early.
    steps = min(wanted // (samples[0].log_weights.size + 1), MOST_STEPS)
    samples += [mixture.sample(step, rng) for _ in range(steps)]
    noise, drawn, ratios, log_weights = zip(*samples, strict=True)
    joined = Sample(np.vstack(noise), np.vstack(drawn), np.hstack(ratios), np.hstack(log_weights))
    return joined, step * len(samples)


def _bridged(drawn: Floats, draws: int, walked: Floats) -> Estimate:
    """From the log weights of the draws that crossed, and of the walkers, a row for each round."""
    from scipy.optimize import brentq

    worth = (walked.size + walked.shape[1]) / 2  # any value is valid; independent draws' is best

    def gap(centre: float) -> float:
        return math.log(_logistic(drawn - centre).sum() / worth / _logistic(centre - walked).mean())

    both = np.append(drawn, walked)
    centre = brentq(gap, both.min() - 30, both.max() + 30, xtol=1e-3)
    of_draws, of_walkers = _logistic(drawn - centre), _logistic(centre - walked).mean(axis=0)
    variance = ((of_draws / of_draws.sum()) ** 2).sum() - 1 / draws
    variance += (of_walkers / of_walkers.mean()).var() / of_walkers.size
    return Estimate(min(math.exp(centre) * worth / draws, 1.0), math.sqrt(max(variance, 0)))


def _logistic(values: Floats) -> Floats:
    """Never 0, and several times quicker than SciPy's."""
    return 1 / (1 + np.exp(np.minimum(-values, 300)))
