"""Markov chains whose law is that of the z-scores, given that they cross."""

import numpy as np
from numpy.random import Generator

from ..._data.view import Floats
from . import _walk
from ._tilts import normals
from .boundary import Boundary
from .mixture import Sample
from .scores import Scores, Singles

LEAST_MOVES = 40  # in a leg, which otherwise has one for every other variable
STEP_RANGE = 2.0  # half of the moves redraw a direction; the others take down to exp(-this) of it


class Walkers:
    """They start as a resample of weighted draws. `count` is a multiple of WALKERS_IN_STEP."""

    def __init__(
        self, scores: Scores, boundary: Boundary, start: Sample, count: int, rng: Generator
    ) -> None:
        weights = start.truncated_weights()
        rows = rng.choice(weights.size, count, p=weights / weights.sum())
        self.noise, self.drawn = start.noise[rows], start.scores[rows]
        self.scores, self.boundary = scores, boundary

    def jump(self, log_weights: Floats, offered: Sample, rng: Generator) -> None:
        """Metropolis moves to fresh draws, which link ways of crossing that walks do not."""
        held, order = log_weights.copy(), rng.permutation(offered.log_weights.size)
        for start in range(0, order.size, held.size):
            rows = order[start : start + held.size]
            who = rng.permutation(held.size)[: rows.size]
            taken = held[who] - offered.log_weights[rows] < rng.exponential(size=rows.size)
            who, rows = who[taken], rows[taken]
            self.noise[who], self.drawn[who] = offered.noise[rows], offered.scores[rows]
            held[who] = offered.log_weights[rows]

    def walk(self, legs: int, rng: Generator) -> None:
        """In each leg a walker keeps to one of the ranks at which it crosses, which is cheap to
        check. That favours places that cross at many ranks, so the leg is taken with the ratio of
        their numbers before and after it as its chance.
        """
        scores, boundary, count = self.scores, self.boundary, len(self.noise)
        idle = scores.axes[scores.spectrum == 0]  # noise that reaches no z-score
        self.noise += (normals(rng, count, len(idle)) - self.noise @ idle.T) @ idle
        counted = boundary.counted(self.drawn)
        for _ in range(legs):
            so_far = boundary.crossings(counted).cumsum(axis=1, dtype=np.int16)
            before = so_far[:, -1]
            place = (so_far > (rng.random(count) * before).astype(np.int16)[:, None]).argmax(axis=1)
            is_high = counted[np.arange(count), place] >= boundary.high[place]
            least = np.where(is_high, boundary.high[place], -np.inf)
            greatest = np.minimum(np.where(is_high, np.inf, boundary.low[place]), boundary.cap)
            noise, drawn = self._leg(np.c_[boundary.ranks[place], least, greatest], rng)
            moved = boundary.counted(drawn)
            after = boundary.crossings(moved).sum(axis=1)
            taken = (rng.random(count) * after < before) & (after > 0)
            self.noise[taken], self.drawn[taken] = noise[taken], drawn[taken]
            counted[taken] = moved[taken]

    def _leg(self, limits: np.ndarray, rng: Generator) -> tuple[Singles, Singles]:
        lanes, n = _walk.WALKERS_IN_STEP, self.scores.n
        directions, effects, chances = self.scores.moves
        noise, drawn, limits = (
            rows.reshape(-1, lanes, rows.shape[1]).transpose(0, 2, 1).astype(np.float32, order="C")
            for rows in (self.noise, self.drawn, limits)
        )
        shape = len(noise), max(n // 2, LEAST_MOVES)
        chosen = rng.choice(chances.size, shape, p=chances)
        steps = np.exp(np.minimum(rng.uniform(-STEP_RANGE, STEP_RANGE, shape), 0), dtype=np.float32)
        fresh = normals(rng, steps.size, lanes).reshape(*shape, lanes)
        two_tailed = self.scores.tails == 2
        _walk.walk(noise, drawn, limits, directions, effects, chosen, steps, fresh, two_tailed)
        return noise.transpose(0, 2, 1).reshape(-1, n), drawn.transpose(0, 2, 1).reshape(-1, n)
