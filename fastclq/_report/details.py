"""What a comparison keeps of its boundaries, to show them later."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._agreement.judgement import Judgement
from .._agreement.names import Names
from .._agreement.relation import BoundaryRow
from .._data.view import Floats

MOST_PANELS = 3

Rows = NDArray[np.intp] | slice  # the subject behind each row of the table of subjects


class Panel(NamedTuple):
    """Both views' scores across one boundary, for these rows of the table of subjects."""

    first: Any
    second: Any
    rows: NDArray[np.intp]
    x: Floats
    y: Floats


class Details(NamedTuple):
    boundaries: list[BoundaryRow]
    panels: list[Panel]
    one_view: bool


def panels(judgement: Judgement, names: Names, rows: Rows) -> list[Panel]:
    """Of the boundaries most in dispute. With two clusters, the table has the scores itself."""
    agreement = judgement.agreement
    if not judgement.related or agreement.table.shape == (2, 2):
        return []
    row_of = np.arange(len(agreement.placed))
    if not isinstance(rows, slice):
        row_of[rows] = np.arange(len(rows))
    ranked = sorted(
        agreement.tested,
        key=lambda each: (each.boundary.profile.pvalue, -each.boundary.profile.mixture.opposite),
    )
    return [
        Panel(names.groups[first], names.groups[second], row_of[chosen], boundary.x, boundary.y)
        for first, second, chosen, boundary in ranked[:MOST_PANELS]
    ]
