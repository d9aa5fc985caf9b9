"""The paper's detection boundaries, in its calibration (22)."""

from typing import Literal

from numpy.typing import ArrayLike

from ._data.view import Floats
from ._known.boundaries import BOUNDARIES, as_strengths, unwrap


def detection_boundary(
    r: ArrayLike,
    s: ArrayLike = 0,
    *,
    test: Literal["optimal", "difference", "sum", "estimation"] = "optimal",
) -> float | Floats:
    """The beta below which `test` detects a discordant share of n^-beta, as n grows.

    These are limits: plan a study of a given size with `power`.

    Parameters
    ----------
    r, s : float or array
        As in (22): r > 0 is how clear the clusters are, and s >= 0 how unequally in the two views.
        They broadcast, and s may be infinite.
    test : {"optimal", "difference", "sum", "estimation"}
        In that order: Theorem 3.2, or (20) at s = 0; (11); Theorem 3.1, or (15) at s = 0; Remark
        2.1 and (5).

    Returns
    -------
    float or array

    References
    ----------
    Gao and Ma (2022), "Testing equivalence of clustering", Annals of Statistics 50, 407-429.

    Examples
    --------
    >>> detection_boundary(0.1)
    0.65
    >>> detection_boundary([0.1, 0.3], 0.5, test="difference").round(3)
    array([0.6  , 0.795])
    """
    if test not in BOUNDARIES:
        raise ValueError(f"test must be one of {', '.join(map(repr, BOUNDARIES))}; got {test!r}")
    return unwrap(BOUNDARIES[test](*as_strengths(r, s)))
