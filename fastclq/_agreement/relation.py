"""How two clusterings relate, as a whole and boundary by boundary."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._clustering.clustering import Clustering
from .agreement import Agreement
from .common import crosstab, kappa
from .names import Names

# Clusterings are unrelated unless they plainly depend on each other, or agree more than halfway
# from what chance gives to fully (Cohen's kappa), as a tiny cluster can without proof.
DEPENDENT, LEAST_KAPPA = 1e-3, 0.5


class BoundaryRow(NamedTuple):
    first: Any
    second: Any
    x_separation: float
    y_separation: float
    drawn_by: str
    opposite: int  # subjects that X puts on one side and Y on the other
    discordant: int  # those of them that are named


class Group(NamedTuple):
    name: Any
    in_x: list[int]  # its clusters
    in_y: list[int]


def are_related(agreement: Agreement, independence: float) -> bool:
    common = agreement.common
    assert common is not None
    if independence <= DEPENDENT or common.drawn is not None:
        return True
    return not common.forced and kappa(agreement.table, common.of_x, common.of_y) > LEAST_KAPPA


def relation(agreement: Agreement, group_moves: bool) -> str:
    """Of related clusterings."""
    common = agreement.common
    assert common is not None
    if common.drawn is None:
        only_x, only_y = (len(each) > len(common.shared) for each in (common.of_x, common.of_y))
    else:
        only_x, only_y = (bool((each & ~common.shared).any()) for each in common.drawn)
    if group_moves or common.forced or (only_x and only_y):
        return "partly shared"
    return "x finer" if only_x else "y finer" if only_y else "same"


def boundary_rows(
    agreement: Agreement, names: Names, named: NDArray[np.bool_]
) -> list[BoundaryRow]:
    """One for each pair of groups, as finely as either view divides them.

    Where both views divide a common group, each in its own way, it stays whole against the others.
    """
    common, (x, y) = agreement.common, agreement.views
    if common is None:
        return []
    unshared = agreement.unshared
    tables = agreement.table, crosstab(x.codes[named], y.codes[named], agreement.table.shape)
    in_y = [f"{name}{names.y_suffix}" if names.y_suffix else name for name in names.clusters[1]]
    called = names.clusters[0], in_y
    groups: list[Group] = []
    own: list[BoundaryRow] = []
    for number, name in enumerate([None] if unshared else names.groups):
        members = [
            [k for k in order if unshared or of[k] == number]
            for order, of in zip(names.order, (common.of_x, common.of_y), strict=True)
        ]
        finer = int(len(members[1]) > 1)
        if len(members[1 - finer]) == 1:
            groups += [
                Group(called[finer][k], *(([k], members[1]), (members[0], [k]))[finer])
                for k in members[finer]
            ]
            continue
        groups += [Group(name, *members)] * (not unshared)
        for v, view in enumerate(agreement.views):
            for i, j in itertools.combinations(members[v], 2):
                apart = [math.nan, math.nan]
                apart[v], first, second = float(view.separation[i, j]), called[v][i], called[v][j]
                own.append(BoundaryRow(first, second, apart[0], apart[1], "xy"[v], 0, 0))

    pairs = list(itertools.combinations(groups, 2))
    apart_in = [(_apart(x, a.in_x, b.in_x), _apart(y, a.in_y, b.in_y)) for a, b in pairs]
    rows, left = {}, [table.tolist() for table in tables]
    # A subject may lie across several boundaries between finer groups. It counts at the narrowest.
    for k in sorted(range(len(pairs)), key=lambda k: sum(filter(math.isfinite, apart_in[k]))):
        (a, b), counts = pairs[k], [0, 0]
        by_x, by_y = a.in_x != b.in_x, a.in_y != b.in_y
        cells = [*itertools.product(a.in_x, b.in_y), *itertools.product(b.in_x, a.in_y)]
        for (i, j), t in itertools.product(cells if by_x and by_y else (), (0, 1)):
            counts[t], left[t][i][j] = counts[t] + left[t][i][j], 0
        if common.drawn is not None:
            by_x, by_y = (bool(drawn[a.in_x[0], b.in_x[0]]) for drawn in common.drawn)
        drawn_by = ("neither", "x", "y", "both")[by_x + 2 * by_y]
        rows[k] = BoundaryRow(a.name, b.name, *apart_in[k], drawn_by, *counts)
    return [rows[k] for k in range(len(pairs))] + own


def _apart(view: Clustering, first: list[int], second: list[int]) -> float:
    if first == second:
        return math.nan
    return float(min(view.separation[i, j] for i in first for j in second))
