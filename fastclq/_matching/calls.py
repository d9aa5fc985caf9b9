"""Each subject's likeliest account, from the probabilities of all of them."""

from dataclasses import dataclass, fields

import numpy as np

from .._data.view import Floats
from .candidates import Candidates
from .posterior import Graph, Posterior
from .profiles import Rows

KINDS = ("swap", "shift", "duplicate", "mixture", "stranger")
SWAP, SHIFT, DUPLICATE, MIXTURE, STRANGER = range(len(KINDS))
SURE_COPY = 4  # odds against a stranger's sample, which is always somewhat like somebody's


@dataclass(frozen=True)
class Calls:
    """For each subject, between a first and a second view. -1 stands for none, or not known."""

    mismatch: Floats  # NaN for a subject that was not checked
    own: Floats  # the log likelihood ratio of its two samples
    best_other: Floats
    excused: Floats
    kind: Rows  # this and the rest hold if the label is wrong
    partner: Rows  # the id that the second view gives the first one's subject, or the original's
    source: Rows  # the same the other way round
    at_fault: Rows  # 0 or 1

    def renumbered(self, subjects: Rows, size: int) -> "Calls":
        """With subject i as `subjects[i]`, among `size`."""
        placed = {}
        for name, values in ((each.name, getattr(self, each.name)) for each in fields(self)):
            placed[name] = np.full(size, np.nan if values.dtype.kind == "f" else -1)
            names_subjects = name in ("partner", "source")
            placed[name][subjects] = np.r_[subjects, -1][values] if names_subjects else values
        return Calls(**placed)


def unchecked(own: Floats, best_other: Floats) -> Calls:
    unknown, none = np.full(len(own), np.nan), np.full(len(own), -1)
    return Calls(unknown, own, best_other, unknown, none, none, none, none)


def make_calls(own: Floats, candidates: Candidates, found: Posterior) -> Calls:
    graph, size = candidates.graph, len(own)
    swapped, copied = graph.total(found.swap), np.stack([graph.total(c) for c in found.copies])
    kind = np.argmax([swapped, found.shifted, copied.sum(axis=0)], axis=0)
    moved, copies = swapped + found.shifted, copied.sum(axis=0)
    half = (moved + found.stranger) / 2
    partner, source = (
        _likeliest(graph, found.swap + each, half) for each in (found.leaves, found.arrives)
    )
    half = np.where((kind == DUPLICATE) & (copies > SURE_COPY * found.stranger), copies / 2, np.inf)
    original = _likeliest(graph, found.copies.sum(axis=0), half)
    at_fault = np.where(kind == DUPLICATE, copied.argmax(axis=0), -1)

    likeness = candidates.likeness
    odds, donors = np.hstack(list(likeness.mixture)), np.hstack(list(likeness.neighbours))
    copy_of = original[candidates.searched, None]  # a duplicate can only be a mixture with that one
    odds *= (copy_of < 0) | (copy_of == donors)
    mixed = np.zeros(size)
    mixed[candidates.searched] = 1 - 1 / (1 + odds.sum(axis=1))
    rows = np.flatnonzero((mixed * (1 - moved))[candidates.searched] > 0.5)
    hosts, best = candidates.searched[rows], odds[rows].argmax(axis=1)
    kind[hosts], original[hosts] = MIXTURE, donors[rows, best]
    at_fault[hosts] = best // likeness.neighbours.shape[2]

    partner, source = np.where(kind >= DUPLICATE, original, [partner, source])
    nobody = (partner < 0) & (source < 0)
    kind[nobody], at_fault[nobody] = STRANGER, -1
    mismatch = np.minimum(moved + copies + found.stranger + found.right * mixed, 1)
    return Calls(
        mismatch, own, candidates.best_other, graph.own.excused, kind, partner, source, at_fault
    )


def _likeliest(graph: Graph, chances: Floats, bars: Floats) -> Rows:
    """The head of each subject's edge whose chance is over the subject's bar, if one is."""
    heads, most = np.full(len(bars), -1), chances > bars[graph.tails]
    heads[graph.tails[most]] = graph.heads[most]
    return heads
