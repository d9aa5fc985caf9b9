"""All that the comparison knows of a view."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.view import Floats

Codes = NDArray[np.int16]
Subjects = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Clustering:
    """One view's clusters, and where each subject lies among them."""

    names: list[Any]  # just one if the view shows no clusters
    codes: Codes  # each subject's cluster; -1 if it has too few values to be placed
    # A row for each of a subject's other clusters, in their order: its distance from the boundary
    # between its own cluster and that one, in standard deviations of the noise across it. No
    # subject helps to draw the boundaries that it is measured from. With one cluster, the one row
    # holds the standardised first principal component.
    distances: Floats
    separation: Floats  # between each two clusters' centres, in the same units
    exact: bool = False  # given with no data behind it, so its subjects are never in doubt
    # By cause, the subjects whose rows, apart from their distances, belong to no cluster.
    atypical: dict[str, Subjects] = field(default_factory=dict)
    columns: int = 1  # how many varying columns lie behind the distances
    top_columns: list[Any] = field(default_factory=list)
    unused_columns: list[Any] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # sentences on how the view was treated
    # Whether this view alone can tell the first subjects from the second.
    tells_apart: Callable[[Subjects, Subjects], bool] = lambda members, peers: False
