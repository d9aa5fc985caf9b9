"""Importance sampling from a mixture of proposals, whose shares are fitted to the crossings."""

from __future__ import annotations

from copy import copy
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..._data.view import Floats
from ._tilts import normals
from .boundary import Boundary
from .proposals import InTurn, OneDirection, families_for
from .scores import Scores, Singles

EM_STEPS = 5
IN_TURN_COST = 1.5  # the time of a draw with them, over that without
DEFENSIVE = 0.05  # the share that stays spread over all proposals, whatever the fit says
SPREAD = 0.25  # the part of a family's share that stays spread over its own proposals
IDLE = 0.04  # a family that explains less of the crossings than this is not worth its time


class Sample(NamedTuple):
    """Draws that cross, in rows."""

    noise: Singles
    scores: Singles
    ratios: Singles  # each proposal's density, in proportion, with draws in columns
    log_weights: Floats  # the plain density over the mixture's

    def truncated_weights(self) -> Floats:
        """In proportion, and such that no few of them outweigh the rest."""
        weights = np.exp(self.log_weights - self.log_weights.max())
        return np.minimum(weights, weights.mean() * np.sqrt(weights.size) / 2)


class Mixture:
    def __init__(self, scores: Scores, boundary: Boundary, depth: float) -> None:
        self.scores, self.boundary = scores, boundary
        self.families = families_for(scores, boundary, depth)
        self.plain = 0.0  # a share set aside for the plain law
        self.explained = np.concatenate([np.full(f.count, 1 / f.count) for f in self.families])
        self._share_out()

    def sample(self, draws: int, rng: Generator, capped: bool = True) -> Sample:
        """Unless `capped`, draws cross also at ranks whose p-values are too small to count."""
        scores, boundary = self.scores, self.boundary
        noise = normals(rng, draws, scores.n)
        counts = self._by_family(rng.multinomial(draws, self.shares))
        parts = np.split(noise, np.cumsum([each.sum() for each in counts[:-1]], dtype=int))
        for family, part, each in zip(self.families, parts, counts, strict=True):
            family.draw(part, np.repeat(np.arange(family.count), each), rng)
        drawn = scores.of(noise)
        first = self.families[0]
        if boundary.two_sided and isinstance(first, OneDirection):
            first.pin(drawn[: len(parts[0])])
        crossed = boundary.crossings(boundary.counted(drawn), capped).any(axis=1)
        return self.weigh(noise[crossed], drawn[crossed])

    def weigh(self, noise: Singles, drawn: Singles) -> Sample:
        sizes = self.scores.size(drawn)
        each = [family.log_ratios(noise, sizes) for family in self.families]
        logs = np.concatenate(each, dtype=np.float32)
        greatest = logs.max(axis=0)
        logs -= greatest
        ratios = np.exp(np.maximum(logs, -40, out=logs), out=logs)  # subnormals would be slow
        mixed = (self.shares.astype(np.float32) @ ratios).astype(np.float64)
        return Sample(noise, drawn, ratios, -np.log(mixed) - greatest)

    def fit(self, sample: Sample, weights: Floats) -> None:
        """Fit the shares to weighted draws, by EM."""
        wanted = (weights / weights.sum()).astype(np.float32)
        for _ in range(EM_STEPS):
            mixed = self.shares.astype(np.float32) @ sample.ratios
            self.explained = self.shares * (sample.ratios @ (wanted / mixed))
            self._share_out()

    def fit_directions(self, sample: Sample, weights: Floats) -> None:
        parts = self._by_family(sample.ratios * self.shares.astype(np.float32)[:, None])
        credits = np.array([part.sum(axis=0) for part in parts], np.float64)
        credits *= weights / weights.sum() / credits.sum(axis=0)
        sizes = self.scores.size(sample.scores)
        for family, credit in zip(self.families, credits, strict=True):
            if isinstance(family, OneDirection) and credit.sum() > IDLE:
                family.favour(sample.noise, sizes, credit)

    def quickest(self, sample: Sample) -> Mixture:
        """This mixture, or one without the tilts in turn if they save less than they cost."""
        is_quick = [not isinstance(family, InTurn) for family in self.families]
        rows = np.repeat(is_quick, [family.count for family in self.families])
        quick, rest = copy(self), sample._replace(ratios=sample.ratios[rows])
        quick.families, quick.explained = [*compress(self.families, is_quick)], self.explained[rows]
        quick._share_out()
        quick.fit(rest, sample.truncated_weights())
        return quick if quick._variance(rest) < IN_TURN_COST * self._variance(sample) else self

    def _variance(self, sample: Sample) -> float:
        """Of a draw's weight, in proportion, judged by draws from any mixture."""
        plain = sample.ratios[-self.families[-1].count]
        return float(sample.truncated_weights() @ (plain / (self.shares @ sample.ratios)))

    def drop_idle(self) -> None:
        kept = []
        for family, explained in zip(self.families, self._by_family(self.explained), strict=True):
            if isinstance(family, InTurn):
                explained = explained[family.drop_gains(explained)]
            if explained.sum() > IDLE or family in (self.families[0], self.families[-1]):
                kept.append((family, explained))
        self.families = [family for family, _ in kept]
        self.explained = np.concatenate([explained for _, explained in kept])
        self._share_out()

    def _share_out(self) -> None:
        counts = np.array([family.count for family in self.families])
        explained = self.explained / self.explained.sum()
        totals = np.add.reduceat(explained, counts.cumsum() - counts)
        spread = (1 - DEFENSIVE) * SPREAD * totals + DEFENSIVE / counts.size
        fitted = (1 - DEFENSIVE) * (1 - SPREAD) * explained
        self.shares = (1 - self.plain) * (fitted + np.repeat(spread / counts, counts))
        self.shares[-counts[-1]] += self.plain

    def _by_family(self, values: np.ndarray) -> list[np.ndarray]:
        starts = np.cumsum([family.count for family in self.families[:-1]], dtype=int)
        return np.split(values, starts)
