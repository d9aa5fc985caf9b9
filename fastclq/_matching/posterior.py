"""Weigh every account of each label: right, swapped, shifted, duplicated or a stranger's.

Accounts compete for samples, so they are weighed together, by belief propagation over the pairs
of subjects that might be confused. All weights are relative to two samples of two strangers.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._data.view import Floats
from .calibration import Scores
from .profiles import Rows

# Events that a study is expected to hold, before it is seen. If the model holds, odds of k to 1
# arise in at most a share EVENTS / k of clean studies. EVENTS is twice their sum, as no model does.
EVENTS = 2
SWAPS, OPEN_SHIFTS, DUPLICATES, STRANGERS = 0.25, 0.15, 0.15, 0.1
POOR_FITS = 2.0  # right labels that the link fits badly
SHIFT_STEP = 0.4  # the chance, at each step, that a shift takes in one more subject
UNLIKE_COPY = 0.02  # the chance that a duplicate is not among its original's nearest neighbours
SHIFT_LENGTH = 4  # in subjects, by which shifts are counted
REPLICATE_ODDS = 20  # that two samples alike in one view only are one subject's, and not twins'
SWEEPS = 40


@dataclass(frozen=True)
class Graph:
    """Each edge has the X sample of its tail and the Y sample of its head. The second half of the
    edges are the first half reversed."""

    own: Scores
    tails: Rows
    heads: Rows
    edges: Scores
    replicates: Floats  # for each view and edge: odds, from that view alone, that tail copies head
    n: int

    @cached_property
    def back(self) -> Rows:
        return np.roll(np.arange(len(self.tails)), len(self.tails) // 2)

    def total(self, values: Floats) -> Floats:
        """Over each subject's edges."""
        return np.bincount(self.tails, values, len(self.own.excused)).astype(np.float64)

    def others(self, values: Floats) -> Floats:
        """Over each edge's tail's other edges. A total less a large value would lose them."""
        total = self.total(values)[self.tails]
        large = values > 0.9 * total
        return np.where(large, self.total(values * ~large)[self.tails], total - values)


@dataclass(frozen=True)
class Rates:
    """Shares of subjects, but for `replicate`: the odds that two alike samples are one's."""

    swapped: float
    shift_ends: float
    shift_step: float
    duplicated: float  # as the other view shows
    repeated: float  # as likeness within a view shows
    strangers: float
    poor: float
    replicate: float


@dataclass(frozen=True)
class Posterior:
    """Probabilities for each subject, then for each edge."""

    rates: Rates
    right: Floats
    stranger: Floats
    shifted: Floats
    swap: Floats
    leaves: Floats  # in a shift, the tail's X sample is the head's subject's
    arrives: Floats  # in a shift, the tail's Y sample is the head's subject's
    copies: Floats  # for each view: the tail's sample is a second one of the head's subject
    repeats: Floats  # the part of that which rests on likeness within the view


def prior_rates(n: int) -> Rates:
    return Rates(
        swapped=2 * SWAPS / n,
        shift_ends=OPEN_SHIFTS / n,
        shift_step=SHIFT_STEP,
        duplicated=DUPLICATES / n,
        repeated=DUPLICATES / n,
        strangers=STRANGERS / n,
        poor=POOR_FITS / n,
        replicate=REPLICATE_ODDS,
    )


def infer(graph: Graph) -> Posterior:
    """The rates are learned along the way, by expectation-maximisation."""
    rates, messages = prior_rates(graph.n), np.zeros((4, len(graph.tails)))
    for sweep in range(SWEEPS):
        found, sent = _sweep(graph, rates, messages[:, graph.back])
        messages = np.sqrt(sent * messages) if sweep else sent
        rates = _learn(graph, found)
    return found


def _sweep(graph: Graph, rates: Rates, received: Floats) -> tuple[Posterior, Floats]:
    """Along each edge, its head says how much it would weigh, against what it does without the
    edge: if the edge accounted for both its samples, for its Y, for its X, and if it were right."""
    n, tails, back = graph.n, graph.tails, graph.back
    if_taken, if_entered, if_left, if_right = received
    own, edges = graph.own.weights(rates.poor), graph.edges.weights(rates.poor)
    swap = rates.swapped / n * edges * edges[back] * if_taken

    # A shift passes through a subject by two different edges, or ends there.
    end, step = np.sqrt(rates.shift_ends), rates.shift_step / n * edges
    leaves, arrives = step * if_entered, step[back] * if_left
    leaving, arriving = graph.others(leaves), graph.others(arrives)
    out, into = leaves * (end + arriving), arrives * (end + leaving)
    shifted = graph.total(out + end * arrives)

    # A duplicate needs an original whose label is right, and so speaks for that label. Several
    # duplicates' support is added: multiplied, it would go round and round among them.
    odds = graph.replicates * (rates.repeated * n / DUPLICATES)
    alike = odds * rates.replicate / (odds + rates.replicate)
    fits = rates.duplicated / n * np.stack([edges, edges[back]])
    copying = alike + fits * np.where(alike > 0, 1, UNLIKE_COPY)
    copies, support = copying * if_right, copying.sum(axis=0)[back] * if_taken
    right = own * (1 + graph.total(support))

    alone = swap + copies.sum(axis=0)
    total = right + rates.strangers + graph.total(alone) + shifted
    still_right = own[tails] * (1 + graph.others(support))
    through = np.maximum(leaving * arriving - graph.others(leaves * arrives), 0)
    without = (
        still_right + rates.strangers + graph.others(alone) + through + end * (leaving + arriving)
    )
    sent = np.stack([np.ones(len(tails)), end + leaving, end + arriving, still_right]) / without
    by_subject = (part / total for part in (right, rates.strangers, shifted))
    by_edge = (part / total[tails] for part in (swap, out, into, copies, alike * if_right))
    return Posterior(rates, *by_subject, *by_edge), sent


def _learn(graph: Graph, found: Posterior) -> Rates:
    """One event of each kind goes uncounted, so that a lone one cannot vouch for itself."""
    n, prior = graph.n, prior_rates(graph.n)

    def beyond_one(events: float) -> float:
        return max(events - 1, 0) / n

    alike = graph.replicates / (graph.replicates + prior.replicate)
    both_right = (
        alike.sum(axis=0)
        @ np.maximum(found.right[graph.tails] + found.right[graph.heads] - 1, 0)
        / 2
    )
    one_copied = (alike * found.copies).sum()
    own, share = graph.own, found.rates.poor
    poor = found.right @ ((1 - own.excused) * share * own.poor / own.weights(share))
    shifts = beyond_one(found.shifted.sum() / SHIFT_LENGTH)
    return Rates(
        swapped=prior.swapped + 2 * beyond_one(found.swap.sum() / 2),
        shift_ends=prior.shift_ends + beyond_one(found.shifted.sum() - found.leaves.sum()),
        shift_step=(SHIFT_STEP + n * shifts) / (1 + n * shifts),
        duplicated=prior.duplicated + beyond_one((found.copies - found.repeats).sum() / 2),
        repeated=prior.repeated + beyond_one(found.repeats.sum() / 2),
        strangers=prior.strangers + beyond_one(found.stranger.sum()),
        poor=min(prior.poor + float(poor) / n, 0.5),
        replicate=(1 + one_copied) / (1 / prior.replicate + 2 * max(both_right - 0.5, 0)),
    )
