"""Whether one view alone can tell some subjects from their peers."""

import math

import numpy as np

from .._base.quantiles import quantile
from .._linalg.discriminant import discriminants
from .._linalg.pooled import grouped
from .._linalg.space import Space
from .clustering import Subjects
from .sample import SHORT, Features, evenly_drawn, read_table

DISTINCT = 2.0  # the distance, in standard deviations, at which a group stands apart
CHANCE = 4  # standard errors, by which the distance must also exceed one sd
MOST_MEMBERS, FEW_PEERS = 0.8, 0.5  # the shares that hold a value which marks the members


def tells_apart(space: Space, features: Features, members: Subjects, peers: Subjects) -> bool:
    """A swapped subject looks like any other member of the cluster that it lands in."""
    if min(len(members), len(peers)) < 2:
        return False
    drawn = evenly_drawn(space, [members, peers], SHORT)
    table = read_table(space.view, features, np.concatenate(drawn))
    inside = np.arange(len(table)) < len(drawn[0])
    table = table[:, (table != table[0]).any(axis=0)]
    if table.shape[1] == 0:
        return False
    [fit] = discriminants(grouped(table, (~inside).astype(np.int16), 2))
    places = np.einsum("ik,k->i", table, fit.weights)
    at_top = places == places.max()
    if at_top[inside].mean() > MOST_MEMBERS and at_top[~inside].mean() < FEW_PEERS:
        return True  # they share one extreme value that most peers lack, as dropouts do
    (low, middle, high), (start, center, end) = (
        quantile((places + fit.pulls)[group], [0.16, 0.5, 0.84]) for group in (inside, ~inside)
    )
    spread = (max(high - low, end - start) + end - start) / 4  # a few members may look alike
    chance = CHANCE * math.sqrt(1 / len(members) + 1 / len(peers))
    return bool(middle - center > max(DISTINCT, 1 + chance) * spread)
