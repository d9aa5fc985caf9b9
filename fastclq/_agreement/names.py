"""Name the groups and the clusters, so that what the views share has one name in both."""

from typing import Any, NamedTuple

import numpy as np

from .._clustering.clustering import Codes
from .._clustering.found import letters
from .agreement import Agreement


class Names(NamedTuple):
    groups: list[Any]
    clusters: tuple[list[Any], list[Any]]  # of X and of Y, by code
    order: tuple[list[int], list[int]]  # the codes as they are shown: group by group
    y_suffix: str = ""  # where Y's own names could be taken for X's


def name_clusters(agreement: Agreement, found: tuple[bool, bool]) -> Names:
    """Clusters that were `found` get letters. The others keep the user's names, and lend them."""
    common, views = agreement.common, agreement.views
    clusters = list(views[0].names), list(views[1].names)
    if common is None or agreement.unshared:
        for own, prefix, is_found in zip(clusters, "XY", found, strict=True):
            if is_found:
                lettered = common is None
                own[:] = [letters(k) if lettered else f"{prefix}{k + 1}" for k in range(len(own))]
        order = list(range(len(clusters[0]))), list(range(len(clusters[1])))
        return Names(["A", "B"], clusters, order)

    of, count = (common.of_x, common.of_y), len(common.shared)
    groups: list[Any] = [letters(group) for group in range(count)]
    for group in range(count):
        members = [np.flatnonzero(each == group).tolist() for each in of]
        given = [[clusters[v][k] for k in members[v]] for v in (0, 1) if not found[v]]
        if given:
            lent = given[0]
            groups[group] = lent[0] if len(lent) == 1 else "+".join(map(str, lent))
        for v in (0, 1):
            for place, k in enumerate(members[v] if found[v] else ()):
                crossing = v == 1 and len(members[0]) > 1
                part = letters(place).lower() if crossing else place + 1
                split = f"{groups[group]}{'.' * bool(given)}{part}"
                clusters[v][k] = groups[group] if len(members[v]) == 1 else split
    for v in (0, 1):
        for place, k in enumerate(np.flatnonzero(of[v] < 0).tolist() if found[v] else ()):
            clusters[v][k] = f"{'XY'[v]} only{f' {place + 1}' if place else ''}"
    suffix = " (in Y)" * (not any(found) and common.drawn is None)
    return Names(groups, clusters, (_by_group(common.of_x), _by_group(common.of_y)), suffix)


def _by_group(groups: Codes) -> list[int]:
    return np.argsort(np.where(groups < 0, len(groups), groups), kind="stable").tolist()
